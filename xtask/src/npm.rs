//! Installs npm packages, and checks Node projects.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::run_checked;
use crate::workspace::create_scratch_dir;

/// Installs a Node project's packages, then lints and type-checks it.
pub fn check_node_project(project_dir: &Path) -> Result<()> {
    ["install --no-audit --no-fund --silent", "run --silent check"].into_iter().try_for_each(
        |arguments| {
            run_checked(Command::new("npm").args(arguments.split(' ')).current_dir(project_dir))
        },
    )
}

/// Installs `package` at exactly `version` from npm unless it is already installed, and returns the
/// `node_modules` directory.
pub fn install_package(package: &str, version: &str) -> Result<PathBuf> {
    let install_dir =
        create_scratch_dir(&format!("npm/{}-{version}", package.replace(['@', '/'], "")))?;
    let marker_file = install_dir.join("installed");
    if !marker_file.exists() {
        let quiet_flags = ["--no-audit", "--no-fund", "--loglevel=error"];
        // An install script must not find the user's own agent settings.
        let mut npm = Command::new("npm");
        npm.env("CLAUDE_CONFIG_DIR", install_dir.join("unused"))
            .env("CODEX_HOME", install_dir.join("unused"));
        for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"] {
            npm.env(name, install_dir.join("unused"));
        }
        run_checked(
            npm.arg("install")
                .args(quiet_flags)
                .arg("--prefix")
                .arg(&install_dir)
                .arg(format!("{package}@{version}")),
        )?;
        fs::write(marker_file, "")?;
    }
    Ok(install_dir.join("node_modules"))
}
