//! Validated findings, and the finding set that a run stores and prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::scan_summary::{ScanMetrics, ScanSummary};
use super::step_error::StepError;
use super::waste_kind::WasteKind;
use crate::base::time::Millis;

/// The result of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindingSet {
    /// Identifies the run in the history.
    pub run_id: String,
    /// The start time of the run.
    pub created_at: Millis,
    /// The program that analyzed the statistics; `null` if the run was refused before an agent CLI
    /// was found.
    pub agent: Option<Analyzer>,
    /// The analyzed sessions; `null` if the run was refused before they were read.
    pub window: Option<WindowSummary>,
    /// The tokens and cost of the analysis; `null` if no model responded.
    pub usage: Option<ModelUsage>,
    /// The kinds that occur in the previous comparable set but not in this one.
    pub resolved_kinds: Vec<WasteKind>,
    /// The accepted and dropped findings, or the refusal.
    #[serde(flatten)]
    pub verdict: ValidationResult,
    /// The fields that only a scan has.
    #[serde(flatten)]
    pub scan: Option<ScanSummary>,
    /// The run's investigations in simple mode, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub investigations: Vec<Investigation>,
}

impl FindingSet {
    /// Sets each finding's `since_last_run` by matching its kind and key, if it has one, against
    /// `previous`, and sets `resolved_kinds`. Does nothing for a refused run.
    pub fn compare_with(&mut self, previous: &FindingSet) {
        if self.verdict.state == RunState::Refused {
            return;
        }
        let previous_findings = &previous.verdict.findings;
        for finding in &mut self.verdict.findings {
            let finding_key = |finding: &'_ Finding| {
                finding.scan_metrics.as_ref().map(|metrics| metrics.key.clone())
            };
            let is_recurring = previous_findings.iter().any(|previous_finding| {
                previous_finding.kind == finding.kind
                    && finding_key(previous_finding) == finding_key(finding)
            });
            finding.since_last_run =
                Some(if is_recurring { FindingStatus::Still } else { FindingStatus::New });
        }
        let has_kind = |findings: &[Finding], kind: WasteKind| {
            findings.iter().any(|finding| finding.kind == kind)
        };
        self.resolved_kinds = (WasteKind::ALL.into_iter())
            .filter(|&kind| {
                has_kind(previous_findings, kind) && !has_kind(&self.verdict.findings, kind)
            })
            .collect();
    }
}

/// The result of validating a response.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Verdict")]
pub struct ValidationResult {
    /// Whether there are findings, none, or a refusal.
    pub state: RunState,
    /// The findings that passed validation, in priority order.
    pub findings: Vec<Finding>,
    /// The number of dropped findings.
    pub rejected: usize,
    /// The position and reason of each dropped finding.
    pub dropped: Vec<DroppedFinding>,
    /// Present exactly when `state` is `refused`.
    pub refusal: Option<StepError>,
}

impl ValidationResult {
    /// Returns the result for a response that was not refused.
    pub fn accepted(findings: Vec<Finding>, dropped: Vec<DroppedFinding>) -> ValidationResult {
        let state = if findings.is_empty() { RunState::Empty } else { RunState::Ok };
        ValidationResult { state, findings, rejected: dropped.len(), dropped, refusal: None }
    }
}

impl From<StepError> for ValidationResult {
    fn from(error: StepError) -> ValidationResult {
        ValidationResult {
            state: RunState::Refused,
            refusal: Some(error),
            ..ValidationResult::accepted(Vec::new(), Vec::new())
        }
    }
}

/// The final state of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "State")]
pub enum RunState {
    /// At least one finding.
    Ok,
    /// No finding.
    Empty,
    /// A pipeline step failed.
    Refused,
}

/// A finding that failed validation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Dropped")]
pub struct DroppedFinding {
    /// The finding's 1-based position in the response.
    pub position: usize,
    /// The check that the finding failed.
    pub reason: String,
}

/// The program that analyzed the statistics.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Analyst")]
pub struct Analyzer {
    /// The kind of program.
    pub kind: AnalyzerKind,
    /// The program's version.
    pub version: String,
}

/// A program that can analyze statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "AnalystKind")]
pub enum AnalyzerKind {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// The fixed rules of a scan.
    Rules,
}

impl AnalyzerKind {
    /// Returns the display name.
    pub fn title(self) -> &'static str {
        match self {
            AnalyzerKind::Claude => "Claude Code",
            AnalyzerKind::Codex => "Codex",
            AnalyzerKind::Rules => "scan",
        }
    }
}

/// The numbers of included and omitted sessions in a period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WindowSummary {
    /// The number of included sessions.
    pub sessions: usize,
    /// The number of sessions that were omitted because they could not be parsed completely.
    pub excluded: usize,
    /// The start of the period.
    pub since_ms: Millis,
    /// The number of older sessions that were omitted because of the session limit.
    pub beyond_cap: usize,
}

/// The tokens and cost of model requests, as reported by the agent CLI.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelUsage {
    /// Prompt tokens, cached ones included.
    pub prompt: u64,
    /// Output tokens.
    pub output: u64,
    /// The agent CLI's cost estimate in US dollars. Codex reports none.
    pub cost_usd: Option<f64>,
}

impl std::ops::Add for ModelUsage {
    type Output = ModelUsage;

    fn add(self, other: ModelUsage) -> ModelUsage {
        ModelUsage {
            prompt: self.prompt.saturating_add(other.prompt),
            output: self.output.saturating_add(other.output),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b),
        }
    }
}

/// A recommended change, with the statistics that support it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Unique within its set.
    pub id: String,
    /// The kind of waste.
    pub kind: WasteKind,
    /// The analyzer's confidence in the finding.
    pub confidence: Confidence,
    /// The recommended change.
    pub action: Action,
    /// The cause of the waste.
    pub cause: String,
    /// The statistics that the finding cites.
    pub evidence: Vec<Evidence>,
    /// The source statistic of each number in the finding's text.
    pub numbers: Vec<NumberSource>,
    /// Whether the previous set had this finding; `null` if there is no previous set.
    pub since_last_run: Option<FindingStatus>,
    /// The fields that only a scan's findings have.
    #[serde(flatten)]
    pub scan_metrics: Option<ScanMetrics>,
}

/// A recommended change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    /// One imperative sentence of at most 15 words.
    pub lead: String,
    /// Further detail, or an empty string.
    pub detail: String,
}

/// A cited statistic.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    /// The statistic's display label.
    pub label: String,
    /// The id of the session that the statistic describes.
    pub session_id: String,
    /// The statistic's path in the payload.
    pub stats_key: String,
    /// The value at that path.
    pub value: Statistic,
    /// The file, tool or subagent that the statistic's row describes.
    pub subject: Option<String>,
}

/// A value that can be cited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Statistic {
    /// A count, an amount or a ratio.
    Number(serde_json::Number),
    /// A name or a path.
    Text(String),
}

/// A number in a finding's text, and its source statistic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Binding")]
pub struct NumberSource {
    /// The number as written.
    pub text: String,
    /// The statistic's path in the payload.
    pub stats_key: String,
    /// The statistic's exact value.
    pub value: serde_json::Number,
}

/// An analyzer's confidence in a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the variant names are self-explanatory")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

impl Confidence {
    /// Returns the name used in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Confidence::Low => "low",
            Confidence::Medium => "medium",
            Confidence::High => "high",
        }
    }
}

/// Whether a finding also occurs in the previous set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Novelty")]
pub enum FindingStatus {
    /// The previous set does not have the finding.
    New,
    /// The previous set also has the finding.
    Still,
}

/// The result of an investigation in simple mode.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Investigation {
    /// The id of the investigated run or scan.
    pub run_id: String,
    /// The start time of the investigation.
    pub created_at: Millis,
    /// The agent CLI.
    pub agent: Analyzer,
    /// The working directory of the agent CLI.
    pub workspace: String,
    /// The agent's unvalidated response. Present unless the investigation was refused.
    pub reply: Option<String>,
    /// The error, if there is no response.
    pub refusal: Option<StepError>,
    /// The tokens and cost, as reported by the agent CLI.
    pub usage: Option<ModelUsage>,
    /// The agent CLI's unparsed output.
    pub raw_output: String,
}
