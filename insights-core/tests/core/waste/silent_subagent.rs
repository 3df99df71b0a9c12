//! Tests of the `silent-subagent` rule: subagents that made no tool call.

use serde_json::json;

use super::{assert_no_waste, measure_waste, select_rows};
use crate::session_builder::{SessionBuilder, ToolCall, build_record};

const KIND: &str = "silent-subagent";

fn spawn_subagent(subagent: SessionBuilder) -> SessionBuilder {
    SessionBuilder::new(10_000).add_responses(1).add_subagent(subagent)
}

#[test]
fn subagent_without_calls_is_charged_all_its_requests() {
    // The requests are 5,000 × 12 + 100 × 50, and 5,000 × 1 + 100 × 12 + 100 × 50.
    assert_eq!(
        measure_waste(spawn_subagent(SessionBuilder::new(5000).add_responses(2)), KIND),
        json!([{"agentId": "agent-0", "count": 1, "tokens": 10_300, "costUsd": 0.0762, "ms": 10_000}])
    );
}

#[test]
fn subagent_with_a_call_is_not_waste() {
    let subagent = SessionBuilder::new(5000).add_calls(&[ToolCall::read_file("/shop/a.py", 90)]);
    assert_no_waste(spawn_subagent(subagent.add_responses(1)), KIND);
}

#[test]
fn subagent_without_a_spawning_call_is_not_waste() {
    let mut session = spawn_subagent(SessionBuilder::new(5000).add_responses(1)).build();
    session.agents[1].result_received = None;
    assert_eq!(select_rows(&build_record(&session), KIND), json!([]));
}
