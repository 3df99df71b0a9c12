//! Tests of `run`, and of `payload`, `validate` and `history`, which expose its steps.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::{Value, json};

use crate::fixtures::read_transcript;
use crate::sandbox::{Sandbox, read_files_recursively, send_signal, wait_until};

pub const RUN: &str = "run --since all --yes --json";

/// Builds a fake agent step with one finding of each of `kinds`, citing the newest session.
pub fn build_findings_step(kinds: &[&str]) -> Value {
    let build_finding = |kind| {
        json!({
            "id": kind, "kind": kind, "confidence": "high",
            "action": "Compact sooner. It helps.", "cause": "The session made 1 compaction.",
            "evidence": [{"statsKey": "sessions[0].totals.compactions", "value": 1}],
        })
    };
    json!({"reply": json!({"schemaVersion": 1, "findings": kinds.iter().map(build_finding).collect::<Vec<_>>()}).to_string()})
}

#[test]
fn run_sends_exactly_the_payload_from_an_empty_directory_and_stores_the_findings() {
    for cli in ["claude", "codex"] {
        let sandbox = Sandbox::with_agent(cli, json!([build_findings_step(&["compaction"])]));
        let payload = sandbox.run("payload --since all").assert_exit_code(0).stdout;
        assert!(!sandbox.path("spawned").exists());
        let finding_set = sandbox.run(RUN).assert_exit_code(0).parse_json();
        assert_eq!(
            (&finding_set["state"], &finding_set["agent"]["kind"]),
            (&json!("ok"), &json!(cli))
        );
        assert_eq!(
            finding_set["window"],
            json!({"sessions": 8, "excluded": 0, "sinceMs": 0, "beyondCap": 1})
        );
        assert_eq!(finding_set["usage"]["costUsd"].is_number(), cli == "claude");
        let calls = sandbox.read_agent_calls();
        assert_eq!(
            (calls.len(), &calls[1]["stdin"], &calls[1]["directoryEntryCount"]),
            (2, &json!(payload), &json!(0))
        );
        assert_eq!(std::fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
        assert_eq!(
            sandbox.run("history show --json").assert_exit_code(0).parse_json(),
            finding_set
        );
        assert_eq!(sandbox.run("history raw --payload").stdout, payload);
    }
}

#[test]
fn payload_contains_no_conversation_text_or_unknown_key() {
    let sandbox = Sandbox::with_agent("claude", json!([]));
    let transcript = read_transcript("11111111");
    assert!(transcript.contains("def total(items)"));
    let records = sandbox.run("stats --since all --json").stdout;
    assert!(!records.contains("def total"));
    let injected_records = records
        .replace(r#""toolName""#, r#""note":"PLANTED","toolName""#)
        .replace(r#""coverage""#, r#""title":"PLANTED","coverage""#);
    let payload = sandbox
        .run_with_stdin(&injected_records, "payload --since all --stats -")
        .assert_exit_code(0)
        .stdout;
    assert_eq!(payload, sandbox.run("payload --since all").stdout);
}

#[test]
fn probe_runs_once_and_findings_are_compared_with_the_last_successful_run() {
    let error_step = json!({"capture": "error-429.json", "exit": 1});
    let steps = json!([
        build_findings_step(&["compaction", "stall"]),
        error_step,
        build_findings_step(&["compaction", "other"])
    ]);
    let sandbox = Sandbox::with_agent("claude", steps);
    assert_eq!(sandbox.run(RUN).parse_json()["findings"][0]["sinceLastRun"], Value::Null);
    let second = sandbox.run(RUN).assert_exit_code(1).parse_json();
    assert_eq!(
        (&second["refusal"]["step"], &second["resolvedKinds"]),
        (&json!("spawn"), &json!([]))
    );
    sandbox.run("history raw").assert_stdout_contains("api_error");
    let third = sandbox.run(RUN).assert_exit_code(0).parse_json();
    assert_eq!(
        [&third["findings"][0]["sinceLastRun"], &third["findings"][1]["sinceLastRun"]],
        ["still", "new"]
    );
    assert_eq!(third["resolvedKinds"], json!(["stall"]));
    assert_eq!(sandbox.read_agent_calls().len(), 4, "one probe, and no retry after an error");
    assert_eq!(
        sandbox.run("history list --json").parse_json()["runs"].as_array().unwrap().len(),
        3
    );
}

#[test]
fn only_a_non_json_response_is_retried_and_only_once() {
    let non_json_step = json!({"reply": "Here you go!"});
    let sandbox = Sandbox::with_agent(
        "claude",
        json!([non_json_step, build_findings_step(&[]), non_json_step, non_json_step, {"reply": "[]"}]),
    );
    let finding_set = sandbox.run(RUN).assert_exit_code(0).parse_json();
    assert_eq!(
        (&finding_set["state"], &finding_set["usage"]["prompt"]),
        (&json!("empty"), &json!(2 * 1603))
    );
    sandbox.run(RUN).assert_exit_code(1);
    sandbox.run(RUN).assert_exit_code(1).assert_stderr_contains("does not match the output schema");
    assert_eq!(sandbox.read_agent_calls().len(), 1 + 5);
}

#[test]
fn each_early_error_reports_its_step_and_is_stored() {
    let sandbox = Sandbox::new();
    sandbox
        .run("run")
        .assert_exit_code(1)
        .assert_stderr_contains("refused at discovery")
        .assert_stderr_contains("npm install");
    sandbox.install_agent("claude");
    sandbox.write_file("script.json", r#"{"probe":{"reply":"{\"ok\":1}"}}"#);
    sandbox.run(RUN).assert_exit_code(1).assert_stderr_contains("refused at probe");
    sandbox.write_file("script.json", "{}");
    sandbox.run(RUN).assert_exit_code(1).assert_stderr_contains("refused at window: found 0");
    assert_eq!(sandbox.read_agent_calls().len(), 2, "a failed probe is not cached");
    sandbox
        .run("history list")
        .assert_stdout_contains("discovery")
        .assert_stdout_contains("probe")
        .assert_stdout_contains("window");
}

#[test]
fn without_a_terminal_or_yes_nothing_is_spawned() {
    let sandbox = Sandbox::with_agent("claude", json!([]));
    sandbox.run("run --since all").assert_exit_code(3);
    assert!(!sandbox.path("spawned").exists());
}

#[test]
fn multiple_agent_clis_require_a_selection() {
    let sandbox = Sandbox::with_agent("claude", json!([build_findings_step(&[])]));
    sandbox.install_agent("codex");
    sandbox.run(RUN).assert_exit_code(3);
    sandbox.run("agent pick codex").assert_exit_code(0);
    assert_eq!(sandbox.run(RUN).assert_exit_code(0).parse_json()["agent"]["kind"], "codex");
    sandbox.run("agent list").assert_stdout_contains("probe passed    selected");
}

#[test]
fn codex_is_rejected_after_a_tool_call_or_for_an_unsupported_version() {
    let sandbox = Sandbox::with_agent("codex", json!([{"capture": "tool-call.jsonl"}]));
    sandbox.run(RUN).assert_exit_code(1);
    sandbox.write_file("version", "codex-cli 0.999.0");
    sandbox.run(RUN).assert_exit_code(1).assert_stderr_contains("unsupported version 0.999.0");
}

fn assert_process_tree_exits(sandbox: &Sandbox) {
    let is_running = |pid: &Value| {
        let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| stat.contains(") Z"));
        !is_zombie
            && test_kill_process(Pid::from_raw(pid.as_i64().unwrap() as i32).unwrap()).is_ok()
    };
    let pids = sandbox.read_agent_calls()[1]["pids"].as_array().unwrap().clone();
    wait_until("the agent processes to exit", || !pids.iter().any(is_running));
    assert_eq!(std::fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

#[test]
fn timeout_kills_the_process_tree() {
    let sandbox = Sandbox::with_agent("claude", json!([{"hang": true}]));
    sandbox.run("config set timeout.runSeconds 2").assert_exit_code(0);
    sandbox.run(RUN).assert_exit_code(1).assert_stderr_contains("timed out after 2 seconds");
    assert_process_tree_exits(&sandbox);
}

#[test]
fn signal_kills_the_process_tree() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::with_agent("claude", json!([{"hang": true}]));
        let mut child = sandbox.build_command(RUN).spawn().unwrap();
        wait_until("the agent CLI to receive the prompt", || sandbox.read_agent_calls().len() == 2);
        send_signal(&child, signal);
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_process_tree_exits(&sandbox);
    }
}

#[test]
fn history_can_be_disabled_and_clearing_requires_confirmation() {
    let sandbox =
        Sandbox::with_agent("claude", json!([build_findings_step(&[]), build_findings_step(&[])]));
    let count_runs =
        || sandbox.run("history list --json").parse_json()["runs"].as_array().unwrap().len();
    sandbox.run(RUN).assert_exit_code(0);
    sandbox.run("config set store.enabled false").assert_exit_code(0);
    sandbox.run(RUN).assert_exit_code(0);
    sandbox.run("history clear").assert_exit_code(3);
    assert_eq!(count_runs(), 1);
    sandbox.run("history clear --yes").assert_exit_code(0);
    assert_eq!(count_runs(), 0);
}

#[test]
fn stored_files_are_private() {
    fn assert_private_recursively(path: &Path) -> usize {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
        path.read_dir().map_or(1, |entries| {
            entries.map(|entry| assert_private_recursively(&entry.unwrap().path())).sum()
        })
    }
    let sandbox = Sandbox::with_agent("claude", json!([build_findings_step(&[])]));
    sandbox.run("config set window.days 9").assert_exit_code(0);
    sandbox.run(RUN).assert_exit_code(0);
    assert!(assert_private_recursively(&sandbox.path("own")) >= 4);
}

#[test]
fn validate_checks_a_response_against_the_printed_payload() {
    let sandbox = Sandbox::with_agent("claude", json!([]));
    sandbox.write_file("payload", sandbox.run("payload --since all").stdout);
    let valid_response = build_findings_step(&["other"])["reply"].as_str().unwrap().to_owned();
    let run_validate = |response: &str| {
        sandbox.run_with_stdin(response, "validate --payload payload --reply - --json")
    };
    assert_eq!(run_validate(&valid_response).assert_exit_code(0).parse_json()["state"], "ok");
    assert_eq!(
        run_validate(&valid_response.replace(":1}", ":2}")).assert_exit_code(0).parse_json()["rejected"],
        1
    );
    assert_eq!(
        run_validate(&valid_response.replace("made 1", "made 987"))
            .assert_exit_code(1)
            .parse_json()["state"],
        "refused"
    );
    sandbox.run("validate --payload script.json --reply payload").assert_exit_code(1);
}

#[test]
fn invalid_setting_is_reported_with_its_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write_file("own/config.toml", "[window]\ndays = \"seven\"\n");
    sandbox.run("stats").assert_exit_code(1);
    sandbox.run("doctor").assert_exit_code(1).assert_stdout_contains("config.toml:2");
    sandbox.run("config set window.days 7").assert_exit_code(0);
    sandbox.run("stats").assert_exit_code(0);
}

#[test]
fn run_modifies_nothing_outside_the_data_directory() {
    let sandbox = Sandbox::with_agent("claude", json!([build_findings_step(&["other"])]));
    std::fs::remove_file(sandbox.path(".claude")).unwrap();
    for id in ["1", "2", "9"] {
        sandbox.write_file(&format!(".claude/projects/p/{id}.jsonl"), read_transcript(id));
    }
    let before = read_files_recursively(&sandbox.path(""));
    sandbox.run(RUN).assert_exit_code(0);
    let mut after = read_files_recursively(&sandbox.path(""));
    let fake_agent_files = [sandbox.path("spawned"), sandbox.path("calls.jsonl")];
    after.retain(|path, _| {
        !path.starts_with(sandbox.path("own")) && !fake_agent_files.contains(path)
    });
    assert!(after == before && before.len() > 3);
}

#[test]
fn retry_includes_the_validation_error_and_stops_at_a_repeated_response() {
    let invalid_step = json!({"reply": build_findings_step(&["stall"])["reply"].as_str().unwrap().replace("made 1", "made 987654")});
    let sandbox = Sandbox::with_agent(
        "claude",
        json!([
            invalid_step,
            invalid_step,
            build_findings_step(&["stall"]),
            invalid_step,
            invalid_step
        ]),
    );
    sandbox.run(RUN).assert_exit_code(1).assert_stderr_contains("987654");
    let run_with_retries = format!("{RUN} --attempts 3");
    sandbox
        .run(&run_with_retries)
        .assert_exit_code(0)
        .assert_stderr_contains("Attempt 1: finding 1 contains the number 987654")
        .assert_stderr_contains("Attempt 2: passed");
    assert!(
        sandbox.read_agent_calls()[3]["stdin"]
            .as_str()
            .unwrap()
            .contains("put right: finding 1 contains the number 987654")
    );
    sandbox
        .run(&run_with_retries)
        .assert_exit_code(1)
        .assert_stderr_contains("Attempt 2: same response as the previous attempt");
    assert_eq!(sandbox.read_agent_calls().len(), 6);
}
