//! Sums the savings of replays, and decides whether an amount justifies a finding.

use std::collections::BTreeMap;

use crate::base::money::round_usd;
use crate::engine::Engine;
use crate::model::record::{Record, ReplaySetting};
use crate::model::scan_summary::Spend;

/// The minimum cost that is significant.
const MIN_COST_USD: f64 = 0.10;
/// The minimum fraction of the spend that is significant.
pub(crate) const MIN_SPEND_FRACTION: f64 = 0.005;
/// A cost of at least this amount is significant regardless of its fraction of the spend.
const ALWAYS_SIGNIFICANT_USD: f64 = 5.0;

/// Returns `true` if `usd` is significant, either absolutely or as a fraction of `spend`.
pub(crate) fn exceeds_cost_threshold(usd: f64, spend: &Spend) -> bool {
    usd >= ALWAYS_SIGNIFICANT_USD
        || usd >= MIN_COST_USD && usd >= MIN_SPEND_FRACTION * spend.cost_usd.unwrap_or(0.0)
}

/// Returns each replayed value of `setting` in ascending order, with its saving in USD over all
/// sessions of `engine`.
pub(crate) fn sum_savings_by_value(
    records: &[Record],
    engine: Engine,
    setting: ReplaySetting,
) -> Vec<(u64, f64)> {
    let mut usd_by_value = BTreeMap::<u64, f64>::new();
    let replays =
        records.iter().filter(|record| record.engine == engine).flat_map(|record| &record.replays);
    for replay in replays.filter(|replay| replay.change == setting) {
        *usd_by_value.entry(replay.value).or_default() += replay.saving_usd;
    }
    usd_by_value
        .into_iter()
        .map(|(value, usd)| (value, round_usd(usd)))
        .filter(|(_, usd)| usd.is_finite())
        .collect()
}
