//! The commands that an agent CLI invokes: the status line, pins with their hook, and MCP.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use super::recorder::Recorder;
use crate::ledger::build_finding;

#[test]
fn statusline() {
    let mut recorder = Recorder::with_sample();
    let transcript = ".claude/projects/-home-dev-shop/7eb938fe-5080-4efc-8b49-33987eb938fe.jsonl";
    recorder.sandbox.write_conversation("recent", 0, &["> hello", "Hello"]);
    recorder.set_variable("INSIGHTS_TEST_NOW", "2027-01-04T10:02:00Z");
    for path in [transcript, ".claude/projects/shop/recent.jsonl", "missing.jsonl"] {
        let input = json!({"transcript_path": recorder.sandbox.path(path)});
        for arguments in ["statusline", "statusline --json"] {
            recorder.record_with_stdin(arguments, &format!("{input}\n"));
        }
    }
    recorder.assert_snapshot("statusline");
}

#[test]
fn pins_and_hook() {
    let mut recorder = Recorder::with_sample();
    recorder.sandbox.install_agent("claude");
    let proposal = json!({"metric": "failure-rate", "by": ["engine"], "name": "failures"});
    recorder.sandbox.set_responses(&[("", proposal)]);
    recorder.record_all(&[
        "pin add --name spend --metric tokens",
        "pin add --name spend --metric cost --by project --json",
        "pin add --ask 'Which engine fails most?' --yes",
        "pin show spend --version 1",
    ]);
    recorder.record_text_and_json(&["pin list", "pin show spend", "pin refresh"]);
    for input in [r#"{"cwd":"/home/dev/shop","model":"claude-opus-5"}"#, "not JSON"] {
        recorder.record_with_stdin("pin hook", &format!("{input}\n"));
    }
    recorder.record_all(&["pin remove spend", "pin remove failures --json"]);
    recorder.assert_snapshot("pins_and_hook");
}

#[test]
fn mcp() {
    let mut recorder = Recorder::with_sample();
    let client = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let tool_calls = [
        ("record_finding", build_finding("1", "Locked cache", json!({}))),
        ("record_finding", build_finding("2", "Cache locked", json!({}))),
        ("record_finding", json!({"id": "3"})),
        ("list_problems", json!({})),
        ("get_problem", json!({"problemId": "p1"})),
        ("get_problem", json!({"problemId": "p9"})),
        ("get_work_item_findings", json!({"workItemId": "a"})),
        ("get_findings_summary", json!({})),
        ("get_scan_summary", json!({})),
        ("unknown_tool", json!({})),
    ]
    .map(|(name, arguments)| ("tools/call", json!({"name": name, "arguments": arguments})));
    let requests =
        [("initialize", client), ("tools/list", json!({}))].into_iter().chain(tool_calls);

    let mut server = recorder.build_command("mcp").spawn().unwrap();
    let mut stdin = server.stdin.take().unwrap();
    let mut stdout = BufReader::new(server.stdout.as_mut().unwrap());
    for (id, (method, params)) in (1..).zip(requests) {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(stdin, "{request}").unwrap();
        let mut response = String::new();
        stdout.read_line(&mut response).unwrap();
        recorder.start_entry(&format!("{method} {params}"));
        recorder.add_section("response", &response);
    }
    drop(stdin);
    recorder.start_entry("$ insights mcp (after the end of stdin)");
    recorder.add_output(&server.wait_with_output().unwrap().into());
    recorder.assert_snapshot("mcp");
}
