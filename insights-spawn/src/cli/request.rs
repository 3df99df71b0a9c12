//! Sends one prompt to an agent CLI, and converts its output to a response or an error.

use std::time::Duration;

use insights_core::base::text::truncate;
use insights_core::model::finding::ModelUsage;
use insights_core::model::step_error::{PipelineStep, StepError};

use super::agent_cli::AgentCli;
use super::error::build_cli_error;
use super::launch::ToolAccess;
use super::spec::ParsedOutput;
use crate::process::{Invocation, ProcessError, ProcessOutput};

/// The maximum number of characters of raw output stored with a run.
const MAX_RAW_OUTPUT_CHARS: usize = 1 << 20;

/// The result of a model request.
#[derive(Clone, Debug)]
pub(crate) struct ModelResponse<T = String> {
    /// The model's response, or the error.
    pub result: Result<T, StepError>,
    /// The total usage of all attempts.
    pub usage: Option<ModelUsage>,
    /// The CLI's stdout and stderr, truncated.
    pub raw_output: String,
}

/// Sends `prompt` once. Errors are attributed to `step`.
pub(super) async fn invoke_agent(
    agent: &AgentCli,
    invocation: &Invocation,
    tool_access: ToolAccess,
    step: PipelineStep,
    prompt: &str,
    timeout: Duration,
) -> ModelResponse {
    let output = invocation.run(prompt, timeout).await;
    let ParsedOutput { response, usage } = match &output.status {
        Err(error) => ParsedOutput { response: Err(error.to_string()), usage: None },
        Ok(_) => (agent.kind.spec().parse_output)(&output, tool_access),
    };
    let mut result = response.map_err(|reason| build_cli_error(agent, step, &reason));
    if let (Err(error), Err(ProcessError::Timeout(_))) = (&mut result, &output.status) {
        let setting_key = match (tool_access, step) {
            (ToolAccess::ReadOnly, _) => "investigateSeconds",
            (_, PipelineStep::Probe) => "probeSeconds",
            _ => "runSeconds",
        };
        error.hint = format!(
            "Check your connection, or allow more time with `insights config set timeout.{setting_key} N`."
        );
    }
    let usage = usage.filter(|usage| usage.prompt > 0 || usage.output > 0);
    ModelResponse { result, usage, raw_output: format_raw_output(&output) }
}

fn format_raw_output(output: &ProcessOutput) -> String {
    let stdout = truncate(&output.stdout, MAX_RAW_OUTPUT_CHARS * 3 / 8);
    match output.stderr.trim() {
        "" => stdout.into_owned(),
        stderr => {
            format!("{stdout}\n--- stderr ---\n{}\n", truncate(stderr, MAX_RAW_OUTPUT_CHARS / 16))
        }
    }
}
