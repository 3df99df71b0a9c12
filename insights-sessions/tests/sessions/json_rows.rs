//! Selects values from the JSON form of records.

use serde_json::{Value, json};

pub fn as_rows(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Returns the first of `rows` whose string at `key` starts with `prefix`.
#[track_caller]
pub fn find_row<'a>(rows: &'a [Value], key: &str, prefix: &str) -> &'a Value {
    rows.iter().find(|row| row[key].as_str().unwrap().starts_with(prefix)).unwrap()
}

/// Returns the values of `object` at the space-separated `keys`, as an array.
pub fn select_values(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object[key].clone()).collect()
}

/// Returns an object that maps each tool of `record` to its non-zero count at `key`.
pub fn count_by_tool(record: &Value, key: &str) -> Value {
    let tools = as_rows(&record["tools"]).iter().filter(|tool| tool[key] != 0);
    tools.map(|tool| (tool["toolName"].as_str().unwrap(), tool[key].clone())).collect()
}

/// Returns the row of the agent `id`, which is a main agent if `parent_id` is null.
pub fn find_agent<'a>(records: &'a [Value], id: &Value, parent_id: &Value) -> &'a Value {
    let id = id.as_str().unwrap();
    let (session_id, agent_id) = parent_id.as_str().map_or((id, "root"), |parent| (parent, id));
    find_row(as_rows(&find_row(records, "sessionId", session_id)["agents"]), "agentId", agent_id)
}

/// Asserts that the row `agent` has the tokens and the call count of `expected`, which is an entry
/// in the ground truth of Codex or OpenCode.
#[track_caller]
pub fn assert_agent_usage(agent: &Value, expected: &Value) {
    let call_count: u64 =
        expected["model_tool_calls"].as_object().unwrap().values().flat_map(Value::as_u64).sum();
    assert_eq!(
        select_values(agent, "prompt cacheRead output toolCalls"),
        json!([
            expected["input_tokens"],
            expected["cached_input_tokens"],
            expected["output_tokens"],
            call_count
        ]),
        "{expected}"
    );
}
