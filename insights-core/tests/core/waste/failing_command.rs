//! Tests of the `failing-command` rule: commands that were retried unchanged or never succeeded.

use insights_core::model::event::CallOutcome;
use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::{SessionBuilder, ToolCall};

const KIND: &str = "failing-command";

#[test]
fn retry_is_charged_in_full_and_the_first_failure_its_remainder() {
    let builder = SessionBuilder::new(10_000)
        .add_calls(&[ToolCall::run_command("make all").with_failure(); 2]);
    // The first request's prompt is startup overhead, which leaves 100 × 50. The retry is
    // 10,000 × 1 + 300 × 12 + 100 × 50, and its error is 200 × 12.
    assert_eq!(
        measure_waste(builder.add_responses(1), KIND),
        json!([
            {"cause": "never-worked", "count": 1, "tokens": 100, "costUsd": 0.005, "ms": 1000, "program": "make"},
            {"cause": "retried", "count": 1, "tokens": 10_600, "costUsd": 0.021, "ms": 1000, "sizeTokens": 200, "program": "make"},
        ])
    );
}

#[test]
fn edit_and_test_cycle_is_not_waste() {
    let (test, edit) = (ToolCall::run_command("pytest"), ToolCall::edit_file("/shop/a.py"));
    let builder =
        SessionBuilder::new(10_000).add_calls(&[test.with_failure(), edit, test.with_failure()]);
    assert_no_waste(builder.clone(), KIND);
    assert_no_waste(builder.add_calls(&[edit, test]), KIND);
}

#[test]
fn predicate_exit_code_denial_and_interruption_are_not_failures() {
    for call in [
        ToolCall::run_command("grep x y").with_failure(),
        ToolCall::run_command("make").with_outcome(CallOutcome::Denied),
        ToolCall::run_command("make").with_outcome(CallOutcome::Interrupted),
    ] {
        assert_no_waste(SessionBuilder::new(10_000).add_calls(&[call; 2]), KIND);
    }
}
