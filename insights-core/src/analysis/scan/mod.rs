//! Produces findings without a model, by applying fixed rules to the waste rows of many sessions.
//!
//! A scan emits its findings as [`Claim`]s together with the statistics that they cite, so that
//! they pass the same validation as a model's findings.

mod candidate;
mod checks;
mod grouping;
mod spend;

use serde_json::{Value, json};

use self::candidate::Candidate;
use self::checks::build_checks;
pub(crate) use self::checks::missing_data_reason;
pub use self::grouping::group_waste_rows;
use self::spend::{compute_omissions, compute_spend, compute_spend_by_kind};
use crate::model::claim::{Claim, MAX_FINDINGS};
use crate::model::record::Record;
use crate::model::scan_summary::{ScanMetrics, ScanSummary};

/// The findings of a scan before validation.
#[derive(Clone, Debug)]
pub struct ScanResult {
    /// The values that the claims cite: `aggregates`, and the `sessions` that contribute most.
    pub statistics: Value,
    /// The findings, in descending order of cost.
    pub findings: Vec<(Claim, ScanMetrics)>,
    /// The spend, its breakdown and the checks.
    pub summary: ScanSummary,
}

/// Applies the scan rules to `records`. `price_date` is the date of the price table.
pub fn scan_records(records: &[Record], price_date: &str) -> ScanResult {
    let spend = compute_spend(records, price_date);
    let groups = group_waste_rows(records);
    let mut candidates: Vec<_> =
        groups.iter().filter_map(|group| Candidate::new(group, records, &spend)).collect();
    let reported_kinds: Vec<_> =
        candidates.iter().map(|candidate| candidate.group.key.kind).collect();
    candidates.sort_by_cached_key(Candidate::sort_key);
    candidates.truncate(MAX_FINDINGS);

    let mut statistics = json!({"spend": spend, "aggregates": [], "sessions": []});
    let findings =
        candidates.into_iter().map(|candidate| candidate.into_claim(&mut statistics)).collect();
    let summary = ScanSummary {
        breakdown: compute_spend_by_kind(records, &spend),
        spend,
        checks: build_checks(records, &reported_kinds),
        omissions: compute_omissions(records),
    };
    ScanResult { statistics, findings, summary }
}
