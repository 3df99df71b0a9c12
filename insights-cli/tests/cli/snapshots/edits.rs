//! The commands that edit the user's files, and `compare`.

use super::recorder::Recorder;

#[test]
fn fix() {
    let mut recorder = Recorder::with_sample();
    recorder.sandbox.write_file(".claude/settings.json", "{\n  \"model\": \"opus\"\n}\n");
    let scan = recorder.run_setup("scan --since all --json").parse_json();
    for number in 1..=scan["findings"].as_array().unwrap().len() {
        recorder.record(&format!("fix {number}"));
    }
    recorder.record_all(&["fix", "fix 1 --yes", "fix 1 --yes"]);
    recorder.record_file(".claude/settings.json");
    recorder.advance_clock(1);
    recorder.record("fix polling --yes --json");
    recorder.record_file(".codex/AGENTS.md");
    recorder.record_text_and_json(&["fix list", "compare"]);
    recorder.advance_clock(1);
    recorder.record_all(&["fix undo", "fix undo --yes --json", "fix undo --yes", "fix list"]);
    recorder.record_file(".claude/settings.json");
    recorder.record_file(".codex/AGENTS.md");
    recorder.assert_snapshot("fix");
}

#[test]
fn compare() {
    let mut recorder = Recorder::with_sample();
    recorder.record_text_and_json(&[
        "compare --at 2026-12-30",
        "compare --at 2026-12-30 --kind cache-miss",
    ]);
    recorder.assert_snapshot("compare");
}

#[test]
fn init() {
    let mut recorder = Recorder::new();
    recorder.sandbox.create_symlink(env!("CARGO_BIN_EXE_insights"), "bin/insights");
    recorder.sandbox.write_file(".claude/settings.json", "{\n  \"model\": \"opus\"\n}\n");
    recorder.sandbox.write_file(".codex/config.toml", "model = 'm'\n");
    recorder.record_all(&["init", "init --yes --engine claude", "init --yes --json", "init --yes"]);
    for path in [".claude/settings.json", ".claude.json", ".codex/config.toml"] {
        recorder.record_file(path);
    }
    recorder.record_all(&["init --undo --yes --engine codex --json", "init --undo --yes"]);
    recorder.assert_snapshot("init");
}
