//! Parses Codex's event stream.

use insights_core::model::finding::ModelUsage;
use serde_json::Value;

use crate::cli::launch::ToolAccess;
use crate::cli::spec::ParsedOutput;
use crate::process::ProcessOutput;

/// Parses and validates every event. An `error` event may be a warning or a retry notice, so
/// success depends on whether the turn completes afterwards.
pub(super) fn parse_output(output: &ProcessOutput, tool_access: ToolAccess) -> ParsedOutput {
    let (mut message, mut error, mut violation, mut usage) = (None, None, None, None);
    let mut is_completed = false;
    for line in output.stdout.lines().filter(|line| !line.trim().is_empty()) {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let to_text = |value: &Value| value.as_str().map(str::to_owned);
        let event_violation = match (event["type"].as_str(), event["item"]["type"].as_str()) {
            (Some("item.started" | "item.updated" | "item.completed"), Some(item_type)) => {
                match item_type {
                    "agent_message" => {
                        message = to_text(&event["item"]["text"]).or(message);
                        None
                    }
                    "reasoning" | "error" => None,
                    "file_change"
                        if tool_access == ToolAccess::ReadOnly
                            && event["item"]["status"] == "completed" =>
                    {
                        Some("reported that it changed a file".to_owned())
                    }
                    "command_execution" | "file_change" | "tool_call" | "mcp_tool_call"
                    | "collab_tool_call" | "web_search" | "todo_list" => {
                        (tool_access == ToolAccess::None).then(|| {
                            format!("reported a tool call ({item_type}), so its reply was not used")
                        })
                    }
                    _ => Some(format!("reported an item of the unknown type `{item_type}`")),
                }
            }
            (Some("thread.started" | "turn.started"), _) => None,
            (Some("error" | "turn.failed"), _) => {
                error = to_text(&event["error"]["message"]).or(to_text(&event["message"]));
                is_completed = false;
                None
            }
            (Some("turn.completed"), _) => {
                let get_token_count = |key: &str| event["usage"][key].as_u64();
                let counts = get_token_count("input_tokens").zip(get_token_count("output_tokens"));
                usage =
                    counts.map(|(prompt, output)| ModelUsage { prompt, output, cost_usd: None });
                is_completed = true;
                None
            }
            (Some(event_type), _) => {
                Some(format!("reported an event of the unknown type `{event_type}`"))
            }
            (None, _) => Some("printed a line that is not an event".to_owned()),
        };
        violation = violation.or(event_violation);
    }
    let turn_error =
        error.filter(|_| !is_completed).map(|error| format!("reported an error: {error}"));
    let response = match violation.or(turn_error).or(output.error_message()) {
        Some(reason) => Err(reason),
        None if !is_completed => Err("stopped before the turn was complete".to_owned()),
        None => message.ok_or("finished with no reply".to_owned()),
    };
    ParsedOutput { response, usage }
}

#[cfg(test)]
mod tests {
    use crate::cli::codex::SPEC;

    #[test]
    fn success_fixtures_yield_a_response_and_usage() {
        for fixture in [
            "success.jsonl",
            "success-0.157.1.jsonl",
            "retry-then-success.jsonl",
            "warning-item.jsonl",
        ] {
            let super::ParsedOutput { response, usage } = SPEC.parse_fixture(fixture);
            assert!(response.is_ok() && usage.is_some(), "{fixture}: {response:?}");
        }
    }

    #[test]
    fn failure_fixtures_yield_the_expected_error() {
        for (fixture, expected_reason) in [
            ("failure-401.jsonl", "401"),
            ("failure-usage-limit.jsonl", "usage limit"),
            ("failure-input-too-large.jsonl", "stopped before"),
            ("tool-call.jsonl", "command_execution"),
            ("file-change.jsonl", "file_change"),
            ("todo-list.jsonl", "todo_list"),
        ] {
            let reason = SPEC.parse_fixture(fixture).response.unwrap_err();
            assert!(reason.contains(expected_reason), "{fixture}: {reason}");
        }
    }
}
