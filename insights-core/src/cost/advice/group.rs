//! The waste rows of many sessions that would form one finding.

use crate::model::record::{Record, WasteRow};
use crate::model::scan_summary::FindingKey;
use crate::model::session::MAIN_AGENT;

/// The waste rows that share a [`FindingKey`], grouped by session in descending order of cost.
#[derive(Debug)]
pub struct WasteGroup<'a> {
    /// The key that the rows share.
    pub key: FindingKey,
    /// Each session's record and its rows.
    pub sessions: Vec<(&'a Record, Vec<&'a WasteRow>)>,
}

impl<'a> WasteGroup<'a> {
    /// Returns the rows of all sessions.
    pub fn rows(&self) -> impl Iterator<Item = &'a WasteRow> {
        self.sessions.iter().flat_map(|(_, rows)| rows.iter().copied())
    }

    /// Returns the number of occurrences in all sessions.
    pub(crate) fn occurrence_count(&self) -> u64 {
        self.rows().fold(0, |sum, row| sum.saturating_add(row.count))
    }
}

/// Returns the `subject` that separates the rows of subagents from those of the main agent.
pub(crate) fn get_subagents_subject(row: &WasteRow) -> Option<String> {
    (row.agent_id != MAIN_AGENT).then(|| "subagents".to_owned())
}
