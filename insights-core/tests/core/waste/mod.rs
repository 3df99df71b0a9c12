//! Tests of the waste rules in `docs/waste.md`: one module for each kind, and `allocation` for
//! their sum.
//!
//! Comments derive each expected cost in microdollars, from the prices in `session_builder`.

mod allocation;
mod cache_miss;
mod churn_chain;
mod compaction;
mod context_churn;
mod deep_context;
mod failing_command;
mod polling;
mod re_read_loop;
mod silent_subagent;
mod stall;
mod startup_overhead;

use insights_core::model::record::Record;
use serde_json::{Value, json};

use crate::session_builder::{SessionBuilder, build_record};

/// Returns the JSON array of the waste rows of `kind`. Omits `kind`, `commandHash`, and the
/// `agentId` of the main agent.
fn select_rows(record: &Record, kind: &str) -> Value {
    let rows = record.waste.iter().flatten().map(|row| json!(row));
    let remove_common_keys = |mut row: Value| {
        let is_common = |key: &str, value: &Value| {
            matches!(key, "kind" | "commandHash") || key == "agentId" && value == "root"
        };
        row.as_object_mut().unwrap().retain(|key, value| !is_common(key, value));
        row
    };
    rows.filter(|row| row["kind"] == kind).map(remove_common_keys).collect()
}

/// Returns the rows of `kind` for the session of `builder`. See [`select_rows`].
fn measure_waste(builder: SessionBuilder, kind: &str) -> Value {
    select_rows(&build_record(&builder.build()), kind)
}

#[track_caller]
fn assert_no_waste(builder: SessionBuilder, kind: &str) {
    assert_eq!(measure_waste(builder, kind), json!([]));
}
