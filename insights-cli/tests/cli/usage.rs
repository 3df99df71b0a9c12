//! Tests of `usage`: periods, time zones, prices and omissions.

use serde_json::json;

use crate::fixtures::read_transcript;
use crate::sandbox::Sandbox;
use crate::scan::{scan_sample, sum_column};
use crate::transcript_lines::{build_response, merge_json, to_jsonl};

#[test]
fn usage_and_scan_filter_by_request_timestamp() {
    let sandbox = Sandbox::new();
    let run_usage = |options: &str| {
        sandbox
            .run(&format!("usage --from FIXTURES/sample --json {options}"))
            .assert_exit_code(0)
            .parse_json()
    };
    let spend = scan_sample(&sandbox, "")["spend"]["costUsd"].as_f64().unwrap();
    for grouping in ["day", "week", "month", "block", "project", "model", "session"] {
        assert!(
            (sum_column(&run_usage(&format!("--since all --by {grouping}"))["rows"], "costUsd")
                - spend)
                .abs()
                < 1e-6,
            "{grouping}"
        );
    }
    // The first session runs from 09:00 to 09:39 UTC, so both boundaries are inside it.
    let early_usage = run_usage("--until 2026-12-28T09:10:00Z");
    assert_eq!(early_usage["totals"]["requests"], 8);
    assert_eq!(
        scan_sample(&sandbox, "--until 2026-12-28T09:10:00Z")["spend"]["costUsd"],
        early_usage["totals"]["costUsd"]
    );
    let day = &run_usage("--since all --timezone -09:10")["rows"][0];
    assert_eq!((&day["key"], &day["requests"]), (&json!("2026-12-27"), &json!(8)));
}

#[test]
fn unknown_model_is_listed_as_unpriced_until_it_has_an_alias() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "logs/a.jsonl",
        read_transcript("1").replace("claude-opus-5-6", "=house-model"),
    );
    let run_usage = |format: &str| {
        sandbox
            .run(&format!("usage --from logs --since all --by model --format {format}"))
            .assert_exit_code(0)
    };
    assert_eq!(
        run_usage("json").parse_json()["leftOut"]["unpriced"],
        json!([{"model": "=house-model", "tokens": 62_400}])
    );
    assert!(run_usage("json").parse_json()["totals"].get("costUsd").is_none());
    run_usage("csv").assert_stdout_contains("\n'=house-model,");
    sandbox.write_file("own/config.toml", "[aliases]\n'=house-model' = 'claude-opus-5-6'");
    // The cost that Claude Code reported for this session.
    let reported_cost = read_transcript("1")
        .rsplit("\"totalCostUSD\":")
        .next()
        .unwrap()
        .split(',')
        .next()
        .unwrap()
        .parse::<f64>();
    assert!(
        (run_usage("json").parse_json()["totals"]["costUsd"].as_f64().unwrap()
            - reported_cost.unwrap())
        .abs()
            < 1e-8
    );
}

#[test]
fn usage_and_scan_report_lower_bound_requests() {
    let truncated_response =
        merge_json(build_response("s", 1, 1), json!({"message": {"stop_reason": null}}));
    let sandbox = Sandbox::new();
    sandbox.write_file(
        ".claude/projects/p/s.jsonl",
        to_jsonl([truncated_response, build_response("s", 2, 50)]),
    );
    for command in ["usage", "scan"] {
        let report = sandbox.run(&format!("{command} --since all --json")).parse_json();
        assert_eq!(report["leftOut"]["lowerBoundRequests"], 1);
    }
}

#[test]
fn period_filters_and_day_grouping_use_the_same_time_zone() {
    let response =
        merge_json(build_response("s", 1, 10), json!({"timestamp": "2027-01-03T20:00:00Z"}));
    let mut sandbox = Sandbox::new();
    sandbox.write_file(".claude/projects/p/s.jsonl", to_jsonl([response]));
    sandbox.variables.push(("TZ", "JST-9".to_owned()));
    let list_days = |options| {
        let arguments = format!("usage --json --since 2027-01-04 --until 2027-01-04 {options}");
        sandbox.run(&arguments).parse_json()["rows"].take()
    };
    assert_eq!(list_days("")[0]["key"], "2027-01-04");
    assert_eq!(list_days("--timezone UTC"), json!([]));
}
