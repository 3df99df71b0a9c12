//! Tests a complete report and a speculatively executed suggestion through the real CLI.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::sandbox::Sandbox;
use super::stub::{StubResponse, StubServer, collect_tools};

pub fn test_report_and_suggestion(insights: &Path, agent: &AgentCli) -> Result<()> {
    let sandbox = Sandbox::new(
        insights,
        agent,
        StubServer::start(|request| {
            StubResponse::Text(build_response(&request.to_string()).to_string())
        })?,
    )?;
    sandbox.append_to_file("shop/notes.txt", "MUST-NOT-BE-ATTACHED")?;
    let notes = sandbox.path("shop/notes.txt");
    for session in ["one", "two"] {
        let format_line = |(minute, (kind, text)): (u8, (&str, &str))| {
            let id = format!("{session}-{minute}");
            let message = json!({"id": id, "model": "claude-sonnet-4-6", "usage": {"input_tokens": 9}, "content": [{"type": "text", "text": text}]});
            let timestamp = format!("2027-01-04T10:0{minute}:00Z");
            json!({"type": kind, "sessionId": session, "uuid": id, "cwd": sandbox.path("shop"), "timestamp": timestamp, "message": message}).to_string() + "\n"
        };
        let first_prompt = format!("read @{} with token=abc123abc123", notes.display());
        let conversation = [
            ("user", &*first_prompt),
            ("assistant", "Done"),
            ("user", "run the tests first"),
            ("assistant", "I will"),
        ];
        sandbox.append_to_file(
            &format!("transcripts/{session}.jsonl"),
            &(0..).zip(conversation).map(format_line).collect::<String>(),
        )?;
    }
    let report = sandbox.run_insights(&["report", "--yes", "--from", "transcripts"])?;
    let coaching = &report["coaching"];
    let has_items = |section: &Value| section["items"][0].is_object();
    ensure!(
        coaching["sections"].as_array().is_some_and(|sections| sections.iter().all(has_items))
            && has_items(&coaching["glance"]),
        "{coaching:#}"
    );
    ensure!(
        coaching["facets"]["requests"]["write tests"] == 2 && coaching["requests"] == 10,
        "{coaching:#}"
    );
    let requests = sandbox.stub.take_requests();
    ensure!(
        requests.iter().all(|request| collect_tools(request).is_empty()),
        "a request offered tools"
    );

    sandbox.run_insights(&["suggest", "one", "--speculate", "--yes", "--from", "transcripts"])?;
    let accepted =
        sandbox.run_insights(&["suggest", "one", "--accept", "--from", "transcripts"])?;
    ensure!(
        accepted["suggestion"] == "run them now" && accepted["result"].is_string(),
        "{accepted}"
    );
    let suggestion_requests = sandbox.stub.take_requests();
    let model = suggestion_requests[0]["model"].as_str().unwrap_or_default();
    ensure!(
        ["haiku", "luna", "mini"].iter().any(|small_model| model.contains(small_model)),
        "{model} is not a small model"
    );
    let requests_json = json!([requests, suggestion_requests]).to_string();
    ensure!(
        !requests_json.contains("MUST-NOT") && !requests_json.contains("abc123"),
        "a file or a secret was sent"
    );
    ensure!(
        sandbox
            .build_command(insights)
            .args(["stats", "--since", "all", "--json"])
            .output()?
            .stdout
            .is_empty(),
        "the CLI wrote a session file"
    );
    Ok(())
}

fn build_response(request: &str) -> Value {
    let quote = "run the tests first";
    let item = json!({
        "kind": "instruction", "title": "Tests come first", "text": "You ask for this again and again.", "paste": "Test first.",
        "sessions": [], "quotes": [{"session": "s1", "text": quote}, {"session": "s2", "text": quote}],
    });
    match () {
        () if request.contains("This is a connection test") => {
            json!({"ok": true, "schemaVersion": 1})
        }
        () if request.contains("This section:") => json!({"intro": "", "items": [item]}),
        () if request.contains("Sum up this report") => {
            json!({"working": "Tests.", "hindering": "Little.", "quickWins": "A rule.", "ambitious": "More."})
        }
        () if request.contains("types next") => json!({"suggestion": "run them now"}),
        () => json!({
            "goal": "Testing.", "summary": "It went well.", "requests": [{"kind": "write_tests", "quote": quote}], "reactions": [],
            "frictions": [], "instructions": [quote], "moment": "", "outcome": "unclear", "helpfulness": "essential",
            "sessionType": "iteration", "success": "nothing",
        }),
    }
}
