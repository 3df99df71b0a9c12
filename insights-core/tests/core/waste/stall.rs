//! Tests of the `stall` rule: calls that hang.

use insights_core::analysis::statistics;
use insights_core::base::time::{HOUR, MINUTE};
use insights_core::model::event::CallOutcome;
use serde_json::json;

use super::{assert_no_waste, measure_waste, select_rows};
use crate::session_builder::{PRICES, SessionBuilder, ToolCall};

const KIND: &str = "stall";

fn run_server(outcome: CallOutcome, minutes: i64) -> SessionBuilder {
    let call = ToolCall::run_command("serve").with_outcome(outcome).with_duration(minutes * MINUTE);
    SessionBuilder::new(10_000).add_calls(&[call])
}

#[test]
fn interrupted_call_is_charged_its_time_beyond_two_minutes() {
    assert_eq!(
        measure_waste(run_server(CallOutcome::Interrupted, 7), KIND),
        json!([{"count": 1, "ms": 5 * MINUTE, "toolName": "Bash", "program": "serve"}])
    );
}

#[test]
fn open_call_is_a_stall_from_two_minutes_until_the_session_is_idle() {
    let session = run_server(CallOutcome::Open, 0).build();
    let measure_after = |elapsed| {
        select_rows(
            &statistics::build_record(&session, &PRICES, session.last_activity_at + elapsed),
            KIND,
        )
    };
    assert_eq!(measure_after(2 * MINUTE), json!([]));
    assert_eq!(measure_after(10 * MINUTE + 59_000)[0]["ms"], 8 * MINUTE);
    assert_eq!(measure_after(HOUR), json!([]));
}

#[test]
fn completed_call_early_interruption_and_interrupted_poll_are_not_stalls() {
    assert_no_waste(run_server(CallOutcome::Ok, 30), KIND);
    assert_no_waste(run_server(CallOutcome::Interrupted, 2), KIND);
    let poll = ToolCall::poll_task().with_outcome(CallOutcome::Interrupted).with_duration(HOUR);
    assert_no_waste(SessionBuilder::new(10_000).add_calls(&[poll]), KIND);
}
