//! The commands that analyze sessions without a model.

use super::recorder::{Recorder, assert_snapshot};
use crate::fixtures::restore_opencode_database;

#[test]
fn scan() {
    let mut recorder = Recorder::with_sample();
    recorder.record_text_and_json(&["scan --since all"]);
    recorder.record_all(&["scan --since all --all", "scan --since all --format markdown"]);
    recorder.advance_clock(1);
    recorder.record_all(&["", "scan --since all --engine codex --format html"]);
    recorder.assert_snapshot("scan");
}

/// Other snapshots replace the stylesheet with a placeholder.
#[test]
fn stylesheet() {
    let html = Recorder::new().run_setup("scan --format html").stdout;
    let (_, remainder) = html.split_once("<style>").unwrap();
    assert_snapshot("stylesheet", remainder.split_once("</style>").unwrap().0);
}

#[test]
fn explain() {
    let mut recorder = Recorder::with_sample();
    let scan = recorder.run_setup("scan --since all --json").parse_json();
    for number in 1..=scan["findings"].as_array().unwrap().len() {
        recorder.record(&format!("explain {number}"));
    }
    recorder.record_all(&["explain 1 --json", "explain failing-command --json"]);
    recorder.assert_snapshot("explain");
}

#[test]
fn session() {
    let mut recorder = Recorder::with_sample();
    recorder.copy_fixture("claude/projects", "captured");
    recorder.record_all(&["session 7eb938fe", "session 4b68c5dd", "session 01a2c107"]);
    recorder.record_text_and_json(&["session 9999 --from captured"]);
    recorder.assert_snapshot("session");
}

#[test]
fn usage() {
    let mut recorder = Recorder::with_sample();
    recorder.record_text_and_json(&["usage"]);
    for grouping in ["week", "month", "block", "project", "model", "session"] {
        recorder.record(&format!("usage --by {grouping}"));
        recorder.record(&format!("usage --by {grouping} --engine codex --since all --json"));
    }
    recorder.record_all(&[
        "usage --csv",
        "usage --by session --format csv --project site",
        "usage --since 2026-12-29 --until 2026-12-30 --timezone Asia/Tokyo",
    ]);
    recorder.assert_snapshot("usage");
}

#[test]
fn stats() {
    let mut recorder = Recorder::with_sample();
    recorder.record("stats --since all");
    let records = recorder.record("stats --since all --project site --json").stdout;
    recorder.record_with_stdin("stats --since all --stats -", &records);
    recorder.assert_snapshot("stats");
}

#[test]
fn all_engines() {
    let mut recorder = Recorder::new();
    for engine in ["claude", "codex", "copilot", "gemini", "kiro"] {
        recorder.copy_fixture(engine, &format!(".{engine}"));
    }
    restore_opencode_database(&recorder.sandbox);
    recorder.record_all(&[
        "stats --since all",
        "usage --since all --by model",
        "scan --since all --all",
        "scan --since all --engine kiro",
        "stats --since all --engine gemini --json",
        "stats --since all --engine kiro --json",
    ]);
    recorder.assert_snapshot("all_engines");
}

#[test]
fn breakdown() {
    let mut recorder = Recorder::with_sample();
    recorder.record_text_and_json(&["breakdown cost --by engine", "breakdown cache-miss"]);
    recorder.record_all(&[
        "breakdown failure-rate --by project,length",
        "breakdown tokens --by weekday,time-of-day",
        "breakdown waste.polling --by model",
    ]);
    recorder.assert_snapshot("breakdown");
}

#[test]
fn no_sessions() {
    let mut recorder = Recorder::new();
    recorder.record_text_and_json(&[
        "scan",
        "usage",
        "stats",
        "breakdown cost",
        "compare --at 2027-01-01",
        "report --local",
        "flywheel --local",
        "problems",
        "problems summary",
        "problems mine",
        "history",
        "fix list",
        "pin",
        "key",
        "agent",
    ]);
    recorder.assert_snapshot("no_sessions");
}
