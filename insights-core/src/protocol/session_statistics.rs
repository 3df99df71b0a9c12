//! The fields of a record that a payload may contain. The doc comments are prompt text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::base::time::Millis;
use crate::engine::Engine;
use crate::model::record::{
    AgentRow, ChurnRow, CompactionRow, ContextChurnRow, Coverage, FileRow, LoopRow, Params,
    SkillRow, StallRow, Timing, ToolRow, Totals, WasteRow,
};

/// Its own fields.
// The allow-list: a key of a record is sent only if it is named here.
#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SessionStatistics {
    /// Session.
    pub session_id: String,
    /// Engine; cc is Claude Code.
    pub engine: Engine,
    /// Project.
    pub project_slug: Option<String>,
    /// Start, since the Unix epoch.
    pub started_at: Millis,
    /// End.
    pub ended_at: Option<Millis>,
    /// Coverage.
    pub coverage: Coverage,
    pub totals: Totals,
    pub timing: Timing,
    pub params: Params,
    pub waste: Vec<WasteRow>,
    pub agents: Vec<AgentRow>,
    pub files: Vec<FileRow>,
    pub tools: Vec<ToolRow>,
    pub loops: Vec<LoopRow>,
    pub churn: Vec<ChurnRow>,
    pub skills: Vec<SkillRow>,
    pub context_churn: Vec<ContextChurnRow>,
    pub compactions: Vec<CompactionRow>,
    pub stalls: Vec<StallRow>,
    /// Unknown fact; F1 files, F4 churn, F6 cache, F7 contextChurn, F9 cost, F10 fill, F12 compactions.
    pub unavailable: Vec<String>,
    /// Rows left out, per list; the least telling go first, and lists of positions are cut short.
    #[serde(rename = "rowsLeftOut")]
    pub omitted_row_counts: BTreeMap<&'static str, usize>,
}
