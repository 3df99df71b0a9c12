//! Prepares and runs an agent CLI command without tools, in an empty temporary directory.

use std::time::Duration;

use insights_core::model::step_error::{PipelineStep, StepError};
use serde_json::Value;
use tempfile::TempDir;

use super::agent_cli::AgentCli;
use super::error::build_cli_error;
use super::launch::ToolAccess;
use super::request::{ModelResponse, invoke_agent};
use crate::process::Invocation;

/// A reusable agent CLI command that requests responses of one JSON schema.
#[derive(Debug)]
pub(crate) struct PreparedCommand {
    agent: AgentCli,
    pub(super) invocation: Invocation,
    step: PipelineStep,
    timeout: Duration,
    temp_dir: TempDir,
}

impl PreparedCommand {
    /// Creates the temporary directory and builds the arguments, without sending a request. Errors
    /// are attributed to `step`.
    pub(crate) async fn prepare(
        agent: &AgentCli,
        model: Option<&str>,
        schema: &Value,
        step: PipelineStep,
        timeout: Duration,
    ) -> Result<PreparedCommand, StepError> {
        let create_directories = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let temp_dir = builder.prefix("insights-").tempdir()?;
            let working_dir = temp_dir.path().join("empty");
            std::fs::create_dir(&working_dir).map(|()| (temp_dir, working_dir))
        };
        let (temp_dir, working_dir) = create_directories().map_err(|error| {
            StepError::new(
                step,
                format!("could not create a temporary directory: {error}"),
                "Check TMPDIR and free space.",
            )
        })?;
        let invocation = agent
            .build_no_tools_invocation(model, schema, &working_dir, temp_dir.path())
            .await
            .map_err(|reason| build_cli_error(agent, step, &reason))?;
        Ok(PreparedCommand { agent: agent.clone(), invocation, step, timeout, temp_dir })
    }

    /// Returns the arguments that are passed to the CLI.
    pub fn arguments(&self) -> Vec<String> {
        self.invocation.display_arguments()
    }

    /// Sends `prompt` once.
    pub(crate) async fn send(&self, prompt: &str) -> ModelResponse {
        invoke_agent(
            &self.agent,
            &self.invocation,
            ToolAccess::None,
            self.step,
            prompt,
            self.timeout,
        )
        .await
    }

    /// Removes the temporary directory. Retries, because on Windows a terminating process can
    /// briefly lock it.
    pub async fn close(self) -> Result<(), StepError> {
        let directory = self.temp_dir.keep();
        for _ in 0..10 {
            match std::fs::remove_dir_all(&directory) {
                Err(_) if directory.exists() => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                _ => return Ok(()),
            }
        }
        std::fs::remove_dir_all(&directory).map_err(|error| {
            let reason = format!(
                "could not remove the temporary directory: {}: {error}",
                directory.display()
            );
            StepError::new(
                self.step,
                reason,
                "Stop the process that is using the directory, delete it, and run again.",
            )
        })
    }
}
