//! Runs Clippy for the targets that CI does not test. Nothing is linked.

use std::process::Command;

use anyhow::Result;

use crate::process::run_checked;
use crate::workspace::{create_scratch_dir, workspace_dir};

const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

pub fn run() -> Result<()> {
    run_checked(Command::new("rustup").args(["target", "add"]).args(TARGETS))?;
    let scratch_dir = create_scratch_dir("cross")?;
    for target in TARGETS {
        let mut clippy = Command::new("cargo");
        // Skip the builds of SQLite and zstd, which are C libraries.
        clippy.env("LIBSQLITE3_SYS_USE_PKG_CONFIG", "1").env("SQLITE3_LIB_DIR", &scratch_dir);
        clippy
            .args("clippy --locked --quiet --workspace --exclude xtask --target".split(' '))
            .arg(target);
        clippy.arg("--config").arg(format!("target.{target}.zstd.rustc-link-lib=[]"));
        clippy.arg("--target-dir").arg(&scratch_dir).args(["--", "-D", "warnings"]);
        run_checked(clippy.current_dir(workspace_dir()))?;
        println!("{target} ... ok");
    }
    Ok(())
}
