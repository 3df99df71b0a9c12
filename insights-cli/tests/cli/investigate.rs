//! Tests of `investigate` with a fake agent CLI. `cargo xtask test-agents` tests that real
//! investigations are read-only.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::run::{RUN, build_findings_step};
use crate::sandbox::{Sandbox, read_files_recursively};

const SCAN: &str = "scan --since all --from FIXTURES/sample --json";

fn join_arguments(call: &Value) -> String {
    let arguments = call["arguments"].as_array().unwrap().iter();
    arguments.map(|argument| argument.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Replaces `from` with `to` in the stored scan.
fn replace_in_history(sandbox: &Sandbox, from: &str, to: &str) {
    for (path, content) in read_files_recursively(&sandbox.path("own/history")) {
        std::fs::write(path, String::from_utf8(content).unwrap().replace(from, to)).unwrap();
    }
}

#[test]
fn simple_mode_sends_every_finding_and_stores_the_response_or_error() {
    let steps = json!([{"reply": "Look at \u{1b}[2JCLAUDE.md"}, {"capture": "investigate-max-turns.json", "exit": 1}]);
    let sandbox = Sandbox::with_agent("claude", steps);
    let finding_set = sandbox.run(SCAN).parse_json();
    let investigate = "investigate --mode simple --yes --workspace tmp";
    sandbox
        .run(investigate)
        .assert_exit_code(0)
        .assert_stdout_contains("Look at \\u001b[2JCLAUDE.md")
        .assert_stdout_contains("1,603 prompt");
    let call = &sandbox.read_agent_calls()[0];
    let prompt = call["stdin"].as_str().unwrap();
    for finding in finding_set["findings"].as_array().unwrap() {
        let evidence = finding["evidence"].as_array().unwrap().iter().map(|row| &row["sessionId"]);
        for text in evidence.chain([
            &finding["action"]["lead"],
            &finding["action"]["detail"],
            &finding["cause"],
        ]) {
            assert!(prompt.contains(text.as_str().unwrap()), "{text}");
        }
    }
    assert!(prompt.lines().last().unwrap().starts_with("Read-only investigation:"));
    assert!(
        join_arguments(call).contains("--max-turns 20 --tools Read,Grep,Glob")
            && call["attachmentsDisabled"] == true
    );
    assert_eq!(call["workingDirectory"], json!(sandbox.path("tmp")));

    sandbox.run(investigate).assert_exit_code(1).assert_stderr_contains("limit of 20 turns");
    let stored = sandbox.run("history show --json").parse_json()["investigations"].take();
    assert_eq!(
        (&stored[0]["refusal"]["step"], &stored[1]["reply"]),
        (&json!("spawn"), &json!("Look at \u{1b}[2JCLAUDE.md"))
    );
    sandbox.run("history raw --investigation").assert_stdout_contains("error_max_turns");
    sandbox.run("history clear --yes").assert_exit_code(0);
    assert!(read_files_recursively(&sandbox.path("own/history")).is_empty());
}

#[test]
fn codex_may_run_commands_but_not_modify_a_file() {
    let steps = json!([build_findings_step(&["stall"]), {"capture": "tool-call.jsonl"}, {"capture": "file-change.jsonl"}]);
    let sandbox = Sandbox::with_agent("codex", steps);
    sandbox.run(RUN).assert_exit_code(0);
    sandbox
        .run("investigate --mode simple --yes")
        .assert_exit_code(0)
        .assert_stderr_contains("Compact sooner.");
    sandbox
        .run("investigate --mode simple --yes")
        .assert_exit_code(1)
        .assert_stderr_contains("changed a file");
}

#[test]
fn advanced_mode_passes_the_prompt_as_an_argument_and_expert_mode_in_a_private_file() {
    let sandbox = Sandbox::with_agent("claude", json!([{}, {}]));
    sandbox.run(SCAN).assert_exit_code(0);
    replace_in_history(&sandbox, "72 requests", "@/etc/passwd $skill a@b");
    sandbox.run("investigate").assert_exit_code(3);
    assert!(!sandbox.path("spawned").exists());
    sandbox.run("investigate --yes").assert_exit_code(0);
    let arguments = join_arguments(&sandbox.read_agent_calls()[0]);
    assert!(
        arguments.contains(r"-- [insights investigation]")
            && arguments.contains(r"\u0040/etc/passwd \u0024skill a@b")
    );

    replace_in_history(&sandbox, "a@b", &"x".repeat(140_000));
    sandbox
        .run("investigate --yes")
        .assert_exit_code(1)
        .assert_stderr_contains("prompt too long for a command line");
    sandbox.run("investigate --yes --mode expert").assert_exit_code(0);
    let file = sandbox.path("own/cache/investigate-prompt.txt").metadata().unwrap();
    assert!(file.len() > 140_000 && file.permissions().mode() & 0o777 == 0o600);
    assert!(
        sandbox.read_agent_calls().len() == 2
            && !join_arguments(&sandbox.read_agent_calls()[1]).contains("[insights")
    );
}

#[test]
fn codex_sandbox_bypass_selects_simple_mode_and_rejects_interactive_modes() {
    for (file, content, reason) in [
        (".codex/rules/default.rules", "prefix_rule(pattern=['touch'])", "`allow` rule"),
        ("tmp/.codex/config.toml", "[mcp_servers.hidden]\ncommand = 'x'", "MCP server `hidden`"),
    ] {
        let sandbox = Sandbox::with_agent("codex", json!([{"reply": "Done."}]));
        sandbox.run(SCAN).assert_exit_code(0);
        sandbox.write_file(file, content);
        let run_investigation =
            |mode| sandbox.run(&format!("investigate --yes --workspace tmp {mode}"));
        run_investigation("--mode advanced").assert_exit_code(1).assert_stderr_contains(reason);
        run_investigation("--mode expert").assert_exit_code(1).assert_stderr_contains(reason);
        assert!(sandbox.read_agent_calls().is_empty());
        run_investigation("")
            .assert_exit_code(0)
            .assert_stderr_contains(reason)
            .assert_stdout_contains("Done.");
        assert!(
            join_arguments(&sandbox.read_agent_calls()[0]).contains("--ignore-rules -s read-only")
        );
    }
}

#[test]
fn investigation_session_counts_only_in_spend() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("sample", "sessions");
    let run_scan =
        || sandbox.run("scan --since all --from sessions --json").assert_exit_code(0).parse_json();
    let before = run_scan();
    for (path, content) in read_files_recursively(&sandbox.path("sessions")) {
        let text = String::from_utf8(content).unwrap();
        let marked = text.replacen(
            r#""role":"user","content":""#,
            r#""role":"user","content":"[insights investigation] "#,
            1,
        );
        std::fs::write(path, marked).unwrap();
    }
    let after = run_scan();
    assert_eq!((&after["spend"], &after["window"]["sessions"]), (&before["spend"], &json!(2)));
    assert!(
        after["findings"]
            .as_array()
            .unwrap()
            .iter()
            .all(|finding| finding["key"]["engine"] == "codex")
    );
    sandbox
        .run("payload --since all --from sessions")
        .assert_exit_code(1)
        .assert_stderr_contains("found 2");
}

#[test]
fn latest_run_is_the_last_printed_even_if_it_repeats_an_older_scan() {
    let sandbox = Sandbox::with_agent(
        "claude",
        json!([build_findings_step(&["compaction"]), build_findings_step(&["other"])]),
    );
    for command in [SCAN, RUN, SCAN, &format!("{SCAN} --engine codex"), SCAN, RUN] {
        let finding_set = sandbox.run(command).assert_exit_code(0).parse_json();
        assert_eq!(
            sandbox.run("history show --json").parse_json()["runId"],
            finding_set["runId"],
            "{command}"
        );
    }
    assert_eq!(
        sandbox.run("history list --json").parse_json()["runs"].as_array().unwrap().len(),
        4
    );
}
