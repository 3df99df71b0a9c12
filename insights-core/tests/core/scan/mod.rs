//! Tests of the scan, which turns the waste rows of many sessions into findings.

mod advice;
mod grouping;
mod ranking;
mod summary;
mod thresholds;

use insights_core::analysis::scan::scan_records;
use insights_core::model::record::Record;
use serde_json::{Value, json};

const PRICE_DATE: &str = "2027-01-04";

/// Returns the object `target` with the top-level members of `patch` added or replaced.
fn extend_object(mut target: Value, patch: Value) -> Value {
    let Value::Object(members) = patch else { panic!("`patch` is not an object: {patch}") };
    target.as_object_mut().unwrap().extend(members);
    target
}

/// Creates a waste row of the main agent, with five occurrences that cost $1. `fields` overrides
/// those values.
fn create_row(kind: &str, fields: Value) -> Value {
    extend_object(
        json!({"kind": kind, "agentId": "root", "count": 5, "tokens": 1000, "costUsd": 1.0}),
        fields,
    )
}

/// Creates the record of a Claude Code session in `/shop` with the waste `rows`, which spent
/// 1,000,000 tokens and $10. `fields` overrides those values.
fn create_record(session_id: &str, rows: &[Value], fields: Value) -> Record {
    let mut record = extend_object(
        json!(Record::default()),
        json!({"sessionId": session_id, "engine": "cc", "project": "/shop", "waste": rows}),
    );
    let totals = json!({"prompt": 1_000_000, "cacheRead": 500_000, "costUsd": 10.0});
    record["totals"] = extend_object(record["totals"].take(), totals);
    serde_json::from_value(extend_object(record, fields)).unwrap()
}

/// Creates ten records that each load the skill `unused` and the MCP server `docs`, and have a
/// startup prompt of 20,000 tokens that cost $2.
fn create_records_with_extensions(skill_call_count: u64) -> Vec<Record> {
    let rows = [create_row("startup-overhead", json!({"sizeTokens": 20_000, "costUsd": 2.0}))];
    let loaded = json!([
        {"kind": "skill", "name": "unused", "bytes": 4500, "calls": skill_call_count},
        {"kind": "mcp", "name": "docs", "bytes": 9000, "calls": 0},
    ]);
    (0..10)
        .map(|index| create_record(&format!("s{index}"), &rows, json!({"loaded": loaded})))
        .collect()
}

/// Scans `records`, and returns each finding's claim and metrics as one JSON object.
pub fn list_findings(records: &[Record]) -> Vec<Value> {
    let findings = scan_records(records, PRICE_DATE).findings.into_iter();
    findings.map(|(claim, metrics)| extend_object(json!(claim), json!(metrics))).collect()
}

/// Scans `records`, and returns the value at the JSON pointer `pointer` in each finding.
fn select_from_findings(records: &[Record], pointer: &str) -> Value {
    list_findings(records).iter().map(|finding| json!(finding.pointer(pointer))).collect()
}

fn summarize_records(records: &[Record]) -> Value {
    json!(scan_records(records, PRICE_DATE).summary)
}
