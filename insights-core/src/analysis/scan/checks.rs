//! Reports, for each kind of waste, whether the sessions had the data to check it.

use crate::cost::waste::find_rule;
use crate::model::record::Record;
use crate::model::scan_summary::{Check, CheckState};
use crate::model::waste_kind::WasteKind;

/// Returns the reason that `record` cannot be checked for `kind`, or `None` if it has the required
/// data.
pub(crate) fn missing_data_reason(kind: WasteKind, record: &Record) -> Option<&'static str> {
    if record.waste.is_none() {
        return Some("Agent Deck's records hold no requests");
    }
    find_rule(kind)?.missing_data_reason(record)
}

/// Returns one check for each kind. `reported_kinds` are the kinds that have a finding.
pub(super) fn build_checks(records: &[Record], reported_kinds: &[WasteKind]) -> Vec<Check> {
    let records: Vec<_> = records.iter().filter(|record| !record.investigation).collect();
    let build_check = |kind| {
        let session_count =
            records.iter().filter(|record| missing_data_reason(kind, record).is_none()).count();
        let state = match session_count {
            _ if reported_kinds.contains(&kind) => CheckState::Finding,
            0 => CheckState::NotAssessed,
            _ => CheckState::Clean,
        };
        let reason = records.iter().find_map(|record| missing_data_reason(kind, record));
        let reason = reason.or(records.is_empty().then_some("there are no sessions in the period"));
        Check { kind, state, sessions: session_count, reason: reason.map(str::to_owned) }
    };
    WasteKind::ALL.into_iter().filter(|&kind| kind != WasteKind::Other).map(build_check).collect()
}
