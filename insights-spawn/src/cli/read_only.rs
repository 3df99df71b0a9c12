//! Prepares and runs an agent CLI session with read-only access to a project.

use std::path::Path;
use std::time::Duration;

use insights_core::model::step_error::{PipelineStep, StepError};

use super::agent_cli::AgentCli;
use super::error::build_cli_error;
use super::launch::{LaunchMode, ToolAccess};
use super::request::{ModelResponse, invoke_agent};
use super::spec::ReadOnlyInvocation;
use crate::process::Invocation;

/// A read-only session that is ready to start.
#[derive(Debug)]
pub(crate) struct ReadOnlySession {
    agent: AgentCli,
    pub(crate) invocation: Invocation,
    /// A description of the configuration that could bypass the sandbox, if any.
    pub(crate) sandbox_bypass: Option<String>,
}

impl ReadOnlySession {
    pub(crate) async fn prepare(
        agent: &AgentCli,
        model: Option<&str>,
        launch_mode: LaunchMode,
        working_dir: &Path,
    ) -> Result<ReadOnlySession, StepError> {
        let ReadOnlyInvocation { invocation, sandbox_bypass } = agent
            .build_read_only_invocation(model, launch_mode, working_dir)
            .await
            .map_err(|reason| build_cli_error(agent, PipelineStep::Discovery, &reason))?;
        Ok(ReadOnlySession { agent: agent.clone(), invocation, sandbox_bypass })
    }

    /// Returns the arguments that are passed to the CLI.
    pub fn arguments(&self) -> Vec<String> {
        self.invocation.display_arguments()
    }

    /// Sends `prompt` and waits for the agent's final message.
    pub async fn send(&self, prompt: &str, timeout: Duration) -> ModelResponse {
        invoke_agent(
            &self.agent,
            &self.invocation,
            ToolAccess::ReadOnly,
            PipelineStep::Spawn,
            prompt,
            timeout,
        )
        .await
    }
}
