//! Converts an agent CLI's error message to a step error with a hint.

use insights_core::model::step_error::{PipelineStep, StepError};

use super::agent_cli::AgentCli;

/// Builds an error at `step`, with a hint selected by keywords in `reason`.
pub(super) fn build_cli_error(agent: &AgentCli, step: PipelineStep, reason: &str) -> StepError {
    let contains_any =
        |keywords: &[&str]| keywords.iter().any(|keyword| reason.to_lowercase().contains(keyword));
    let hint = if contains_any(&["401", "logged in", "api key", "authenticat"]) {
        format!("Sign in with `{}`, then run again.", agent.kind.spec().login_command)
    } else if contains_any(&["429", "529", "usage limit", "rate limit", "quota", "overloaded"]) {
        "Wait, then run again, or use another agent CLI with --agent.".to_owned()
    } else if is_configuration_error(reason) {
        format!("Correct {}'s configuration, then run again.", agent.title())
    } else if contains_any(&[
        "unknown option",
        "unexpected argument",
        "unrecognized",
        "unknown type",
    ]) {
        format!("This version of {} is not supported. Update it or insights.", agent.title())
    } else {
        format!("Check that {} works when run directly.", agent.title())
    };
    StepError::new(step, format!("{} {reason}", agent.title()), hint)
}

/// Returns `true` if `reason` states that the agent CLI could not load the user's own configuration.
pub(super) fn is_configuration_error(reason: &str) -> bool {
    ["configuration", "config.toml", "config is no longer"].iter().any(|text| reason.contains(text))
}
