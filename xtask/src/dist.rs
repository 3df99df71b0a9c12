//! Builds the release archive, which has the directory layout of `/usr/local`.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX, OS};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use clap_complete::Shell;
use insights_license::{ISSUER_VARIABLE, Issuer};

use crate::process::run_checked;
use crate::workspace::{build_cargo_command, create_scratch_dir, workspace_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Options {
    /// The public key that the build uses to verify licences
    #[arg(long, allow_hyphen_values = true)]
    issuer: Option<Issuer>,
    /// Build with no licence check
    #[arg(long)]
    unlicensed: bool,
}

pub fn run(options: &Options) -> Result<()> {
    // Use a separate target directory, so that a licensed build never replaces a development build.
    let target_dir = create_scratch_dir("dist-build")?;
    let mut build = build_cargo_command(
        "build --release --locked --package insights-cli --package insights-ffi",
    );
    let issuer = options.issuer.as_ref().map(Issuer::to_string).unwrap_or_default();
    run_checked(build.arg("--target-dir").arg(&target_dir).env(ISSUER_VARIABLE, issuer))?;

    let name = format!("insights-{VERSION}-{ARCH}-{OS}");
    let staging_dir = tempfile::tempdir()?;
    stage_files(&target_dir.join("release"), &staging_dir.path().join(&name))?;
    let archive = create_scratch_dir("dist")?.join(format!("{name}.tar.gz"));
    run_checked(
        Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(staging_dir.path()).arg(name),
    )?;
    println!("{}", archive.display());
    Ok(())
}

/// Installs the artifacts in `build_dir`, the header, documentation, man pages and shell
/// completions under `root`.
fn stage_files(build_dir: &Path, root: &Path) -> Result<()> {
    let create_directory =
        |name: &str| fs::create_dir_all(root.join(name)).map(|()| root.join(name));
    let libraries: &[&str] =
        if cfg!(windows) { &["insights.lib", "insights.dll.lib"] } else { &["libinsights.a"] };
    let mut files = vec![
        (build_dir.join(format!("insights{EXE_SUFFIX}")), "bin"),
        (build_dir.join(format!("{DLL_PREFIX}insights{DLL_SUFFIX}")), "lib"),
        (workspace_dir().join("insights-ffi/include/insights.h"), "include"),
        (workspace_dir().join("CHANGELOG.md"), "share/doc/insights"),
        (workspace_dir().join("README.md"), "share/doc/insights"),
    ];
    files.extend(libraries.iter().map(|name| (build_dir.join(name), "lib")));
    for (file, directory) in files {
        let name = file.file_name().context("a file has a name")?;
        fs::copy(&file, create_directory(directory)?.join(name))
            .with_context(|| file.display().to_string())?;
    }
    fs::write(create_directory("lib/pkgconfig")?.join("insights.pc"), render_pkg_config())?;
    clap_mangen::generate_to(insights_cli::command(), create_directory("share/man/man1")?)?;
    for (shell, directory) in [
        (Shell::Bash, "share/bash-completion/completions"),
        (Shell::Zsh, "share/zsh/site-functions"),
        (Shell::Fish, "share/fish/vendor_completions.d"),
    ] {
        clap_complete::generate_to(
            shell,
            &mut insights_cli::command(),
            "insights",
            create_directory(directory)?,
        )?;
    }
    Ok(())
}

/// Returns the contents of `insights.pc`. Its paths are relative to `pcfiledir`, so the archive is
/// relocatable.
fn render_pkg_config() -> String {
    let system_libraries = match OS {
        "macos" => "-framework CoreFoundation -liconv",
        "windows" => "-lws2_32 -luserenv -lntdll -lbcrypt",
        _ => "-lpthread -ldl -lm",
    };
    format!(
        "prefix=${{pcfiledir}}/../..\n\nName: insights\n\
         Description: What coding-agent sessions wasted, and what to change first\n\
         Version: {VERSION}\nCflags: -I${{prefix}}/include\nLibs: -L${{prefix}}/lib -linsights\n\
         Libs.private: {system_libraries}\n"
    )
}
