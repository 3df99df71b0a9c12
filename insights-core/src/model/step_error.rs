//! The error of a model job, and the pipeline step at which it occurred.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The error that stopped a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("refused at {}: {reason}", step.name())]
#[schemars(rename = "Refusal")]
pub struct StepError {
    /// The step that failed.
    pub step: PipelineStep,
    /// The error message.
    pub reason: String,
    /// A suggestion for resolving the error.
    pub hint: String,
}

impl StepError {
    /// Creates an error. Escapes control characters in `reason` and truncates it, so that it is
    /// safe to print.
    pub fn new(step: PipelineStep, reason: impl ToString, hint: impl Into<String>) -> StepError {
        let reason = crate::base::text::escape_control(reason.to_string().trim()).into_owned();
        StepError {
            step,
            reason: crate::base::text::truncate(&reason, 900).into_owned(),
            hint: hint.into(),
        }
    }
}

/// A step of a run's pipeline that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Step")]
pub enum PipelineStep {
    /// Finding the agent CLI.
    Discovery,
    /// Checking that the agent CLI responds.
    Probe,
    /// Selecting sessions.
    Window,
    /// Verifying the licence key.
    #[serde(rename = "licence")]
    License,
    /// Asking the user to confirm the request.
    Preview,
    /// Running the agent CLI.
    Spawn,
    /// Validating the response.
    Validate,
}

impl PipelineStep {
    /// Returns the name used in JSON and messages.
    pub fn name(self) -> &'static str {
        match self {
            PipelineStep::Discovery => "discovery",
            PipelineStep::Probe => "probe",
            PipelineStep::Window => "window",
            PipelineStep::License => "licence",
            PipelineStep::Preview => "preview",
            PipelineStep::Spawn => "spawn",
            PipelineStep::Validate => "validate",
        }
    }
}
