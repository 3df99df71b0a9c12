//! Locates the workspace's directories, and builds its artifacts.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::process::run_checked;

pub fn workspace_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn target_dir() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR")
        .map_or(workspace_dir().join("target"), |directory| workspace_dir().join(directory))
}

/// Creates `xtask/<name>` in the target directory for files that can be regenerated, and returns
/// its path.
pub fn create_scratch_dir(name: &str) -> Result<PathBuf> {
    let directory = target_dir().join("xtask").join(name);
    fs::create_dir_all(&directory)?;
    Ok(directory)
}

/// Selects the build profile that a task tests.
#[derive(clap::Args, Default)]
pub struct BuildOptions {
    /// Use the debug build that `cargo test` produces
    #[arg(long)]
    debug: bool,
}

impl BuildOptions {
    /// Builds the binary, the libraries and the examples, and returns their output directory.
    pub fn build_artifacts(&self) -> Result<PathBuf> {
        let (arguments, profile) = match self.debug {
            true => ("--workspace --all-targets", "debug"),
            false => ("--release --workspace --exclude xtask --lib --bins --examples", "release"),
        };
        run_checked(build_cargo_command("build --quiet --locked").args(arguments.split(' ')))?;
        Ok(target_dir().join(profile))
    }
}

pub fn build_cargo_command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split(' ')).current_dir(workspace_dir());
    command
}

/// Compiles the C file `source` to `program`, and links it against the shared library in
/// `build_dir`.
pub fn compile_c(source: &str, build_dir: &Path, program: &Path) -> Result<()> {
    let compiler_flags =
        "-std=c11 -O2 -g -Wall -Wextra -Wpedantic -Werror -fanalyzer -Iinsights-ffi/include";
    let mut compiler = Command::new("gcc");
    compiler
        .current_dir(workspace_dir())
        .args(compiler_flags.split(' '))
        .arg(source)
        .arg("-o")
        .arg(program);
    run_checked(
        compiler
            .arg("-L")
            .arg(build_dir)
            .arg("-linsights")
            .arg(format!("-Wl,-rpath,{}", build_dir.display())),
    )
}
