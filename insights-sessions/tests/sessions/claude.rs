//! Tests of the Claude Code parser.

use serde_json::{Value, json};

use crate::home::{Home, load_fixture_records, read_ground_truth};
use crate::json_rows::{as_rows, count_by_tool, find_row, select_values};
use crate::transcript_lines::{build_response, merge_json, to_jsonl};

/// Returns the record of a session that consists of `lines`.
fn parse_lines(lines: &[Value]) -> Value {
    Home::with_claude_files(&[("s", to_jsonl(lines))]).load_records().remove(0)
}

/// Builds a response without output tokens, and merges `message` into its message.
fn build_response_with(message: Value) -> Value {
    merge_json(build_response("s", 1, 0), json!({"message": message}))
}

#[test]
fn totals_equal_the_usage_that_the_api_reported() {
    let (records, ground_truth) = (load_fixture_records("claude"), read_ground_truth("claude"));
    assert_eq!(records.len(), 9);
    for record in &records {
        let expected = &ground_truth["sessions"][record["sessionId"].as_str().unwrap()];
        // Of the requests outside the conversation, only compactions are in a transcript.
        let compactions = as_rows(&expected["side_requests"])
            .iter()
            .filter(|request| request["kind"] == "compact");
        let usages: Vec<_> = compactions.chain([&expected["conversation"]]).collect();
        let sum_tokens =
            |key: &str| -> u64 { usages.iter().map(|usage| usage[key].as_u64().unwrap()).sum() };
        let prompt_tokens =
            sum_tokens("input") + sum_tokens("cache_read") + sum_tokens("cache_creation");
        assert_eq!(
            select_values(&record["totals"], "prompt cacheRead output"),
            json!([prompt_tokens, sum_tokens("cache_read"), sum_tokens("output")])
        );
        assert_eq!(count_by_tool(record, "calls"), expected["conversation"]["tool_calls"]);
        assert_eq!(count_by_tool(record, "errors"), expected["conversation"]["tool_errors"]);
        for subagent in &as_rows(&record["agents"])[1..] {
            let agent_id = subagent["agentId"].as_str().unwrap();
            assert_eq!(subagent["output"], expected["agents"][agent_id]["output"]);
        }
        assert_eq!(record["coverage"], "full");
    }
}

#[test]
fn captured_sessions_yield_loops_churn_subagents_skills_and_compactions() {
    let records = load_fixture_records("claude");
    let find_session = |id_prefix| find_row(&records, "sessionId", id_prefix);
    assert_eq!(
        find_session("1")["loops"],
        json!([{"agentId": "root", "toolName": "Read", "class": "read", "count": 4, "ordinals": [0, 1, 2, 3], "filePath": "/home/dev/shop/src/cart.py"}])
    );
    assert_eq!(
        find_session("2")["churn"],
        json!([{"agentId": "root", "filePath": "/home/dev/shop/src/tax.py", "fromOrdinal": 1, "toOrdinal": 3, "ordinals": [2], "errors": 1, "fileErrors": 0}])
    );
    assert_eq!(count_by_tool(find_session("2"), "errors")["Bash"], 2);
    assert_eq!(find_session("2")["tools"][0]["denied"], 1);
    assert_eq!(
        select_values(
            &find_session("3")["totals"],
            "subagents silentSubagents subagentsUnreceived"
        ),
        json!([3, 1, 0])
    );
    assert_eq!(find_session("4")["contextChurn"][0]["ordinal"], 2);
    assert_eq!(find_session("7")["skills"][0]["seq"], 0);
    assert_eq!(find_session("7")["compactions"][0]["trigger"], "manual");
    assert_eq!(find_session("9")["compactions"][0]["trigger"], "auto");
    assert_eq!(find_session("8")["tools"][0]["interrupted"], 1);
    assert_eq!(find_session("1").get("endedAt"), None);
    assert_eq!(find_session("1")["totals"].get("contextFill"), None);
}

#[test]
fn multi_line_response_counts_once_with_its_maximum_usage_and_all_calls() {
    let build_line = |call_id, output_tokens| {
        let content = json!([{"type": "tool_use", "id": call_id, "name": "Read", "input": {}}]);
        merge_json(build_response("s", 1, output_tokens), json!({"message": {"content": content}}))
    };
    let record = parse_lines(&[build_line("a", 1), build_line("b", 270), build_line("c", 90)]);
    assert_eq!(select_values(&record["totals"], "requests prompt output"), json!([1, 1000, 270]));
    assert_eq!(count_by_tool(&record, "calls"), json!({"Read": 3}));
}

#[test]
fn response_without_a_stop_reason_is_a_lower_bound() {
    let truncated = build_response_with(json!({"stop_reason": null}));
    let record = parse_lines(&[truncated, build_response("s", 2, 50)]);
    assert_eq!(record["totals"]["lowerBoundRequests"], 1);
}

#[test]
fn only_advisor_iterations_are_added_and_at_their_own_price() {
    let iterations = json!([
        {"type": "message", "input_tokens": 1000, "output_tokens": 0},
        {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 2000, "output_tokens": 100},
    ]);
    let line = build_response_with(json!({"usage": {"iterations": iterations}}));
    assert_eq!(
        select_values(
            &parse_lines(&[line.clone(), line])["totals"],
            "requests prompt output costUsd"
        ),
        json!([2, 3000, 100, 0.0155])
    );
}

#[test]
fn cache_lifetime_and_speed_determine_the_price() {
    let compute_cost =
        |message| parse_lines(&[build_response_with(message)])["totals"]["costUsd"].take();
    let cache_writes = json!({
        "input_tokens": 0, "cache_creation_input_tokens": 30_000,
        "cache_creation": {"ephemeral_5m_input_tokens": 20_000, "ephemeral_1h_input_tokens": 10_000},
    });
    assert_eq!(compute_cost(json!({"usage": cache_writes})), 0.135);
    assert_eq!(compute_cost(json!({"model": "claude-opus-4-6", "usage": {"speed": "fast"}})), 0.03);
}
