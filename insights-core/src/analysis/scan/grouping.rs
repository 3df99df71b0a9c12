//! Groups waste rows by [`FindingKey`] across sessions, and applies the thresholds for a finding.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::base::time::{MINUTE, Millis};
use crate::cost::advice::{MIN_SPEND_FRACTION, WasteGroup, exceeds_cost_threshold};
use crate::cost::waste::{WasteRule, find_rule};
use crate::model::record::{Record, WasteRow};
use crate::model::scan_summary::{Amount, FindingKey, Spend};

const MIN_UNPRICED_TOKENS: u64 = 50_000;
const MIN_LOST_TIME: Millis = 5 * MINUTE;

impl FindingKey {
    /// Returns the key of the finding to which `row` of `record` would belong.
    pub fn from_row(record: &Record, row: &WasteRow) -> FindingKey {
        let rule = find_rule(row.kind);
        let is_project_specific = rule.is_some_and(|rule| rule.is_project_specific(row));
        FindingKey {
            kind: row.kind,
            cause: row.cause.clone(),
            engine: record.engine,
            project: is_project_specific.then(|| record.project_name().to_owned()),
            subject: rule.and_then(|rule| rule.get_subject(record, row)),
        }
    }
}

/// Groups the waste rows of `records` by key. Skips isolated polls, compactions and command
/// failures, which are normal.
pub fn group_waste_rows(records: &[Record]) -> Vec<WasteGroup<'_>> {
    let mut sessions_by_failed_command = HashMap::<(&str, &str), HashSet<&str>>::default();
    for record in records {
        for hash in record.waste.iter().flatten().filter_map(|row| row.command_hash.as_deref()) {
            sessions_by_failed_command
                .entry((record.project_name(), hash))
                .or_default()
                .insert(&record.session_id);
        }
    }
    let mut sessions_by_key = BTreeMap::<FindingKey, Vec<(&Record, Vec<&WasteRow>)>>::new();
    for record in records {
        for row in record.waste.iter().flatten() {
            let command_session_count = row
                .command_hash
                .as_deref()
                .map_or(0, |hash| sessions_by_failed_command[&(record.project_name(), hash)].len());
            if find_rule(row.kind)
                .is_some_and(|rule| !rule.is_recurring(row, command_session_count))
            {
                continue;
            }
            let sessions = sessions_by_key.entry(FindingKey::from_row(record, row)).or_default();
            match sessions.last_mut().filter(|(last_record, _)| std::ptr::eq(*last_record, record))
            {
                Some((_, rows)) => rows.push(row),
                None => sessions.push((record, vec![row])),
            }
        }
    }
    for sessions in sessions_by_key.values_mut() {
        sessions.sort_by_cached_key(|(record, rows)| {
            (Amount::from_rows(rows.iter().copied()).sort_key(), &record.session_id)
        });
    }
    sessions_by_key.into_iter().map(|(key, sessions)| WasteGroup { key, sessions }).collect()
}

/// Returns `true` if `group` reaches the minimum count of `rule`, and the threshold for cost, unpriced tokens or time.
pub(super) fn exceeds_threshold(group: &WasteGroup, rule: &dyn WasteRule, spend: &Spend) -> bool {
    let waste = Amount::from_rows(group.rows());
    let exceeds_time_threshold = rule.is_duration_lost() && waste.ms >= Some(MIN_LOST_TIME);
    let unpriced_tokens: u64 = (group.rows().filter(|row| row.cost_usd.is_none()))
        .fold(0, |sum, row| sum.saturating_add(row.tokens.unwrap_or(0)));
    let exceeds_token_threshold = unpriced_tokens >= MIN_UNPRICED_TOKENS
        && unpriced_tokens as f64 >= MIN_SPEND_FRACTION * spend.tokens as f64;
    group.occurrence_count() >= rule.min_occurrences()
        && (waste.cost_usd.is_some_and(|usd| exceeds_cost_threshold(usd, spend))
            || exceeds_token_threshold
            || exceeds_time_threshold)
}
