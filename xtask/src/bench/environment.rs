//! The home directory in which a benchmark runs its commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::history::Engine;
use crate::history::large::Shape;
use crate::process::run_checked;
use crate::workspace::create_scratch_dir;

/// A home directory that contains one generated history.
pub struct BenchEnvironment {
    pub home: PathBuf,
}

impl BenchEnvironment {
    pub fn find_largest_transcript(&self) -> Result<PathBuf> {
        let (mut pending_paths, mut files) = (vec![self.home.clone()], Vec::new());
        while let Some(path) = pending_paths.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => pending_paths.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => files.extend(
                    path.extension().is_some_and(|extension| extension == "jsonl").then_some(path),
                ),
            }
        }
        files
            .into_iter()
            .max_by_key(|path| path.metadata().map_or(0, |metadata| metadata.len()))
            .context("no transcript")
    }

    /// Returns the environment for these parameters, and generates its history on first use.
    pub fn with_history(
        engine: Engine,
        shape: Shape,
        megabytes: u64,
        seed: u64,
    ) -> Result<BenchEnvironment> {
        let home = create_scratch_dir(&format!("bench/{engine:?}-{shape:?}-{megabytes}-{seed}"))?;
        if !home.join("written").exists() {
            // Generate in a subprocess: a child inherits its parent's peak RSS, so this process
            // must use little memory.
            let arguments = format!(
                "history --engine {engine:?} --shape {shape:?} --megabytes {megabytes} --seed {seed}"
            );
            let mut generator = Command::new(std::env::current_exe()?);
            run_checked(generator.args(arguments.to_lowercase().split(' ')).arg(&home))?;
            fs::write(home.join("written"), "")?;
            run_checked(&mut Command::new("sync"))?;
        }
        Ok(BenchEnvironment { home })
    }

    pub fn build_command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .env("HOME", &self.home)
            .env("INSIGHTS_HOME", self.home.join("insights"));
        command
    }

    pub fn remove_data_dir(&self) -> Result<()> {
        let data_dir = self.home.join("insights");
        if data_dir.exists() {
            fs::remove_dir_all(data_dir)?;
        }
        Ok(())
    }
}
