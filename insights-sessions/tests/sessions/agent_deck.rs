//! Tests of the reader for Agent Deck's statistics records.

use insights_sessions::{Root, RootKind, load_records};
use serde_json::{Value, json};

use crate::home::{Home, assert_warning_contains};

fn format_record(
    session_id: &str,
    schema_version: u32,
    derived_at: u64,
    prompt_tokens: u64,
) -> String {
    json!({
        "statsSchemaVersion": schema_version, "sessionId": session_id, "engine": "cc", "projectSlug": "-p", "startedAt": 1,
        "coverage": "full", "agents": [], "files": [], "tools": [], "loops": [], "churn": [], "skills": [{"name": "review", "seq": 0}],
        "contextChurn": [{"agentId": "root", "ordinal": 1, "delta": 5000, "gapBeforeMs": null}],
        "compactions": [], "stalls": [], "timing": {}, "params": {"loopMin": 3}, "unavailable": [],
        "totals": {"prompt": prompt_tokens, "output": 0, "compactions": 0, "subagents": 0, "silentSubagents": 0, "stalls": 0},
        "derivedAt": derived_at,
    })
    .to_string()
}

/// Writes `lines` to Agent Deck's default directory, and returns the JSON form of its records.
/// Asserts that the lines at `invalid_line_numbers` produce warnings.
#[track_caller]
fn load_store(lines: &[String], invalid_line_numbers: &[u32]) -> Vec<Value> {
    let home = Home::new();
    let roots = Root::list_defaults(&home.path(""), &|_| None);
    let store_dir = roots.into_iter().find(|root| root.kind == RootKind::AgentDeck).unwrap().path;
    assert!(store_dir.ends_with("Code/User/globalStorage/nvitlam.agent-deck/stats"));
    home.write_file(store_dir.join("stats-1970-W01.jsonl").to_str().unwrap(), lines.join("\n"));

    let result = load_records(&[store_dir], None);
    assert_eq!(result.warnings.len(), invalid_line_numbers.len(), "{:#?}", result.warnings);
    for line_number in invalid_line_numbers {
        assert_warning_contains(&result, &format!(".jsonl:{line_number}: "));
    }
    assert_eq!(home.load().records, result.records, "the default roots include the store");
    result.records.iter().map(|record| json!(record)).collect()
}

#[test]
fn record_with_the_latest_derivation_time_supersedes_the_others() {
    let records = load_store(&[format_record("a", 3, 20, 2), format_record("a", 3, 10, 1)], &[]);
    let [record] = &records[..] else { panic!("expected one record") };
    assert_eq!(record["totals"]["prompt"], 2);
    assert_eq!(record["contextChurn"][0].get("gapBeforeMs"), Some(&Value::Null));
}

#[test]
fn version_1_record_is_upgraded_and_lists_its_absent_facts() {
    assert_eq!(
        load_store(&[format_record("a", 1, 30, 3)], &[])[0]["unavailable"],
        json!(["F14:absent", "F15:absent", "agentType:absent", "skills:absent"])
    );
}

#[test]
fn truncated_record_free_text_and_newer_schema_are_skipped_with_warnings() {
    let lines = [
        format_record("a", 1, 30, 3),
        format_record("a", 3, 99, 4)[..50].into(),
        format_record("b", 3, 9, 0).replace(r#""files""#, r#""title":"x","files""#),
        format_record("c", 4, 9, 0),
    ];
    let [record] = &load_store(&lines, &[2, 3, 4])[..] else { panic!("expected one record") };
    assert_eq!(record["totals"]["prompt"], 3);
}
