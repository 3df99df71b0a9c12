//! Runs the Codex subcommands that send no model request.

use std::path::Path;

use crate::cli::agent_cli::AgentCli;
use crate::process::Invocation;

/// Runs Codex with `arguments` and returns its stdout.
pub(super) async fn run_subcommand(
    agent: &AgentCli,
    arguments: &[&str],
    working_dir: &Path,
) -> Result<String, String> {
    let result = Invocation::new(&agent.path, arguments, working_dir).capture_stdout().await;
    result.map_err(|reason| format!("{reason} (running `codex {}`)", arguments.join(" ")))
}
