//! Tests of the advice and the fix of each finding.

use serde_json::{Value, json};

use super::{create_record, create_records_with_extensions, create_row, list_findings};

fn create_finding(kind: &str, row_fields: Value, record_fields: Value) -> Value {
    list_findings(&[create_record("s", &[create_row(kind, row_fields)], record_fields)]).remove(0)
}

fn create_setting_fix(key: &str, value: impl Into<Value>) -> Value {
    json!({"type": "setting", "values": [{"path": [key], "value": value.into()}]})
}

#[track_caller]
fn assert_contains(text: &Value, expected: &str) {
    assert!(text.as_str().unwrap().contains(expected), "{text} does not contain `{expected}`");
}

#[test]
fn agent_behavior_is_fixed_by_an_instruction() {
    for (kind, fields, expected_rule) in [
        ("re-read-loop", json!({}), "read-once"),
        ("churn-chain", json!({}), "edit-from-fresh-text"),
        ("polling", json!({}), "wait-once"),
        ("silent-subagent", json!({}), "delegate-real-work"),
        ("stall", json!({}), "bound-commands"),
        ("failing-command", json!({"cause": "retried"}), "diagnose-before-retry"),
        ("context-churn", json!({"filePath": "/shop/a.py"}), "read-narrowly"),
        ("context-churn", json!({"toolName": "WebFetch"}), "read-narrowly"),
    ] {
        assert_eq!(
            create_finding(kind, fields, json!({}))["fix"],
            json!({"type": "rule", "rule": expected_rule})
        );
    }
}

#[test]
fn user_workflow_has_a_manual_fix_for_each_cause() {
    for (kind, fields, expected_action) in [
        ("compaction", json!({}), "Split long work"),
        ("startup-overhead", json!({"sizeTokens": 40_000}), "`/context`"),
        ("cache-miss", json!({"cause": "idle"}), "`/compact`"),
        ("cache-miss", json!({"cause": "model-switch"}), "Choose the model"),
        ("cache-miss", json!({"cause": "model_changed"}), "Choose the model"),
        ("cache-miss", json!({"cause": "tools_changed"}), "set of tools"),
        ("cache-miss", json!({"cause": "system_changed"}), "system prompt"),
        ("cache-miss", json!({"cause": "prefix-change"}), "Update Claude Code"),
        ("cache-miss", json!({"cause": "some_future_reason"}), "Update Claude Code"),
    ] {
        let finding = create_finding(kind, fields, json!({}));
        assert_eq!(finding["fix"], json!({"type": "habit"}));
        assert_contains(&finding["action"], expected_action);
    }
}

#[test]
fn oversized_command_output_is_fixed_by_the_engines_limit_if_it_has_one() {
    for (engine, expected_fix) in [
        ("cc", create_setting_fix("bashOutputMaxChars", 15_000)),
        ("codex", create_setting_fix("tool_output_token_limit", 5000)),
        ("kiro", json!({"type": "rule", "rule": "read-narrowly"})),
    ] {
        let finding =
            create_finding("context-churn", json!({"program": "make"}), json!({"engine": engine}));
        assert_eq!(finding["fix"], expected_fix);
    }
}

#[test]
fn cache_lifetime_is_advised_per_agent_role_if_its_saving_is_significant() {
    for (agent_id, setting, saving_usd, expected_fix) in [
        ("root", "cache-lifetime", 0.5, create_setting_fix("promptCacheTtl", "1h")),
        ("a", "subagent-cache-lifetime", 0.5, create_setting_fix("subagentPromptCacheTtl", "1h")),
        ("a", "cache-lifetime", 0.5, json!({"type": "habit"})),
        ("root", "cache-lifetime", 0.09, json!({"type": "habit"})),
    ] {
        let replays = json!([{"change": setting, "value": 60, "savingUsd": saving_usd}]);
        let row_fields = json!({"cause": "idle", "agentId": agent_id});
        assert_eq!(
            create_finding("cache-miss", row_fields, json!({"replays": replays}))["fix"],
            expected_fix
        );
    }
}

#[test]
fn highest_compaction_limit_with_80_percent_of_the_best_saving_is_advised() {
    let replays = [(100_000, 5.0), (150_000, 4.0), (200_000, 3.9)]
        .map(|(limit, usd)| json!({"change": "compact-at", "value": limit, "savingUsd": usd}));
    // Claude Code compacts 33,000 tokens before its setting.
    for (engine, expected_fix) in [
        ("cc", create_setting_fix("autoCompactWindow", 183_000)),
        ("codex", create_setting_fix("model_auto_compact_token_limit", 150_000)),
    ] {
        let record_fields = json!({"engine": engine, "replays": replays});
        let finding = create_finding("deep-context", json!({"sizeTokens": 250_000}), record_fields);
        assert_eq!(json!([finding["fix"], finding["savingUsd"]]), json!([expected_fix, 4.0]));
        assert_contains(&finding["action"], "150,000 tokens");
    }
}

#[test]
fn unused_skills_are_advised_before_unused_mcp_servers() {
    // The skill is 1,000 and the server 2,000 of the 20,000 startup tokens, which cost $20 in all.
    let finding = &list_findings(&create_records_with_extensions(0))[0];
    assert_eq!(
        finding["fix"]["values"],
        json!([{"path": ["skillOverrides", "unused"], "value": "name-only"}])
    );
    assert_eq!(finding["savingUsd"], 1.0);

    let finding = &list_findings(&create_records_with_extensions(1))[0];
    assert_eq!(json!([finding["fix"]["type"], finding["savingUsd"]]), json!(["habit", 2.0]));
    assert_contains(&finding["action"], "`/mcp`");
}

#[test]
fn text_quotes_only_unambiguous_paths_and_program_names() {
    let get_cause =
        |path| create_finding("re-read-loop", json!({"filePath": path}), json!({}))["cause"].take();
    assert_contains(&get_cause("/shop/a.py"), "/shop/a.py");
    assert!(!get_cause("/compact").to_string().contains("/compact"));

    let get_action = |program| {
        create_finding(
            "failing-command",
            json!({"cause": "retried", "program": program}),
            json!({}),
        )["action"]
            .take()
    };
    assert_contains(&get_action("make"), "a failed `make` command");
    assert_contains(&get_action("7z"), "a failed command");
}
