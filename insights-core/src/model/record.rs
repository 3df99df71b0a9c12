//! The statistics of one session: Agent Deck's version 3 record, plus the keys that `insights`
//! adds.
//!
//! An absent value is unknown, not zero. The doc comments of the row types are also the field list
//! in the model's prompt, so they are terse. The words before the first comma, colon or semicolon
//! are the field's label in evidence (see [`crate::protocol::field_labels`]).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::event::{CompactionTrigger, ExtensionKind, ToolClass};
use super::waste_cause::WasteCause;
use super::waste_kind::WasteKind;
use crate::base::time::Millis;
use crate::engine::Engine;

/// The version of Agent Deck's record that [`Record`] extends.
pub const STATS_SCHEMA_VERSION: u32 = 3;

/// The version of the keys that `insights` adds to the record.
pub const INSIGHTS_VERSION: u32 = 1;

/// The maximum length of a path in a record, in UTF-16 code units.
pub const MAX_PATH_LEN: usize = 1024;

/// The statistics of one session.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Always [`STATS_SCHEMA_VERSION`].
    pub stats_schema_version: u32,
    /// [`INSIGHTS_VERSION`], absent in a record that Agent Deck wrote.
    pub insights_version: Option<u32>,
    /// The engine's id for the session.
    pub session_id: String,
    /// The engine that ran the session.
    pub engine: Engine,
    /// The working directory, as abbreviated by the engine.
    pub project_slug: String,
    /// The repository root, or the working directory if there is no repository.
    pub project: Option<String>,
    /// The branch at the start of the session.
    pub branch: Option<String>,
    /// `true` if a program and not a user started the session; absent if the engine does not record
    /// it.
    pub headless: Option<bool>,
    /// `true` if `insights` started the session, which then counts only in spend.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub investigation: bool,
    /// The start time.
    pub started_at: Millis,
    /// The end time, if the engine records one.
    pub ended_at: Option<Millis>,
    /// The time of the last activity.
    pub last_activity_at: Option<Millis>,
    /// The time at which Agent Deck wrote the record.
    pub derived_at: Option<Millis>,
    /// Whether the whole session was parsed.
    pub coverage: Coverage,
    /// The number of unparsable lines, which the statistics omit.
    #[serde(rename = "damagedLines")]
    pub invalid_line_count: Option<u64>,
    /// The main agent and its subagents.
    pub agents: Vec<AgentRow>,
    /// Files that tool calls accessed.
    pub files: Vec<FileRow>,
    /// Tools that were called.
    pub tools: Vec<ToolRow>,
    /// Identical calls.
    pub loops: Vec<LoopRow>,
    /// Files changed again after a failure.
    pub churn: Vec<ChurnRow>,
    /// Skills that were loaded.
    pub skills: Vec<SkillRow>,
    /// Spikes in cache writes.
    pub context_churn: Vec<ContextChurnRow>,
    /// Compactions of the context.
    pub compactions: Vec<CompactionRow>,
    /// Calls that are stalled in a live session.
    pub stalls: Vec<StallRow>,
    /// The measured waste; absent in a record that Agent Deck wrote.
    pub waste: Option<Vec<WasteRow>>,
    /// The estimated savings of other settings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replays: Vec<ReplayRow>,
    /// Skills and MCP servers that the prompt described.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<LoadedRow>,
    /// Models without a price, whose tokens the cost omits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpriced: Vec<UnpricedRow>,
    /// Durations and rates.
    pub timing: Timing,
    /// Sums over all agents.
    pub totals: Totals,
    /// The thresholds used.
    pub params: Params,
    /// Facts that are unknown for this session, such as `F10:cc`.
    pub unavailable: Vec<String>,
}

impl Record {
    /// Returns the project's root directory, or else its slug.
    pub fn project_name(&self) -> &str {
        self.project.as_deref().unwrap_or(&self.project_slug)
    }

    /// Returns the model of the main agent.
    pub fn main_model(&self) -> Option<&str> {
        self.agents.first()?.model.as_deref()
    }

    /// Returns the token counts that the cost omits, by model.
    pub fn unpriced_tokens(&self) -> impl Iterator<Item = (&str, u64)> {
        let total_tokens = self.totals.prompt.saturating_add(self.totals.output);
        let is_fully_unpriced = self.unpriced.is_empty() && self.totals.cost_usd.is_none();
        (self.unpriced.iter().map(|row| (row.model.as_str(), row.tokens))).chain(
            is_fully_unpriced.then(|| (self.main_model().unwrap_or("unknown"), total_tokens)),
        )
    }

    /// Returns the time of the last activity, which determines whether the record is in a period.
    pub fn last_activity(&self) -> Millis {
        (self.last_activity_at.or(self.derived_at).or(self.ended_at))
            .unwrap_or(self.started_at.saturating_add(self.timing.wall_ms.unwrap_or(0)))
    }
}

/// Whether a session was parsed completely, and the reason if not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Coverage {
    /// Every line was parsed.
    #[default]
    #[serde(rename = "full")]
    Full,
    /// The transcript of one of its agents is missing.
    #[serde(rename = "excluded:parked")]
    Parked,
    /// Agent Deck does not support the transcript's format.
    #[serde(rename = "excluded:unsupported")]
    Unsupported,
    /// Some lines could not be parsed.
    #[serde(rename = "excluded:partial")]
    Partial,
    /// Agent Deck failed to derive the statistics.
    #[serde(rename = "excluded:deriver-error")]
    DeriverError,
}

/// One per agent.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentRow {
    /// Agent; root is the main one.
    pub agent_id: String,
    /// Agent kind.
    pub kind: AgentKind,
    /// Spawn depth.
    pub spawn_depth: i64,
    /// Agent's prompt tokens.
    pub prompt: u64,
    /// Agent's output tokens.
    pub output: u64,
    /// Agent's tokens read from cache.
    pub cache_read: Option<u64>,
    /// Share of prompt read from cache.
    pub cache_ratio: Option<f64>,
    /// Agent's tool calls.
    pub tool_calls: u64,
    /// Subagent made no call.
    pub silent: bool,
    /// Parent got no result.
    pub result_unreceived: bool,
    /// Model.
    pub model: Option<String>,
    /// Subagent's role.
    pub agent_type: Option<String>,
}

/// Whether an agent was spawned by another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    /// The agent that the user interacts with.
    #[default]
    Main,
    /// An agent that another spawned.
    Subagent,
}

/// One per file; failed calls count too.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileRow {
    /// File.
    pub file_path: String,
    /// Reads of the file.
    pub reads: u64,
    /// Edits of the file.
    pub edits: u64,
    /// Whole-file writes.
    pub writes: u64,
    /// Failed calls on the file.
    pub errors: u64,
    /// First call position, session-wide.
    pub first_touch_seq: i64,
    /// Last call position.
    pub last_touch_seq: i64,
}

/// One per tool.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolRow {
    /// Tool.
    pub tool_name: String,
    /// Tool class.
    pub class: ToolClass,
    /// Calls of the tool.
    pub calls: u64,
    /// Calls ending in an error, the next two included.
    pub errors: Option<u64>,
    /// Calls denied.
    pub denied: Option<u64>,
    /// Calls interrupted.
    pub interrupted: Option<u64>,
    /// Time in the tool, permission waits included.
    pub duration_ms_sum: Option<Millis>,
    /// Longest call.
    pub duration_ms_max: Option<Millis>,
}

/// One agent repeated one exact call; edits may lie between.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoopRow {
    /// Agent.
    pub agent_id: String,
    /// Tool.
    pub tool_name: String,
    /// Tool class.
    pub class: ToolClass,
    /// Identical calls.
    pub count: u64,
    /// Call position, within the agent.
    pub ordinals: Vec<i64>,
    /// File.
    pub file_path: Option<String>,
}

/// A file was changed, some call failed, the file was changed again.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChurnRow {
    /// Agent.
    pub agent_id: String,
    /// File.
    pub file_path: String,
    /// First change's position.
    pub from_ordinal: i64,
    /// Next change's position.
    pub to_ordinal: i64,
    /// Position between the changes.
    pub ordinals: Vec<i64>,
    /// Failed calls between changes, on any file or none.
    pub errors: u64,
    /// Failed calls on this file; only this shows that the file was at fault.
    pub file_errors: Option<u64>,
}

/// One per skill call; later calls cannot be attributed to it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillRow {
    /// Skill.
    pub name: String,
    /// Call position.
    pub seq: i64,
}

/// Cache writes jumped from one request to the next.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextChurnRow {
    /// Agent.
    pub agent_id: String,
    /// Request position.
    pub ordinal: i64,
    /// Rise in cache-write tokens.
    pub delta: u64,
    /// Pause before the request; past five minutes the cache may have expired.
    // `null` means that the engine recorded no timestamps; a missing key, that the record predates
    // this field.
    #[serde(default, deserialize_with = "serde_with::rust::double_option::deserialize")]
    pub gap_before_ms: Option<Option<Millis>>,
}

/// The context was summarised.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompactionRow {
    /// Agent.
    pub agent_id: String,
    /// Calls made before it.
    pub ordinal: i64,
    /// Compaction trigger.
    pub trigger: CompactionTrigger,
    /// Tokens before compaction.
    pub pre_tokens: Option<u64>,
    /// Tokens after compaction.
    pub post_tokens: Option<u64>,
    /// Time spent compacting.
    pub duration_ms: Option<Millis>,
}

/// A call is hanging.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StallRow {
    /// Agent.
    pub agent_id: String,
    /// Tool.
    pub tool_name: String,
    /// Call position.
    pub ordinal: i64,
    /// Time stalled.
    pub stalled_ms: Millis,
}

/// Measured waste, the best guide to what matters. No token is in two rows. Every session has some
/// startup-overhead, and deep-context is the far end of very long prompts.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WasteRow {
    /// Kind of waste.
    pub kind: WasteKind,
    /// Agent.
    pub agent_id: String,
    /// Cause.
    #[schemars(with = "Option<String>")]
    pub cause: Option<WasteCause>,
    /// Times it happened.
    #[serde(default)]
    pub count: u64,
    /// Tokens billed for it, in every request that carried it.
    pub tokens: Option<u64>,
    /// Cost of it.
    pub cost_usd: Option<f64>,
    /// Time it took.
    pub ms: Option<Millis>,
    /// Largest size in tokens, of the result, miss or prompt.
    pub size_tokens: Option<u64>,
    /// Tool.
    pub tool_name: Option<String>,
    /// File.
    pub file_path: Option<String>,
    /// Program.
    pub program: Option<String>,
    /// Equal for equal commands on one machine. It is never sent.
    #[schemars(skip)]
    pub command_hash: Option<String>,
}

impl WasteRow {
    /// Returns the first of the file, program, tool and cause that is present, which distinguishes
    /// the row from others of its kind.
    pub fn subject(&self) -> Option<&str> {
        let names = [&self.file_path, &self.program, &self.tool_name];
        names.into_iter().find_map(Option::as_deref).or(self.cause.as_ref().map(WasteCause::name))
    }
}

/// The estimated saving of a session under another setting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayRow {
    /// The setting.
    pub change: ReplaySetting,
    /// The setting's value, in minutes or tokens.
    pub value: u64,
    /// The estimated saving, which is negative if the cost would have increased.
    pub saving_usd: f64,
}

/// A setting that can be replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Change")]
pub enum ReplaySetting {
    /// The main agent's cache lifetime in minutes.
    CacheLifetime,
    /// A subagent's cache lifetime in minutes.
    SubagentCacheLifetime,
    /// The context size at which to compact.
    CompactAt,
}

/// A skill or MCP server that the prompt described.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LoadedRow {
    /// The kind of extension.
    pub kind: ExtensionKind,
    /// The extension's name.
    pub name: String,
    /// The size of its description in bytes.
    pub bytes: u64,
    /// The number of calls that used it.
    pub calls: u64,
}

/// A model that has no price.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct UnpricedRow {
    /// The model id as recorded by the engine.
    pub model: String,
    /// The sum of the prompt and output tokens.
    pub tokens: u64,
}

impl UnpricedRow {
    /// Sums `token_counts` by model, skipping zero counts.
    pub fn sum_by_model<'a>(
        token_counts: impl IntoIterator<Item = (&'a str, u64)>,
    ) -> Vec<UnpricedRow> {
        let mut tokens_by_model = std::collections::BTreeMap::<&str, u64>::new();
        for (model, tokens) in token_counts.into_iter().filter(|(_, tokens)| *tokens > 0) {
            let total = tokens_by_model.entry(model).or_default();
            *total = total.saturating_add(tokens);
        }
        tokens_by_model
            .into_iter()
            .map(|(model, tokens)| UnpricedRow { model: model.to_owned(), tokens })
            .collect()
    }
}

/// From the session's own timestamps, breaks included.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    /// Session length.
    pub wall_ms: Option<Millis>,
    /// Time to first call.
    pub time_to_first_tool_ms: Option<Millis>,
    /// Longest gap between calls.
    pub longest_gap_ms: Option<Millis>,
    /// Tokens per minute.
    pub tokens_per_min: Option<f64>,
    /// Calls per minute.
    pub calls_per_min: Option<f64>,
    /// Cost per hour.
    pub cost_per_hour_usd: Option<f64>,
}

/// Over all agents.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    /// Prompt tokens, summed over requests, cached ones included.
    pub prompt: u64,
    /// Output tokens.
    pub output: u64,
    /// Tokens read from cache.
    pub cache_read: Option<u64>,
    /// Tokens written to cache.
    pub cache_write: Option<u64>,
    /// Requests.
    pub requests: Option<u64>,
    /// Requests with incomplete usage.
    pub lower_bound_requests: Option<u64>,
    /// Prompt tokens known only as a sum, not by request or agent.
    pub summed_prompt: Option<u64>,
    /// Kiro credits.
    pub credits: Option<f64>,
    /// Cost, at API list prices.
    pub cost_usd: Option<f64>,
    /// Source of the cost.
    pub cost_source: Option<CostSource>,
    /// Compactions.
    pub compactions: u64,
    /// Share of context window used, at the end.
    pub context_fill: Option<f64>,
    /// Subagents.
    pub subagents: u64,
    /// Subagents with no call.
    pub silent_subagents: u64,
    /// Subagents with no result.
    pub subagents_unreceived: Option<u64>,
    /// Stalled calls.
    pub stalls: u64,
    /// Calls left without a result.
    pub abandoned_calls: Option<u64>,
}

/// The source of a cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CostSource {
    /// The engine computed it.
    Engine,
    /// The engine's telemetry reported it.
    Telemetry,
    /// It was computed from token counts and a price table.
    User,
}

/// Thresholds.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    /// Fewest calls in a loop.
    pub loop_min: u64,
    /// Smallest jump listed.
    pub spike_tokens: Option<u64>,
}
