//! Selects the rows that fit within a payload's size limit.
//!
//! Each list ranks its rows by weight. Rows are then selected round-robin by rank, across all lists
//! of all sessions, until the limit is reached, so that no session or list starves the others.

use std::cmp::Reverse;

use serde::Serialize;

use super::encode_json;
use crate::model::record::{AgentKind, Record, WasteRow};
use crate::protocol::session_statistics::SessionStatistics;

/// The maximum length of a row's `ordinals`. Longer lists give a model no more information.
const MAX_ORDINALS: usize = 6;
/// Session ids and project names that are longer than this when encoded are treated as invalid.
const MAX_IDENTIFIER_BYTES: usize = 300;
/// A larger row is omitted, because it would displace many useful rows.
const MAX_ROW_BYTES: usize = 1400;
/// An upper bound on the number of rows of one list that can fit in a payload.
const MAX_ROWS_PER_LIST: usize = 500;

/// A row that may be selected for the payload.
struct Candidate {
    rank: usize,
    session_index: usize,
    list_name: &'static str,
    row_index: usize,
    bytes: usize,
}

/// One list of a session, with its row type erased.
trait RowList {
    fn row_count(&self) -> usize;
    /// Returns the index and encoded size in bytes of each row, in descending order of weight.
    fn rank_rows(&self) -> Vec<(usize, usize)>;
    fn retain_indices(&mut self, is_selected: &dyn Fn(usize) -> bool);
}

struct WeightedList<'a, T>(&'a mut Vec<T>, fn(&T) -> u64);

impl<T: Serialize> RowList for WeightedList<'_, T> {
    fn row_count(&self) -> usize {
        self.0.len()
    }

    fn rank_rows(&self) -> Vec<(usize, usize)> {
        let mut rows: Vec<_> = self.0.iter().enumerate().collect();
        rows.sort_by_key(|(_, row)| Reverse(self.1(row)));
        rows.into_iter()
            .take(MAX_ROWS_PER_LIST)
            .map(|(index, row)| (index, encode_json(row).len() + ",".len()))
            .collect()
    }

    fn retain_indices(&mut self, is_selected: &dyn Fn(usize) -> bool) {
        let mut indices = 0..;
        self.0.retain(|_| indices.next().is_some_and(is_selected));
    }
}

/// Returns the named lists of `statistics` in priority order, each with its weight function.
fn row_lists(statistics: &mut SessionStatistics) -> Vec<(&'static str, Box<dyn RowList + '_>)> {
    fn weighted_list<T: Serialize>(
        rows: &mut Vec<T>,
        weight: fn(&T) -> u64,
    ) -> Box<dyn RowList + '_> {
        Box::new(WeightedList(rows, weight))
    }
    vec![
        // Unpriced tokens are weighted at one dollar per million.
        (
            "waste",
            weighted_list(&mut statistics.waste, |row| {
                row.cost_usd.map_or(row.tokens.unwrap_or(0), |usd| (usd * 1e6) as u64)
            }),
        ),
        (
            "agents",
            weighted_list(&mut statistics.agents, |row| match row.kind {
                AgentKind::Main => u64::MAX,
                AgentKind::Subagent if row.silent || row.result_unreceived => u64::MAX - 1,
                AgentKind::Subagent => row.prompt,
            }),
        ),
        ("loops", weighted_list(&mut statistics.loops, |row| row.count)),
        ("contextChurn", weighted_list(&mut statistics.context_churn, |row| row.delta)),
        (
            "churn",
            weighted_list(&mut statistics.churn, |row| {
                compute_weight(row.file_errors.unwrap_or(0), row.errors)
            }),
        ),
        (
            "tools",
            weighted_list(&mut statistics.tools, |row| {
                compute_weight(row.errors.unwrap_or(0), row.calls)
            }),
        ),
        (
            "files",
            weighted_list(&mut statistics.files, |row| {
                compute_weight(row.errors, row.reads.saturating_add(row.edits))
            }),
        ),
        (
            "compactions",
            weighted_list(&mut statistics.compactions, |row| row.pre_tokens.unwrap_or(0)),
        ),
        ("stalls", weighted_list(&mut statistics.stalls, |row| row.stalled_ms.unsigned_abs())),
        ("skills", weighted_list(&mut statistics.skills, |_| 0)),
        ("unavailable", weighted_list(&mut statistics.unavailable, |_| 0)),
    ]
}

fn compute_weight(errors: u64, call_count: u64) -> u64 {
    errors.saturating_mul(3).saturating_add(call_count)
}

/// Returns the statistics of `records`, trimmed to at most `max_bytes` of JSON.
pub(super) fn fit_sessions(records: &[Record], max_bytes: usize) -> Vec<SessionStatistics> {
    let mut sessions: Vec<_> = records.iter().map(build_full_statistics).collect();
    let mut remaining_bytes = max_bytes;
    let mut candidates = Vec::new();
    for (session_index, statistics) in sessions.iter_mut().enumerate() {
        // Reserve the session's minimum size: no rows, with every row counted as omitted.
        let mut minimal_statistics = build_statistics_without_rows(&records[session_index]);
        for (list_name, rows) in row_lists(statistics) {
            minimal_statistics
                .omitted_row_counts
                .extend((rows.row_count() > 0).then_some((list_name, rows.row_count())));
            let ranked_rows = rows.rank_rows().into_iter().enumerate();
            candidates.extend(ranked_rows.map(|(rank, (row_index, bytes))| Candidate {
                rank,
                session_index,
                list_name,
                row_index,
                bytes,
            }));
        }
        remaining_bytes =
            remaining_bytes.saturating_sub(encode_json(&minimal_statistics).len() + ",".len());
    }
    // Waste rows are the most informative, so each round selects three of them.
    candidates.sort_by_key(|candidate| {
        if candidate.list_name == "waste" { candidate.rank / 3 } else { candidate.rank }
    });
    let mut selected = foldhash::HashSet::default();
    for Candidate { session_index, list_name, row_index, bytes, .. } in candidates {
        if bytes <= remaining_bytes.min(MAX_ROW_BYTES) {
            remaining_bytes -= bytes;
            selected.insert((session_index, list_name, row_index));
        }
    }
    for (session_index, statistics) in sessions.iter_mut().enumerate() {
        let omitted_counts =
            row_lists(statistics).into_iter().filter_map(|(list_name, mut rows)| {
                let original_count = rows.row_count();
                rows.retain_indices(&|row_index| {
                    selected.contains(&(session_index, list_name, row_index))
                });
                (rows.row_count() < original_count)
                    .then_some((list_name, original_count - rows.row_count()))
            });
        statistics.omitted_row_counts = omitted_counts.collect();
    }
    sessions
}

fn build_statistics_without_rows(record: &Record) -> SessionStatistics {
    let is_within_limit = |text: &&String| encode_json(text).len() <= MAX_IDENTIFIER_BYTES;
    SessionStatistics {
        session_id: Some(&record.session_id)
            .filter(is_within_limit)
            .map_or("overlong".into(), String::clone),
        engine: record.engine,
        project_slug: Some(&record.project_slug).filter(is_within_limit).cloned(),
        started_at: record.started_at,
        ended_at: record.ended_at,
        coverage: record.coverage,
        totals: record.totals.clone(),
        timing: record.timing.clone(),
        params: record.params.clone(),
        ..SessionStatistics::default()
    }
}

fn build_full_statistics(record: &Record) -> SessionStatistics {
    let mut session = SessionStatistics {
        waste: (record.waste.iter().flatten())
            .map(|row| WasteRow { command_hash: None, ..row.clone() })
            .collect(),
        agents: record.agents.clone(),
        files: record.files.clone(),
        tools: record.tools.clone(),
        loops: record.loops.clone(),
        churn: record.churn.clone(),
        skills: record.skills.clone(),
        context_churn: record.context_churn.clone(),
        compactions: record.compactions.clone(),
        stalls: record.stalls.clone(),
        unavailable: record.unavailable.clone(),
        ..build_statistics_without_rows(record)
    };
    session.loops.iter_mut().for_each(|row| row.ordinals.truncate(MAX_ORDINALS));
    session.churn.iter_mut().for_each(|row| row.ordinals.truncate(MAX_ORDINALS));
    session
}
