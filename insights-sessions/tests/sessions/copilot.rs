//! Tests of the Copilot CLI parser.

use serde_json::{Value, json};

use crate::home::{Home, build_records, read_fixture, sum_totals};
use crate::json_rows::{as_rows, count_by_tool, find_row, select_values};
use crate::transcript_lines::to_jsonl;

fn load_record(home: &Home, session_id: &str) -> Value {
    find_row(&home.load_records(), "sessionId", session_id).clone()
}

fn select_totals(record: &Value) -> Value {
    select_values(
        &record["totals"],
        "prompt cacheRead output summedPrompt requests subagents compactions",
    )
}

#[test]
fn per_request_usage_is_not_added_to_the_session_totals() {
    let record = load_record(&Home::with_fixture("copilot"), "itemised");
    assert_eq!(select_totals(&record), json!([17_500, 10_000, 380, null, 4, 1, 1]));
}

#[test]
fn session_totals_are_used_without_per_request_usage() {
    let record = load_record(&Home::with_fixture("copilot"), "summed");
    assert_eq!(select_totals(&record), json!([15_000, 9000, 60, 15_000, 3, 0, 0]));
    assert_eq!(count_by_tool(&record, "errors"), json!({"bash": 1}));
    assert!(as_rows(&record["unavailable"]).contains(&json!("F5.requests:copilot")));
}

#[test]
fn usage_in_the_session_store_replaces_part_of_the_session_totals() {
    let home = Home::with_fixture("copilot");
    // The store must also take effect on a transcript that is already indexed.
    home.load_records();
    let sql = "
        CREATE TABLE assistant_usage_events (
            id, session_id, agent_id, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens);
        INSERT INTO assistant_usage_events VALUES
            (1, 'summed', NULL, 4200, 0, 4000, 30), (2, 'summed', NULL, 4800, 4000, 500, 20);";
    home.create_database(".copilot/session-store.db", sql);
    assert_eq!(
        select_totals(&load_record(&home, "summed")),
        json!([15_000, 9000, 60, 6000, 3, 0, 0])
    );
}

#[test]
fn transcript_split_at_any_line_has_the_same_tokens() {
    // Indexes each version of one transcript in turn, and returns the final token counts.
    let index_versions = |versions: &[&[&str]]| {
        let home = Home::new();
        let mut records = Vec::new();
        for lines in versions {
            let content = to_jsonl(*lines).replace("sessionId", "unused");
            home.write_file(".copilot/session-state/s/events.jsonl", content);
            records = build_records(&home.load());
        }
        let [_, prompt_tokens, output_tokens] = sum_totals(&records);
        (prompt_tokens, output_tokens)
    };
    for session_id in ["itemised", "summed"] {
        let content = read_fixture(&format!("copilot/session-state/{session_id}/events.jsonl"));
        let lines: Vec<_> = content.lines().collect();
        let expected = index_versions(&[&lines]);
        for index in 1..lines.len() {
            let (head, tail) = lines.split_at(index);
            assert_eq!(
                index_versions(&[&lines, tail]),
                expected,
                "{session_id} truncated at {index}"
            );
            assert_eq!(index_versions(&[head, tail]), expected, "{session_id} split at {index}");
        }
    }
}
