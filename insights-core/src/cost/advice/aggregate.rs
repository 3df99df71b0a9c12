//! The statistics that a scan's findings cite.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::group::WasteGroup;
use crate::base::text::validate_line;
use crate::base::time::Millis;
use crate::model::record::{Record, WasteRow};
use crate::model::scan_summary::Amount;
use crate::model::waste_kind::WasteKind;

/// One cause, summed over the sessions. The doc comments are the labels of evidence.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Aggregate {
    /// Kind of waste.
    pub kind: WasteKind,
    /// Tool or program.
    pub subject: Option<String>,
    /// Total cost.
    pub cost_usd: Option<f64>,
    /// Total tokens.
    pub tokens: Option<u64>,
    /// Total time.
    pub ms: Option<Millis>,
    /// Occurrences.
    pub count: u64,
    /// Sessions affected.
    pub sessions: usize,
    /// Sessions checked.
    pub of_sessions: usize,
    /// Largest size in tokens.
    pub size_tokens: Option<u64>,
    /// Median size in tokens.
    pub median_tokens: Option<u64>,
    /// Costliest file.
    pub file_path: Option<String>,
    /// Estimated saving.
    pub saving_usd: Option<f64>,
    /// Threshold in tokens.
    pub threshold_tokens: Option<u64>,
    /// Compaction threshold in tokens.
    pub compact_at_tokens: Option<u64>,
    /// Skills never used.
    pub unused_skills: Option<usize>,
    /// MCP servers never used.
    pub unused_servers: Option<usize>,
    /// Bytes of their descriptions.
    pub unused_bytes: Option<u64>,
}

impl Aggregate {
    pub(crate) fn new(group: &WasteGroup, records: &[Record]) -> Aggregate {
        let Amount { tokens, cost_usd, ms } = Amount::from_rows(group.rows());
        let mut token_sizes: Vec<u64> = group.rows().filter_map(|row| row.size_tokens).collect();
        token_sizes.sort_unstable();
        let mut rows_by_file = BTreeMap::<&str, Vec<&WasteRow>>::new();
        for row in group.rows() {
            rows_by_file.entry(row.file_path.as_deref().unwrap_or_default()).or_default().push(row);
        }
        let costliest_file = rows_by_file
            .into_iter()
            .min_by_key(|(_, rows)| Amount::from_rows(rows.iter().copied()).sort_key());
        Aggregate {
            kind: group.key.kind,
            subject: group.key.subject.clone().filter(|name| is_plain_name(name)),
            cost_usd,
            tokens,
            ms,
            count: group.occurrence_count(),
            sessions: group.sessions.len(),
            of_sessions: records
                .iter()
                .filter(|record| group.key.applies_to(record) && record.waste.is_some())
                .count(),
            size_tokens: token_sizes.last().copied(),
            median_tokens: token_sizes.get(token_sizes.len() / 2).copied(),
            file_path: costliest_file
                .map(|(path, _)| path)
                .filter(|path| is_plain_path(path))
                .map(str::to_owned),
            ..Aggregate::default()
        }
    }
}

/// Returns `true` if `name` is a short identifier that is unambiguous inside a finding's text.
fn is_plain_name(name: &str) -> bool {
    name.len() <= 80
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '+')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c))
}

/// Returns `true` if `path` is unambiguous inside a finding's text. With fewer than two separators,
/// it could be a word or a slash command such as `/compact`.
fn is_plain_path(path: &str) -> bool {
    path.len() <= 300
        && path.matches(['/', '\\']).count() >= 2
        && validate_line(path).is_ok()
        && path.trim() == path
}
