//! Tests of the thresholds at which waste becomes a finding.

use insights_core::base::time::MINUTE;
use insights_core::model::session::Session;
use serde_json::{Value, json};

use super::{create_record, create_records_with_extensions, create_row, list_findings};
use crate::session_builder::{SessionBuilder, ToolCall, build_record};

fn has_finding(kind: &str, row_fields: Value) -> bool {
    !list_findings(&[create_record("s", &[create_row(kind, row_fields)], json!({}))]).is_empty()
}

#[test]
fn cost_must_reach_5_usd_or_both_10_cents_and_half_a_percent_of_the_spend() {
    for (waste_usd, spend_usd, expected_count) in [
        (0.09, 1.0, 0),
        (0.10, 1.0, 1),
        (0.49, 100.0, 0),
        (0.50, 100.0, 1),
        (4.99, 10_000.0, 0),
        (5.00, 10_000.0, 1),
    ] {
        let mut record =
            create_record("s", &[create_row("polling", json!({"costUsd": waste_usd}))], json!({}));
        record.totals.cost_usd = Some(spend_usd);
        assert_eq!(list_findings(&[record]).len(), expected_count, "{waste_usd} of {spend_usd}");
    }
}

#[test]
fn unpriced_tokens_must_reach_both_50_000_and_half_a_percent_of_the_spend() {
    for (waste_tokens, spend_tokens, expected_count) in
        [(49_999, 1_000_000, 0), (50_000, 1_000_000, 1), (50_000, 10_000_001, 0)]
    {
        let row = create_row("polling", json!({"costUsd": null, "tokens": waste_tokens}));
        let mut record = create_record("s", &[row], json!({}));
        record.totals.prompt = spend_tokens;
        assert_eq!(
            list_findings(&[record]).len(),
            expected_count,
            "{waste_tokens} of {spend_tokens}"
        );
    }
}

#[test]
fn lost_time_must_reach_5_minutes_and_polling_time_is_not_lost() {
    let with_duration = |ms| json!({"costUsd": null, "tokens": null, "ms": ms});
    assert!(!has_finding("stall", with_duration(5 * MINUTE - 1)));
    assert!(has_finding("stall", with_duration(5 * MINUTE)));
    assert!(!has_finding("polling", with_duration(60 * MINUTE)));
}

#[test]
fn each_kind_has_a_minimum_count() {
    for (kind, cause, min_count) in [
        ("polling", None, 5),
        ("churn-chain", None, 3),
        ("re-read-loop", None, 2),
        ("compaction", None, 2),
        ("failing-command", Some("retried"), 2),
    ] {
        let results = [min_count - 1, min_count]
            .map(|count| has_finding(kind, json!({"count": count, "cause": cause})));
        assert_eq!(results, [false, true], "{kind}");
    }
    assert!(has_finding("silent-subagent", json!({"count": 1})));
}

#[test]
fn counts_add_up_across_sessions_except_for_polling_and_compaction() {
    for (kind, expected_count) in
        [("churn-chain", 1), ("re-read-loop", 1), ("polling", 0), ("compaction", 0)]
    {
        let rows = [create_row(kind, json!({"count": 1}))];
        let records = ["a", "b", "c", "d", "e"].map(|id| create_record(id, &rows, json!({})));
        assert_eq!(list_findings(&records).len(), expected_count, "{kind}");
    }
}

#[test]
fn command_that_never_succeeds_must_fail_in_three_sessions() {
    let is_reported = |commands: &[&'static str]| {
        let build_session_record = |(index, command): (usize, &&'static str)| {
            let calls = [
                ToolCall::read_file("/shop/a.py", 9000),
                ToolCall::run_command(command).with_failure(),
            ];
            let session = SessionBuilder::new(10_000).add_calls(&calls).build();
            build_record(&Session { id: index.to_string(), ..session })
        };
        let records: Vec<_> = commands.iter().enumerate().map(build_session_record).collect();
        list_findings(&records)
            .iter()
            .any(|finding| finding["action"].as_str().unwrap().contains("`python`"))
    };
    assert!(!is_reported(&["python x.py"; 2]));
    assert!(is_reported(&["python x.py"; 3]));
    assert!(!is_reported(&["python x.py", "python x.py", "python y.py"]));
}

#[test]
fn startup_overhead_needs_a_median_of_35_000_tokens_or_extensions_unused_in_ten_sessions() {
    assert!(!has_finding("startup-overhead", json!({"sizeTokens": 34_999})));
    assert!(has_finding("startup-overhead", json!({"sizeTokens": 35_000})));
    let records = create_records_with_extensions(0);
    assert_eq!([list_findings(&records[..9]).len(), list_findings(&records).len()], [0, 1]);
}

#[test]
fn deep_context_needs_150_000_tokens_and_a_significant_saving() {
    for (size_tokens, saving_usd, expected_count) in
        [(149_999, 1.0, 0), (150_000, 1.0, 1), (150_000, 0.09, 0)]
    {
        let rows = [create_row("deep-context", json!({"sizeTokens": size_tokens}))];
        let replays = json!([{"change": "compact-at", "value": 100_000, "savingUsd": saving_usd}]);
        let record = create_record("s", &rows, json!({"replays": replays}));
        assert_eq!(
            list_findings(&[record]).len(),
            expected_count,
            "{size_tokens} tokens, ${saving_usd}"
        );
    }
}
