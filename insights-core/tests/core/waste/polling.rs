//! Tests of the `polling` rule: requests that only waited for other work.

use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::{SessionBuilder, ToolCall};

const KIND: &str = "polling";

#[test]
fn request_that_only_polls_is_charged_in_full() {
    let builder =
        SessionBuilder::new(10_000).add_responses(1).add_calls(&[ToolCall::poll_task(); 2]);
    // The requests are 10,000 × 1 + 100 × 12 + 100 × 50, and 10,100 × 1 + 120 × 12 + 100 × 50.
    assert_eq!(
        measure_waste(builder.add_responses(1), KIND),
        json!([{"count": 2, "tokens": 20_520, "costUsd": 0.03274, "ms": 2000}])
    );
}

#[test]
fn request_that_also_makes_another_call_is_not_waste() {
    let calls = [ToolCall::poll_task(), ToolCall::read_file("/shop/a.py", 90)];
    assert_no_waste(SessionBuilder::new(10_000).add_parallel_calls(&calls).add_responses(1), KIND);
}
