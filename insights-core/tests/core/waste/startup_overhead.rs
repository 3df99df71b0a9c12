//! Tests of the `startup-overhead` rule: the first prompt, which every request repeats.

use insights_core::base::time::HOUR;
use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::SessionBuilder;

const KIND: &str = "startup-overhead";

#[test]
fn first_prompt_is_charged_in_every_request() {
    // The prompt is written once and read twice: 10,000 × 12 + 2 × 10,000 × 1.
    assert_eq!(
        measure_waste(SessionBuilder::new(10_000).add_responses(3), KIND),
        json!([{"count": 1, "tokens": 30_000, "costUsd": 0.14, "sizeTokens": 10_000}])
    );
    let builder = SessionBuilder::new(10_000).with_cache_lifetime(HOUR).add_responses(3);
    assert_eq!(measure_waste(builder, KIND)[0]["costUsd"], 0.22);
}

#[test]
fn fork_is_charged_the_inherited_first_prompt_in_its_own_requests() {
    let builder = SessionBuilder::new(10_000).add_responses(3).mark_inherited().add_responses(1);
    assert_eq!(
        measure_waste(builder, KIND),
        json!([{"count": 1, "tokens": 10_000, "costUsd": 0.01, "sizeTokens": 10_000}])
    );
}

#[test]
fn first_prompt_that_continues_an_earlier_history_is_not_waste() {
    assert_no_waste(SessionBuilder::new(50_000).mark_inherited().add_responses(3), KIND);
    assert_no_waste(SessionBuilder::new(50_000).add_compaction(20_000).add_responses(3), KIND);
}
