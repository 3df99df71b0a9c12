//! Tests of the order, the number and the confidence of findings.

use serde_json::json;

use super::{
    create_record, create_records_with_extensions, create_row, list_findings, select_from_findings,
};

#[test]
fn findings_are_ordered_by_cost_then_tokens_then_time() {
    let rows = [
        create_row("stall", json!({"costUsd": null, "tokens": null, "ms": 600_000})),
        create_row("compaction", json!({"costUsd": null, "tokens": 900_000})),
        create_row("re-read-loop", json!({"costUsd": 0.5})),
        create_row("polling", json!({"costUsd": 2.0})),
    ];
    assert_eq!(
        select_from_findings(&[create_record("s", &rows, json!({}))], "/kind"),
        json!(["polling", "re-read-loop", "compaction", "stall"])
    );
}

#[test]
fn startup_overhead_is_ranked_by_its_saving() {
    // The startup prompts cost $20, of which $1 can be saved.
    let mut records = create_records_with_extensions(0);
    let rows = [
        create_row("polling", json!({"costUsd": 1.5})),
        create_row("re-read-loop", json!({"costUsd": 0.9})),
    ];
    records.push(create_record("other", &rows, json!({})));
    assert_eq!(
        select_from_findings(&records, "/kind"),
        json!(["polling", "startup-overhead", "re-read-loop"])
    );
}

#[test]
fn only_the_64_costliest_findings_are_returned() {
    let create_tool_row = |usd: u32| {
        create_row("context-churn", json!({"toolName": format!("tool{usd}"), "costUsd": usd}))
    };
    let rows: Vec<_> = (1..=70).map(create_tool_row).collect();
    let findings = list_findings(&[create_record("s", &rows, json!({}))]);
    assert_eq!(findings.len(), 64);
    assert_eq!(findings[63]["key"]["subject"], "tool7");
}

#[test]
fn confidence_depends_on_sessions_occurrences_and_cause() {
    for (cause, session_count, occurrence_count, expected) in [
        ("idle", 1, 2, "low"),
        ("idle", 1, 3, "medium"),
        ("idle", 2, 1, "medium"),
        ("idle", 3, 1, "high"),
        ("prefix-change", 3, 9, "low"),
    ] {
        let rows = [create_row("cache-miss", json!({"cause": cause, "count": occurrence_count}))];
        let records: Vec<_> = (0..session_count)
            .map(|index: u32| create_record(&index.to_string(), &rows, json!({})))
            .collect();
        assert_eq!(
            list_findings(&records)[0]["confidence"],
            expected,
            "{session_count} × {rows:?}"
        );
    }
}
