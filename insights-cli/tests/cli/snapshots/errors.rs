//! Typical errors for each exit code.

use serde_json::json;

use super::recorder::Recorder;

/// Records each command, and asserts that it exits with `exit_code`.
#[track_caller]
fn record_errors(recorder: &mut Recorder, exit_code: i32, commands: &[&str]) {
    for arguments in commands {
        recorder.record(arguments).assert_exit_code(exit_code);
    }
}

#[test]
fn failures() {
    let mut recorder = Recorder::with_sample();
    recorder.sandbox.write_file("invalid.json", "{}");
    recorder.record_all(&[
        "stats --from missing",
        "stats --from missing --json",
        "stats --stats invalid.json",
        "explain 99",
        "session unknown",
        "session 01a2",
        "session",
        "recap",
        "fix undo --yes",
        "compare",
        "history show",
        "history raw unknown",
        "investigate",
        "payload --engine kiro",
        "validate --payload invalid.json --reply invalid.json",
        "problems show p9",
        "pin show unknown",
        "pin remove unknown",
        "key revoke unknown",
        "agent pick missing",
        "config get unknown.key",
        "config set window.days seven",
    ]);
    recorder.sandbox.write_file("own/config.toml", "[window]\ndays = \"seven\"\n");
    record_errors(&mut recorder, 1, &["stats"]);
    recorder.assert_snapshot("errors_failure");
}

#[test]
fn malformed_transcripts() {
    let mut recorder = Recorder::new();
    let valid_line = crate::transcript_lines::build_response("s", 1, 10);
    recorder.sandbox.write_file("logs/s.jsonl", format!("{valid_line}\n{{invalid\n{valid_line}\n"));
    recorder.sandbox.write_file("logs/t.jsonl.zst", "not zstd");
    recorder.record_text_and_json(&["usage --from logs"]);
    recorder.record_all(&["stats --from logs", "scan --from logs"]);
    recorder.assert_snapshot("errors_damaged_transcripts");
}

#[test]
fn invalid_test_clock() {
    let mut recorder = Recorder::new();
    recorder.set_variable("INSIGHTS_TEST_NOW", "tomorrow");
    record_errors(&mut recorder, 1, &["usage"]);
    recorder.assert_snapshot("errors_test_clock");
}

#[test]
fn usage_errors() {
    let mut recorder = Recorder::with_sample();
    let commands = [
        "scna",
        "scan --unknown",
        "--since 7d usage",
        "scan --since soon",
        "scan --since 2027-01-02 --until 2027-01-01",
        "scan --engine unknown",
        "scan --timezone Unknown/Zone",
        "scan --from a --stats b",
        "usage --by unknown",
        "breakdown unknown",
        "breakdown cost --by unknown",
        "compare --at 1d --kind unknown",
        "run --attempts 9",
        "report --budget much",
        "recap --if-idle long",
        "emit finding",
        "statusline",
    ];
    record_errors(&mut recorder, 2, &commands);
    recorder.assert_snapshot("errors_usage");
}

#[test]
fn choice_required_and_cancellation() {
    let mut recorder = Recorder::with_sample();
    recorder.run_setup("scan --since all");
    recorder.sandbox.install_agent("claude");
    recorder.sandbox.write_file("script.json", json!({}).to_string());
    let commands = ["run --since all", "investigate", "history clear", "pin add --name cache"];
    record_errors(&mut recorder, 3, &commands);
    recorder.record_in_terminal("run --since all", &[("[c]ancel?", "c")]);
    recorder.record_in_terminal("fix 1", &[("[y/N]", "n")]);
    recorder.sandbox.install_agent("codex");
    record_errors(&mut recorder, 3, &["run --since all --yes"]);
    recorder.assert_snapshot("errors_choice_and_cancellation");
}
