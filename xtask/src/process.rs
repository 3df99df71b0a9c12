//! Finds programs and runs them as child processes.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Runs `command`, and returns an error unless it exits successfully.
pub fn run_checked(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("{command:?}"))?;
    ensure!(status.success(), "{command:?}: {status}");
    Ok(())
}

/// Runs `command` and returns its stdout. Returns an error unless it exits successfully.
pub fn capture_stdout(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    Ok(stdout.into_owned())
}

/// Runs `command` and parses its stdout as JSON, regardless of its exit status.
pub fn capture_json(mut command: Command) -> Result<Value> {
    serde_json::from_slice(&command.output()?.stdout).with_context(|| format!("{command:?}"))
}

/// An `insights serve` child process, which is killed on drop.
pub struct ServerProcess {
    child: Child,
    /// The URL that the server printed, including the access key.
    pub url: String,
}

impl ServerProcess {
    pub fn start(insights: &mut Command) -> Result<ServerProcess> {
        let mut child = insights
            .args(["serve", "--port", "0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let url = BufReader::new(child.stdout.take().context("stdout is piped")?).lines().next();
        Ok(ServerProcess { child, url: url.context("`insights serve` printed no URL")?? })
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Returns the path of `program` on `PATH`, so that it can be symlinked into an isolated
/// environment.
pub fn find_program(program: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    (env::split_paths(&path)
        .map(|directory| directory.join(program))
        .find(|candidate| candidate.is_file()))
    .with_context(|| format!("`{program}` is not on PATH"))
}
