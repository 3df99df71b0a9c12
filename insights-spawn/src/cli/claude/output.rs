//! Parses Claude Code's JSON output.

use insights_core::model::finding::ModelUsage;
use serde_json::Value;

use crate::cli::launch::ToolAccess;
use crate::cli::spec::ParsedOutput;
use crate::process::ProcessOutput;

/// Parses the final `result` event. Success is determined by `is_error`, because an API failure has
/// the subtype `success` and an interrupted run exits with code 0.
pub(super) fn parse_output(output: &ProcessOutput, tool_access: ToolAccess) -> ParsedOutput {
    let document = serde_json::from_str::<Value>(&output.stdout).ok();
    let events = match document {
        Some(Value::Array(events)) => events,
        Some(event) => vec![event],
        None => output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
    };
    let Some(result) = events.iter().rfind(|event| event["type"] == "result") else {
        return ParsedOutput {
            response: Err(output.error_message().unwrap_or("printed no result".into())),
            usage: None,
        };
    };
    let get_token_count = |key: &str| result["usage"][key].as_u64();
    let prompt_counts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
        .map(get_token_count);
    let usage =
        prompt_counts.into_iter().flatten().reduce(u64::saturating_add).map(|prompt| ModelUsage {
            prompt,
            output: get_token_count("output_tokens").unwrap_or(0),
            cost_usd: result["total_cost_usd"].as_f64(),
        });
    let text = result["result"].as_str();
    let reached_turn_limit = result["subtype"] == "error_max_turns";
    let response = if reached_turn_limit && tool_access == ToolAccess::ReadOnly {
        Err("reached the limit of 20 turns before it had an answer".to_owned())
    } else if reached_turn_limit
        || tool_access == ToolAccess::None && result["num_turns"].as_u64() > Some(1)
    {
        Err("needed more than one turn: the reply was too long, or the model asked for a tool, which was not run"
            .to_owned())
    } else if result["is_error"] != false {
        let message = text.or(result["errors"][0].as_str()).or(result["subtype"].as_str());
        Err(format!("reported an error: {}", message.unwrap_or("no reason given")))
    } else {
        output
            .error_message()
            .map_or(text.map(str::to_owned).ok_or("printed a result with no reply".into()), Err)
    };
    ParsedOutput { response, usage }
}

#[cfg(test)]
mod tests {
    use crate::cli::claude::SPEC;

    #[test]
    fn success_fixtures_yield_a_response_and_usage() {
        for fixture in ["success.json", "success-verbose.json", "success-stream.jsonl"] {
            let super::ParsedOutput { response, usage } = SPEC.parse_fixture(fixture);
            assert!(response.is_ok() && usage.is_some(), "{fixture}: {response:?}");
        }
        let expected = super::ModelUsage { prompt: 1603, output: 14, cost_usd: Some(0.001266) };
        assert_eq!(SPEC.parse_fixture("success.json").usage, Some(expected));
    }

    #[test]
    fn failure_fixtures_yield_the_expected_error() {
        for (fixture, expected_reason) in [
            ("error-401.json", "reported an error"),
            ("error-429.json", "429"),
            ("error-529.json", "529"),
            ("error-not-logged-in.json", "Not logged in"),
            ("error-prompt-too-long.json", "too long"),
            ("error-max-budget.json", "budget"),
            ("error-max-turns.json", "tool"),
            ("tool-use-ignored.json", "tool"),
        ] {
            let reason = SPEC.parse_fixture(fixture).response.unwrap_err();
            assert!(reason.contains(expected_reason), "{fixture}: {reason}");
        }
    }
}
