//! Tests of the `churn-chain` rule: edits that failed.

use insights_core::model::event::CallOutcome;
use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::{SessionBuilder, ToolCall};

const KIND: &str = "churn-chain";

#[test]
fn failed_edit_is_charged_its_whole_request_and_its_error() {
    let call = ToolCall::edit_file("/shop/a.py").with_failure();
    let builder = SessionBuilder::new(10_000).add_responses(1).add_calls(&[call]).add_responses(1);
    // The request is 10,000 × 1 + 100 × 12 + 100 × 50, and the error is 50 × 12.
    assert_eq!(
        measure_waste(builder, KIND),
        json!([{"count": 1, "tokens": 10_250, "costUsd": 0.0168, "ms": 1000, "sizeTokens": 50, "toolName": "Edit", "filePath": "/shop/a.py"}])
    );
}

#[test]
fn request_with_a_successful_call_is_charged_only_the_error() {
    let calls =
        [ToolCall::edit_file("/shop/a.py").with_failure(), ToolCall::edit_file("/shop/b.py")];
    let rows = measure_waste(
        SessionBuilder::new(10_000).add_parallel_calls(&calls).add_responses(1),
        KIND,
    );
    assert_eq!(json!([rows[0]["tokens"], rows[0]["costUsd"]]), json!([50, 0.0006]));
}

#[test]
fn successful_denied_and_interrupted_edits_are_not_waste() {
    let calls = [CallOutcome::Ok, CallOutcome::Denied, CallOutcome::Interrupted]
        .map(|outcome| ToolCall::edit_file("/shop/a.py").with_outcome(outcome));
    assert_no_waste(SessionBuilder::new(10_000).add_calls(&calls).add_responses(1), KIND);
}
