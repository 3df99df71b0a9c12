//! Tests of the `re-read-loop` rule: a result that was already in the context.

use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::{SessionBuilder, ToolCall};

const KIND: &str = "re-read-loop";

fn read_file() -> ToolCall {
    ToolCall::read_file("/shop/a.py", 3000)
}

#[test]
fn repeated_read_is_charged_in_every_later_request() {
    let builder = SessionBuilder::new(10_000).add_calls(&[read_file(); 2]).add_responses(2);
    // The second result is written once and read once: 3,000 × 12 + 3,000 × 1.
    assert_eq!(
        measure_waste(builder, KIND),
        json!([{"count": 1, "tokens": 6000, "costUsd": 0.039, "ms": 1000, "sizeTokens": 3000, "toolName": "Read", "filePath": "/shop/a.py"}])
    );
}

#[test]
fn compaction_ends_the_charge() {
    let builder = SessionBuilder::new(10_000).add_calls(&[read_file(); 2]).add_responses(1);
    let rows = measure_waste(builder.add_compaction(20_000).add_responses(5), KIND);
    assert_eq!(json!([rows[0]["tokens"], rows[0]["costUsd"]]), json!([3000, 0.036]));
}

#[test]
fn access_to_another_file_does_not_invalidate_a_read() {
    for call in [ToolCall::edit_file("/shop/b.py"), ToolCall::read_file("/shop/b.py", 90)] {
        let builder = SessionBuilder::new(10_000).add_calls(&[read_file(), call, read_file()]);
        assert_eq!(measure_waste(builder.add_responses(1), KIND)[0]["tokens"], 3000, "{call:?}");
    }
}

#[test]
fn read_after_a_possible_change_is_not_waste() {
    let builder = SessionBuilder::new(10_000).add_calls(&[read_file()]);
    for builder in [
        builder.clone().add_calls(&[ToolCall::edit_file("/shop/a.py")]),
        builder.clone().add_calls(&[ToolCall::run_command("fmt")]),
        builder.clone().add_calls(&[ToolCall::call_mcp_tool()]),
        builder.add_compaction(12_000),
    ] {
        assert_no_waste(builder.add_calls(&[read_file()]).add_responses(1), KIND);
    }
}

#[test]
fn repeated_command_is_waste_only_if_its_result_size_is_within_16_bytes() {
    let call = ToolCall::run_command("git status");
    let run_twice = |result_tokens| {
        SessionBuilder::new(10_000)
            .add_calls(&[call, call.with_result_tokens(result_tokens)])
            .add_responses(1)
    };
    assert_eq!(measure_waste(run_twice(204), KIND)[0]["tokens"], 204);
    assert_no_waste(run_twice(205), KIND);
}
