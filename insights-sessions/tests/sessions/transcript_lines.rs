//! Builds minimal transcript lines of Claude Code and Codex. The tests of `insights-cli` include
//! this file too.

use std::fmt::Display;

use serde_json::{Value, json};

/// Returns the timestamp that is `seconds` after 2027-01-04 10:00 UTC.
pub fn format_timestamp(seconds: u32) -> String {
    format!("2027-01-04T{}:{:02}:{:02}.000Z", 10 + seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub fn to_jsonl(lines: impl IntoIterator<Item = impl Display>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

/// Merges the members of `patch` into `target`, recursively.
pub fn merge_json(mut target: Value, patch: Value) -> Value {
    let Value::Object(members) = patch else { return patch };
    for (key, member) in members {
        target[&key] = merge_json(target[&key].take(), member);
    }
    target
}

/// Builds a Claude Code response to a prompt of 1,000 tokens. `number` determines its ids and its
/// timestamp.
pub fn build_response(session_id: &str, number: u32, output_tokens: u64) -> Value {
    json!({
        "type": "assistant", "sessionId": session_id, "cwd": "/home/dev/shop", "timestamp": format_timestamp(number),
        "uuid": format!("line-{number}"), "requestId": format!("req-{number}"),
        "message": {
            "id": format!("msg-{number}"), "model": "claude-sonnet-4-6", "stop_reason": "end_turn",
            "content": [{"type": "text", "text": "Done."}],
            "usage": {"input_tokens": 1000, "output_tokens": output_tokens},
        },
    })
}

pub fn build_codex_line(seconds: u32, line_type: &str, payload: Value) -> Value {
    json!({"timestamp": format_timestamp(seconds), "type": line_type, "payload": payload})
}

/// Builds a Codex rollout: a `session_meta` line with `metadata`, a `turn_context` line with
/// `model`, and then `lines`.
pub fn build_rollout(
    metadata: Value,
    model: &str,
    lines: impl IntoIterator<Item = Value>,
) -> String {
    let header_lines = [
        build_codex_line(0, "session_meta", merge_json(json!({"cwd": "/home/dev/shop"}), metadata)),
        build_codex_line(0, "turn_context", json!({"model": model})),
    ];
    to_jsonl(header_lines.into_iter().chain(lines))
}

/// Builds the Codex line for a request of `last_input_tokens`, after which the cumulative count is
/// `total_input_tokens`. The output tokens are 1% of the input tokens.
pub fn build_token_count(seconds: u32, total_input_tokens: u64, last_input_tokens: u64) -> Value {
    let build_usage = |input| json!({"input_tokens": input, "output_tokens": input / 100, "reasoning_output_tokens": input / 200});
    let info = json!({"total_token_usage": build_usage(total_input_tokens), "last_token_usage": build_usage(last_input_tokens)});
    build_codex_line(seconds, "event_msg", json!({"type": "token_count", "info": info}))
}
