//! Tests of a scan's spend, breakdown, checks and omissions.

use insights_core::model::record::Record;
use serde_json::{Value, json};

use super::{PRICE_DATE, create_record, create_row, list_findings, summarize_records};
use crate::session_builder::{SessionBuilder, ToolCall, build_record};

fn list_checks(records: &[Record]) -> Vec<Value> {
    serde_json::from_value(summarize_records(records)["checks"].take()).unwrap()
}

#[test]
fn breakdown_includes_waste_below_the_thresholds_and_sums_to_the_spend() {
    let rows =
        [create_row("re-read-loop", json!({"costUsd": 0.01})), create_row("polling", json!({}))];
    let summary = summarize_records(&[create_record("s", &rows, json!({}))]);
    assert_eq!(
        summary["spend"],
        json!({"tokens": 1_000_000, "costUsd": 10.0, "priceDate": PRICE_DATE})
    );
    assert_eq!(
        summary["breakdown"],
        json!([
            {"kind": "polling", "tokens": 1000, "costUsd": 1.0},
            {"kind": "re-read-loop", "tokens": 1000, "costUsd": 0.01},
            {"kind": "other", "tokens": 998_000, "costUsd": 8.99},
        ])
    );
}

#[test]
fn session_without_waste_has_no_finding_and_every_check_is_clean() {
    let calls = [
        ToolCall::read_file("/shop/a.py", 2500),
        ToolCall::edit_file("/shop/a.py"),
        ToolCall::run_command("pytest"),
    ];
    let builder = SessionBuilder::new(20_000).add_calls(&calls.repeat(9)).add_responses(1);
    let records = [build_record(&builder.build())];
    assert_eq!(json!(list_findings(&records)), json!([]));
    let states: Vec<_> = list_checks(&records).iter().map(|check| check["state"].clone()).collect();
    assert_eq!(states, ["clean"; 11]);
}

#[test]
fn check_is_not_assessed_without_its_required_data() {
    let mut record =
        create_record("s", &[create_row("polling", json!({}))], json!({"engine": "kiro"}));
    record.totals.prompt = 0;
    let checks = list_checks(&[record]);
    let find_check = |kind| checks.iter().find(|check| check["kind"] == kind).unwrap();
    for (kind, expected_state) in [
        ("polling", "finding"),
        ("re-read-loop", "clean"),
        ("deep-context", "not-assessed"),
        ("compaction", "not-assessed"),
    ] {
        assert_eq!(find_check(kind)["state"], expected_state, "{kind}");
    }
    assert!(find_check("deep-context")["reason"].as_str().unwrap().contains("no tokens"));

    for records in [&[][..], &[create_record("agent-deck", &[], json!({"waste": null}))]] {
        let checks = list_checks(records);
        assert!(
            checks
                .iter()
                .all(|check| check["state"] == "not-assessed" && check["reason"].is_string())
        );
    }
}

#[test]
fn omissions_sum_unpriced_tokens_and_lower_bound_requests() {
    let mut record = create_record("s", &[], json!({"unpriced": [{"model": "m", "tokens": 70}]}));
    record.totals.lower_bound_requests = Some(1);
    let omissions = &summarize_records(&[record.clone(), record])["leftOut"];
    assert_eq!(omissions["unpriced"], json!([{"model": "m", "tokens": 140}]));
    assert_eq!(omissions["lowerBoundRequests"], 2);
}
