//! `payload`, `validate`, `run`, `history` and `investigate`.

use serde_json::{Value, json};

use super::recorder::Recorder;

const RUN: &str = "run --yes";

/// Creates a recorder with three short sessions, and a fake `agent_cli` that replays `steps`.
fn create_recorder(agent_cli: &str, steps: Value) -> Recorder {
    let recorder = Recorder::new();
    let sandbox = &recorder.sandbox;
    sandbox.write_conversation("a", 0, &["> fix the cart", "$! make", "$! make", "Fixed"]);
    sandbox.write_conversation("b", 10, &["> test it", "$ make test", "Passed"]);
    sandbox.write_conversation("c", 20, &["> hello", "Hello"]);
    sandbox.install_agent(agent_cli);
    sandbox.write_file("script.json", json!({"steps": steps}).to_string());
    recorder
}

/// Builds a response with one finding of each of `kinds`. It is valid if `cause` has no number.
fn build_response(kinds: &[&str], cause: &str) -> String {
    let build_finding = |kind| {
        json!({
            "id": kind, "kind": kind, "confidence": "high",
            "action": "Run make before editing. It fails early.", "cause": cause,
            "evidence": [{"statsKey": "sessions[0].totals.compactions", "value": 0}],
        })
    };
    let findings: Vec<_> = kinds.iter().map(build_finding).collect();
    json!({"schemaVersion": 1, "findings": findings}).to_string()
}

fn build_step(kinds: &[&str]) -> Value {
    json!({"reply": build_response(kinds, "The build failed repeatedly.")})
}

#[test]
fn payload_and_validate() {
    let mut recorder = Recorder::with_sample();
    let payload = recorder.record("payload --since all --engine claude").stdout;
    recorder.record("payload --since all --engine claude --json");
    recorder.sandbox.write_file("payload.txt", payload);
    let valid = build_response(&["other"], "The build failed repeatedly.");
    for (name, response) in [
        ("wrong-evidence", valid.replace(r#""value":0"#, r#""value":5"#)),
        ("wrong-number", build_response(&["other"], "It failed 987654 times.")),
        ("wrong-schema", "[]".to_owned()),
        ("valid", valid),
    ] {
        recorder.sandbox.write_file(name, response);
        recorder.record_text_and_json(&[&format!("validate --payload payload.txt --reply {name}")]);
    }
    recorder.assert_snapshot("payload_and_validate");
}

#[test]
fn run_and_history() {
    let steps = [&["stall", "other"][..], &["other"], &["other", "compaction"]].map(build_step);
    let mut recorder = create_recorder("claude", json!(steps));
    recorder.record("run --dry-run");
    for options in ["", "--json", "--format markdown --model opus"] {
        recorder.record(&format!("{RUN} {options}"));
        recorder.advance_clock(1);
    }
    recorder.record_text_and_json(&["history list", "history show", "history raw"]);
    recorder.record_all(&["history show --format html", "history raw --payload"]);
    recorder.record_text_and_json(&["history clear --yes"]);
    recorder.assert_snapshot("run_and_history");
}

#[test]
fn run_with_codex() {
    let steps = json!([build_step(&["other"]), {"capture": "tool-call.jsonl"}, {"capture": "failure-401.jsonl", "exit": 1}]);
    let mut recorder = create_recorder("codex", steps);
    for _ in 0..3 {
        recorder.record(RUN);
        recorder.advance_clock(1);
    }
    recorder.assert_snapshot("run_with_codex");
}

#[test]
fn run_errors() {
    let invalid = json!({"reply": build_response(&["other"], "It failed 987654 times.")});
    let rate_limit = json!({"capture": "error-429.json", "exit": 1});
    let prose = json!({"reply": "Not JSON"});
    let steps = json!([rate_limit, rate_limit, prose, prose, invalid, build_step(&[])]);
    let mut recorder = create_recorder("claude", steps);
    for options in ["", "--json", "", "--attempts 2", "--engine codex", "--agent missing"] {
        recorder.record(&format!("{RUN} {options}"));
        recorder.advance_clock(1);
    }
    recorder.record("history");
    recorder.assert_snapshot("run_errors");
}

#[test]
fn investigate() {
    for agent_cli in ["claude", "codex"] {
        let response = json!({"reply": "Read the Makefile."});
        let steps = json!([build_step(&["other"]), response, response, response, response]);
        let mut recorder = create_recorder(agent_cli, steps);
        recorder.run_setup(RUN);
        recorder.record("investigate --dry-run");
        for options in ["simple", "simple --json", "advanced", "expert"] {
            recorder.advance_clock(1);
            recorder.record(&format!("investigate --yes --workspace tmp --mode {options}"));
        }
        recorder.record_text_and_json(&["history show"]);
        recorder.record("history raw --investigation");
        recorder.assert_snapshot(&format!("investigate_{agent_cli}"));
    }
}
