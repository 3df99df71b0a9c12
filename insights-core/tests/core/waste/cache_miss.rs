//! Tests of the `cache-miss` rule: cached tokens that were billed again.

use insights_core::base::time::{HOUR, MINUTE};
use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::{OTHER_MODEL, SessionBuilder};

const KIND: &str = "cache-miss";

/// Returns a session with 10,000 tokens in a cache of `cache_lifetime`.
fn fill_cache(cache_lifetime: i64) -> SessionBuilder {
    SessionBuilder::new(10_000).with_cache_lifetime(cache_lifetime).add_responses(1)
}

#[test]
fn expired_cache_is_charged_the_cost_beyond_a_cache_read() {
    // 10,000 × (12 − 1), and 10,000 × (20 − 1).
    for (cache_lifetime, expected_usd) in [(5 * MINUTE, 0.11), (HOUR, 0.19)] {
        let builder = fill_cache(cache_lifetime).advance_clock(cache_lifetime).add_responses(1);
        assert_eq!(
            measure_waste(builder, KIND),
            json!([{"cause": "idle", "count": 1, "tokens": 10_000, "costUsd": expected_usd, "sizeTokens": 10_000}])
        );
    }
}

#[test]
fn cause_is_the_reported_reason_then_idle_time_then_model_switch_then_prefix_change() {
    let builder = || fill_cache(5 * MINUTE);
    for (builder, expected_cause) in [
        (builder().advance_clock(HOUR).invalidate_cache(Some("tools_changed")), "tools_changed"),
        (builder().invalidate_cache(Some("some_future_reason")), "some_future_reason"),
        (builder().advance_clock(HOUR).set_model(OTHER_MODEL), "idle"),
        (builder().set_model(OTHER_MODEL), "model-switch"),
        (builder().invalidate_cache(None), "prefix-change"),
        (builder().invalidate_cache(Some("previous_message_not_found")), "prefix-change"),
        (builder().invalidate_cache(Some("Free text")), "prefix-change"),
    ] {
        assert_eq!(measure_waste(builder.add_responses(1), KIND)[0]["cause"], expected_cause);
    }
}

#[test]
fn miss_counts_from_2_000_tokens() {
    let miss_cache = |token_count| {
        SessionBuilder::new(token_count).add_responses(1).invalidate_cache(None).add_responses(1)
    };
    assert_eq!(measure_waste(miss_cache(2000), KIND)[0]["tokens"], 2000);
    assert_no_waste(miss_cache(1999), KIND);
}

#[test]
fn pause_within_the_cache_lifetime_and_compaction_are_not_misses() {
    assert_no_waste(fill_cache(5 * MINUTE).advance_clock(4 * MINUTE).add_responses(1), KIND);
    assert_no_waste(fill_cache(HOUR).advance_clock(59 * MINUTE).add_responses(1), KIND);
    assert_no_waste(fill_cache(5 * MINUTE).add_compaction(9000).add_responses(1), KIND);
}
