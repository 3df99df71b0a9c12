//! Tests of the `context-churn` rule: oversized tool results.

use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::{SessionBuilder, ToolCall};

const KIND: &str = "context-churn";

#[test]
fn result_of_10_000_tokens_is_charged_in_every_later_request() {
    let builder =
        SessionBuilder::new(10_000).add_calls(&[ToolCall::read_file("/shop/a.py", 10_000)]);
    // The result is written once and read once: 10,000 × 12 + 10,000 × 1.
    let expected = json!([{"count": 1, "tokens": 20_000, "costUsd": 0.13, "sizeTokens": 10_000, "toolName": "Read", "filePath": "/shop/a.py"}]);
    let builder = builder.add_responses(2);
    assert_eq!(measure_waste(builder.clone(), KIND), expected);
    assert_eq!(measure_waste(builder.add_compaction(25_000).add_responses(5), KIND), expected);
}

#[test]
fn parallel_results_share_the_prompt_growth_by_their_bytes() {
    let calls = [
        ToolCall::read_file("/shop/a.py", 5000),
        ToolCall::run_command("make").with_result_tokens(30_000),
    ];
    assert_eq!(
        measure_waste(
            SessionBuilder::new(10_000).add_parallel_calls(&calls).add_responses(1),
            KIND
        ),
        json!([{"count": 1, "tokens": 30_000, "costUsd": 0.36, "sizeTokens": 30_000, "toolName": "Bash", "program": "make"}])
    );
}

#[test]
fn result_followed_by_a_user_message_is_capped_by_its_bytes() {
    let builder =
        SessionBuilder::new(10_000).add_calls(&[ToolCall::read_file("/shop/a.py", 12_000)]);
    // The result has 48,000 bytes, and the cap is one token for every 2.5 bytes.
    assert_eq!(
        measure_waste(builder.add_prompt(50_000).add_responses(1), KIND)[0]["sizeTokens"],
        19_200
    );
}

#[test]
fn smaller_result_and_edit_result_are_not_waste() {
    let calls = [
        ToolCall::read_file("/shop/a.py", 9999),
        ToolCall::edit_file("/shop/a.py").with_result_tokens(20_000),
    ];
    assert_no_waste(SessionBuilder::new(10_000).add_calls(&calls).add_responses(1), KIND);
}
