//! Tests of the savings that replays estimate for other settings.

use insights_core::base::time::{HOUR, MINUTE};
use serde_json::{Value, json};

use crate::scan::list_findings;
use crate::session_builder::{SessionBuilder, build_record};

/// Returns the value and the saving of each replay of `setting`.
fn list_replays(builder: SessionBuilder, setting: &str) -> Vec<(u64, f64)> {
    let replays = build_record(&builder.build()).replays.into_iter().map(|row| json!(row));
    let to_pair = |row: Value| (row["value"].as_u64().unwrap(), row["savingUsd"].as_f64().unwrap());
    replays.filter(|row| row["change"] == setting).map(to_pair).collect()
}

#[test]
fn cache_lifetime_saving_equals_the_actual_cost_difference() {
    for (lifetime, other_lifetime, idle_time, expected_value) in
        [(5 * MINUTE, HOUR, 20 * MINUTE, "1h"), (HOUR, 5 * MINUTE, 90 * MINUTE, "5m")]
    {
        let [record, other_record] = [lifetime, other_lifetime].map(|lifetime| {
            let builder = SessionBuilder::new(30_000).with_cache_lifetime(lifetime);
            let builder = (0..3)
                .fold(builder, |builder, _| builder.add_responses(2).advance_clock(idle_time));
            build_record(&builder.build())
        });
        let expected_usd = record.totals.cost_usd.unwrap() - other_record.totals.cost_usd.unwrap();
        let finding = &list_findings(&[record])[0];
        assert!((finding["savingUsd"].as_f64().unwrap() - expected_usd).abs() < 1e-9, "{finding}");
        assert_eq!(
            finding["fix"]["values"],
            json!([{"path": ["promptCacheTtl"], "value": expected_value}])
        );
    }
}

#[test]
fn compaction_saving_is_net_of_the_cost_of_compacting() {
    let builder =
        SessionBuilder::new(10_000).add_responses(1).add_prompt(239_900).add_responses(11);
    // Compacting 250,000 tokens to 38,000 costs 250,000 × 1 + 8,000 × 50 + 28,000 × 11, and saves
    // 212,000 × 1 in each of 10 requests.
    assert_eq!(
        list_replays(builder, "compact-at"),
        [(100_000, 1.162), (150_000, 1.162), (200_000, 1.162)]
    );
}

#[test]
fn limits_above_the_peak_are_replayed_only_for_a_small_context_window() {
    let list_limits = |model| -> Vec<u64> {
        let builder = SessionBuilder::new(170_000).set_model(model).add_responses(9);
        list_replays(builder, "compact-at").into_iter().map(|(limit, _)| limit).collect()
    };
    assert_eq!(list_limits("claude-opus-4-8"), [100_000, 150_000]);
    assert_eq!(list_limits("claude-sonnet-4-5"), [100_000, 150_000, 200_000, 300_000, 400_000]);
}
