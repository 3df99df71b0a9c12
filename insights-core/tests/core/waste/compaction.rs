//! Tests of the `compaction` rule: requests that summarized the context.

use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::SessionBuilder;

const KIND: &str = "compaction";

#[test]
fn compaction_is_charged_its_request_and_its_duration() {
    let builder =
        SessionBuilder::new(50_000).add_responses(1).add_compaction(8000).add_responses(1);
    // 50,000 × 1 + 100 × 12 + 100 × 50.
    assert_eq!(
        measure_waste(builder, KIND),
        json!([{"count": 1, "tokens": 50_200, "costUsd": 0.0562, "ms": 30_000, "sizeTokens": 50_100}])
    );
}

#[test]
fn session_without_its_own_compaction_has_no_waste() {
    let builder = SessionBuilder::new(50_000).add_responses(2);
    assert_no_waste(builder.clone(), KIND);
    assert_no_waste(builder.add_compaction(8000).mark_inherited().add_responses(1), KIND);
}
