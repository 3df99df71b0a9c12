//! Sends a fixed prompt to check that an agent CLI returns the requested JSON.

use std::time::Duration;

use insights_core::model::step_error::{PipelineStep, StepError};
use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::error::is_configuration_error;
use super::prepared_command::PreparedCommand;
use super::request::ModelResponse;

/// The only text that is sent without a preview. `SECURITY.md` quotes it.
const PROMPT: &str = "This is a connection test. Answer with this JSON and no other text: {\"ok\":true,\"schemaVersion\":1}\n";

/// Runs the probe. It has passed if the returned response's `result` is `Ok`.
pub(crate) async fn run_probe(
    agent: &AgentCli,
    model: Option<&str>,
    timeout: Duration,
) -> Result<ModelResponse, StepError> {
    let schema = json!({
        "type": "object",
        "properties": {"ok": {"type": "boolean"}, "schemaVersion": {"type": "integer"}},
        "required": ["ok", "schemaVersion"],
        "additionalProperties": false,
    });
    let command = PreparedCommand::prepare(agent, model, &schema, PipelineStep::Probe, timeout)
        .await
        .map_err(|error| match is_configuration_error(&error.reason) {
            true => error,
            false => agent.attribute_to_version(error),
        })?;
    agent.verify_no_tools(&command.invocation, PROMPT, timeout).await?;
    let mut response = command.send(PROMPT).await;
    response.result = command.close().await.and(response.result);
    let expected = json!({"ok": true, "schemaVersion": 1});
    if response
        .result
        .as_ref()
        .is_ok_and(|text| serde_json::from_str::<Value>(text).ok() != Some(expected))
    {
        let reason = format!("{} did not give the probe's exact reply", agent.title());
        let hint = "Run again, or try another model with --model.";
        response.result = Err(StepError::new(PipelineStep::Probe, reason, hint));
    }
    Ok(response)
}
