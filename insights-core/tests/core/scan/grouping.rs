//! Tests of the grouping of waste rows into findings.

use serde_json::json;

use super::{create_record, create_row, list_findings, select_from_findings};

#[test]
fn rows_with_one_key_are_summed_across_sessions() {
    let create_polling_record = |id, usd: f64| {
        create_record(id, &[create_row("polling", json!({"costUsd": usd}))], json!({}))
    };
    let records = [
        create_polling_record("a", 1.0),
        create_polling_record("b", 2.5),
        create_record("without-waste", &[], json!({})),
        create_record("other-engine", &[], json!({"engine": "codex"})),
        create_record("investigation", &[], json!({"investigation": true})),
        create_record("agent-deck", &[], json!({"waste": null})),
    ];
    let [finding] = &list_findings(&records)[..] else { panic!("expected one finding") };
    assert_eq!(finding["waste"], json!({"tokens": 2000, "costUsd": 3.5}));
    assert_eq!([&finding["sessions"], &finding["ofSessions"]], [2, 3]);
    assert_eq!(
        finding["id"],
        list_findings(&records[..1])[0]["id"],
        "the id depends only on the key"
    );
}

#[test]
fn engines_and_causes_are_separate_findings() {
    let create_miss =
        |cause, usd: f64| create_row("cache-miss", json!({"cause": cause, "costUsd": usd}));
    let records = [
        create_record(
            "a",
            &[create_miss("idle", 3.0), create_miss("model-switch", 2.0)],
            json!({}),
        ),
        create_record("b", &[create_miss("idle", 1.0)], json!({"engine": "codex"})),
    ];
    assert_eq!(
        select_from_findings(&records, "/key"),
        json!([
            {"kind": "cache-miss", "cause": "idle", "engine": "cc"},
            {"kind": "cache-miss", "cause": "model-switch", "engine": "cc"},
            {"kind": "cache-miss", "cause": "idle", "engine": "codex"},
        ])
    );
}

#[test]
fn projects_are_separate_findings_only_for_project_specific_kinds() {
    let (by_project, global) = (json!(["/shop", "/site"]), json!([null]));
    for (kind, fields, expected_projects) in [
        ("re-read-loop", json!({}), &by_project),
        ("churn-chain", json!({}), &by_project),
        ("failing-command", json!({"cause": "retried"}), &by_project),
        ("context-churn", json!({"filePath": "/shop/a.py"}), &by_project),
        ("context-churn", json!({"program": "make"}), &global),
        ("polling", json!({}), &global),
    ] {
        let rows = [create_row(kind, fields)];
        let records = ["/shop", "/site"]
            .map(|project| create_record(project, &rows, json!({"project": project})));
        assert_eq!(&select_from_findings(&records, "/key/project"), expected_projects, "{rows:?}");
    }
}

#[test]
fn subject_is_the_program_the_result_source_or_subagents() {
    for (kind, fields, expected_subject) in [
        ("failing-command", json!({"cause": "retried", "program": "make"}), json!("make")),
        ("context-churn", json!({"toolName": "Bash", "program": "make"}), json!("commands")),
        ("context-churn", json!({"toolName": "Read", "filePath": "/shop/a.py"}), json!("files")),
        ("context-churn", json!({"toolName": "WebFetch"}), json!("WebFetch")),
        ("startup-overhead", json!({"agentId": "a", "sizeTokens": 40_000}), json!("subagents")),
        ("cache-miss", json!({"agentId": "a", "cause": "idle"}), json!("subagents")),
        ("cache-miss", json!({"agentId": "a", "cause": "model-switch"}), json!(null)),
    ] {
        let record = create_record("s", &[create_row(kind, fields)], json!({}));
        assert_eq!(
            select_from_findings(&[record], "/key/subject"),
            json!([expected_subject]),
            "{kind}"
        );
    }
}
