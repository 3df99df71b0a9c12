//! Describes what a job sends, for the user to confirm.

use std::path::PathBuf;

use insights_core::model::finding::WindowSummary;
use insights_core::model::step_error::StepError;
use insights_core::protocol::investigation::InvestigationMode;
use schemars::JsonSchema;
use serde::Serialize;

use super::estimate::CostEstimate;
use crate::cli::agent_cli::AgentCli;

/// Everything that is sent and run if the user confirms.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Preview {
    /// The job that is previewed.
    #[serde(flatten)]
    pub job: Job,
    /// The agent CLI.
    pub agent: AgentCli,
    /// The model; `null` for the CLI's default.
    pub model: Option<String>,
    /// The CLI's arguments, excluding the prompt.
    pub arguments: Vec<String>,
    /// The exact text that is sent.
    pub text: String,
    /// The notes that may be appended to the text to retry after an invalid response.
    pub repair_notes: Vec<String>,
    /// The estimated number of input tokens.
    pub estimated_tokens: u64,
    /// The estimated cost of those tokens, if the model has a known price.
    pub estimate: Option<CostEstimate>,
    /// The error that prevents sending, if any.
    pub refusal: Option<StepError>,
}

/// The kind of job that is previewed, with its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "job", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Job {
    /// A run, which derives findings from statistics.
    Run {
        /// The counts of included and omitted sessions.
        window: WindowSummary,
        /// The number of rows of the included sessions that were omitted to fit the payload.
        #[serde(rename = "rowsLeftOut")]
        omitted_row_count: usize,
    },
    /// A read-only session in a project.
    Investigate {
        /// The investigation mode.
        mode: InvestigationMode,
        /// The directory that the agent can read.
        #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
        workspace: PathBuf,
        /// The reason for falling back from the default mode to simple mode.
        #[serde(rename = "whySimple")]
        simple_mode_reason: Option<String>,
    },
    /// A job with several stages of requests. The preview's text is the first request.
    Staged(Plan),
}

/// The requests that a staged job sends.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// A description of the data that is sent.
    pub content: String,
    /// The exact text of each request of the first stage.
    pub first_stage: Vec<String>,
    /// The subsequent requests, which are built from the first stage's responses.
    pub later_stages: Vec<Stage>,
    /// The directory that the agent can read. File contents are sent without masking.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize_option")]
    #[serde(rename = "reads")]
    pub readable_dir: Option<PathBuf>,
    /// The cost limit in US dollars.
    pub budget_usd: Option<f64>,
}

impl Plan {
    /// Returns the number of requests, excluding retries.
    pub fn request_count(&self) -> usize {
        self.first_stage.len() + self.later_stages.len()
    }

    /// Returns the estimated total size of all requests in bytes.
    pub fn estimated_bytes(&self) -> usize {
        let later_sizes =
            self.later_stages.iter().map(|stage| stage.prompt.len() + stage.data_bytes);
        self.first_stage.iter().map(String::len).chain(later_sizes).sum()
    }
}

/// A request of a later stage, whose data is not yet known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    /// The prompt, with a placeholder for the data.
    pub prompt: String,
    /// The estimated size of the data in bytes.
    pub data_bytes: usize,
}
