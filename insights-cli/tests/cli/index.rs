//! Tests that the index gives the results of a full parse, and retains the events of deleted
//! transcripts.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use serde_json::json;

use crate::fixtures::install_all_engines;
use crate::sandbox::{CommandOutput, Sandbox};
use crate::transcript_lines::{build_response, merge_json, to_jsonl};

pub const TRANSCRIPT_FILE: &str = ".claude/projects/p/s.jsonl";
pub const INDEX_FILE: &str = "own/events.db";

/// Builds responses of 10 output tokens each. With 30, a file is large enough for a checkpoint.
pub fn build_padded_responses(ids: std::ops::Range<u32>) -> String {
    to_jsonl(
        ids.map(|id| {
            merge_json(build_response("s", id, 10), json!({"padding": "x".repeat(40_000)}))
        }),
    )
}

/// Waits until modification times are in the past, so that file fingerprints are stable.
pub fn wait_for_mtime_tick() {
    std::thread::sleep(Duration::from_millis(40));
}

/// Asserts that indexed and cached results equal unindexed ones, and returns the output tokens.
#[track_caller]
fn load_verified_output_tokens(sandbox: &Sandbox) -> u64 {
    wait_for_mtime_tick();
    let settings = fs::read_to_string(sandbox.path("own/config.toml")).unwrap_or_default();
    sandbox.write_file("cold/config.toml", format!("index.enabled = false\n{settings}"));
    for arguments in
        ["stats --json --since all", "scan --json --since all", "scan --json --since all"]
    {
        let unindexed =
            sandbox.build_command(arguments).env("INSIGHTS_HOME", sandbox.path("cold")).output();
        let (unindexed, indexed) =
            (CommandOutput::from(unindexed.unwrap()), sandbox.run(arguments));
        match arguments.starts_with("scan") {
            true => assert_eq!(unindexed.parse_json()["spend"], indexed.parse_json()["spend"]),
            false => {
                assert_eq!((unindexed.stdout, unindexed.stderr), (indexed.stdout, indexed.stderr))
            }
        }
    }
    sandbox.load_totals()["output"].as_u64().unwrap()
}

#[test]
fn index_detects_appends_and_in_place_edits() {
    let sandbox = Sandbox::new();
    sandbox.write_file(TRANSCRIPT_FILE, build_padded_responses(0..30));
    assert_eq!(load_verified_output_tokens(&sandbox), 300);
    let appended_lines = build_padded_responses(30..32);
    sandbox.append_file(TRANSCRIPT_FILE, &appended_lines[..50_000]);
    assert_eq!(load_verified_output_tokens(&sandbox), 310);
    sandbox.append_file(TRANSCRIPT_FILE, &appended_lines[50_000..]);
    assert_eq!(load_verified_output_tokens(&sandbox), 320);

    let modified = fs::metadata(sandbox.path(TRANSCRIPT_FILE)).unwrap().modified().unwrap();
    let build_edited_line = |output: u32| {
        build_padded_responses(15..16)
            .replace(r#""output_tokens":10"#, &format!(r#""output_tokens":{output}"#))
    };
    sandbox.write_file(
        TRANSCRIPT_FILE,
        build_padded_responses(0..15) + &build_edited_line(99) + &build_padded_responses(16..32),
    );
    File::open(sandbox.path(TRANSCRIPT_FILE)).unwrap().set_modified(modified).unwrap();
    assert_eq!(load_verified_output_tokens(&sandbox), 409);
    sandbox.write_file(
        TRANSCRIPT_FILE,
        build_padded_responses(0..15) + &build_edited_line(20) + &build_padded_responses(16..33),
    );
    assert_eq!(load_verified_output_tokens(&sandbox), 340);
}

#[test]
fn deleted_transcripts_survive_a_rebuild_and_are_repriced_until_purged() {
    let sandbox = Sandbox::new();
    let old_response =
        merge_json(build_response("s", 1, 0), json!({"timestamp": "2020-01-01T00:00:00Z"}));
    sandbox.write_file(TRANSCRIPT_FILE, to_jsonl([old_response]));
    File::open(sandbox.path(TRANSCRIPT_FILE))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_577_836_900))
        .unwrap();
    sandbox.write_file(".claude/projects/p/kept.jsonl", to_jsonl([build_response("kept", 2, 0)]));
    sandbox.run("scan --since 2027-01-01").assert_exit_code(0);
    fs::remove_file(sandbox.path(TRANSCRIPT_FILE)).unwrap();
    assert_eq!(sandbox.run("index rebuild --json").assert_exit_code(0).parse_json()["vanished"], 1);
    sandbox.run("index").assert_exit_code(0);

    let get_scan_cost = || {
        sandbox.run("scan --json --since all").assert_exit_code(0).parse_json()["spend"]["costUsd"]
            .take()
    };
    assert_eq!(get_scan_cost(), 0.006);
    sandbox.write_file("own/config.toml", "[prices.claude-sonnet-4-6]\ninput = 30");
    assert_eq!(get_scan_cost(), 0.06);
    assert_ne!(sandbox.run("index forget").exit_code, 0);
    sandbox.run("index forget --yes --engine codex").assert_exit_code(0);
    assert_eq!(get_scan_cost(), 0.06);
    sandbox.run("index forget --yes").assert_exit_code(0);
    assert_eq!(get_scan_cost(), 0.03);
}

#[test]
fn from_paths_and_default_roots_have_separate_indexes() {
    let sandbox = Sandbox::new();
    sandbox.write_file(TRANSCRIPT_FILE, to_jsonl([build_response("s", 1, 1)]));
    sandbox.write_file("theirs/t.jsonl", to_jsonl([build_response("t", 2, 10)]));
    let get_external_output = || {
        sandbox.run("usage --json --since all --from theirs").parse_json()["totals"]["output"]
            .take()
    };
    assert_eq!(
        [get_external_output(), sandbox.load_totals()["output"].take(), get_external_output()],
        [10, 1, 10]
    );
    fs::remove_file(sandbox.path("theirs/t.jsonl")).unwrap();
    assert_eq!([get_external_output(), sandbox.load_totals()["output"].take()], [0, 1]);
}

#[test]
fn eight_concurrent_processes_agree_and_index_every_transcript() {
    let sandbox = install_all_engines();
    let spawn_process = |_| sandbox.build_command("usage --json --since all").spawn().unwrap();
    let outputs = [(); 8]
        .map(spawn_process)
        .map(|child| CommandOutput::from(child.wait_with_output().unwrap()).assert_exit_code(0));
    fs::remove_dir_all(sandbox.path(".claude")).unwrap();
    let totals = sandbox.load_totals();
    for output in outputs {
        assert_eq!((&output.parse_json()["totals"], &*output.stderr), (&totals, ""));
    }
}

#[test]
fn kill_during_a_rebuild_loses_no_event() {
    let sandbox = install_all_engines();
    let totals = sandbox.load_totals();
    fs::remove_dir_all(sandbox.path(".codex")).unwrap();
    for delay in 0..25 {
        let mut child = sandbox.build_command("index rebuild").spawn().unwrap();
        // Odd rounds wait until a write is in progress.
        let journal = sandbox.path(&format!("{INDEX_FILE}-journal"));
        std::thread::sleep(Duration::from_millis(delay * 2));
        while delay % 2 == 1 && !journal.exists() && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(sandbox.load_totals(), totals);
    }
}

#[test]
fn full_disk_does_not_prevent_a_result() {
    let sandbox = Sandbox::new();
    let get_scan_tokens = || {
        let output =
            sandbox.run_with_limits("trap '' XFSZ; ulimit -f 0", "scan --json --since all");
        output.assert_exit_code(0).assert_stderr_contains("not updated").parse_json()["spend"]["tokens"].take()
    };
    sandbox.write_file(TRANSCRIPT_FILE, to_jsonl([build_response("s", 1, 1)]));
    assert_eq!(get_scan_tokens(), 1001);
    sandbox.load_totals();
    fs::remove_file(sandbox.path(TRANSCRIPT_FILE)).unwrap();
    sandbox.write_file(".claude/projects/p/t.jsonl", to_jsonl([build_response("t", 2, 10)]));
    assert_eq!(get_scan_tokens(), 2011);
    assert_eq!(sandbox.load_totals()["output"], 11);
}

#[test]
fn corrupt_index_is_replaced_and_newer_index_is_unmodified() {
    let sandbox = Sandbox::new();
    sandbox.write_file(TRANSCRIPT_FILE, to_jsonl([build_response("s", 1, 1)]));
    sandbox.write_file(INDEX_FILE, "no database".repeat(100));
    let output = sandbox
        .run("usage --json --since all")
        .assert_exit_code(1)
        .assert_stderr_contains("none of its transcripts");
    assert_eq!(output.parse_json()["totals"], sandbox.load_totals());

    Connection::open(sandbox.path(INDEX_FILE))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(sandbox.path(INDEX_FILE)).unwrap();
    let output = sandbox
        .run("usage --json --since all")
        .assert_exit_code(1)
        .assert_stderr_contains("format 99 needs a newer");
    assert_eq!(output.parse_json()["totals"]["output"], 1);
    assert!(fs::read(sandbox.path(INDEX_FILE)).unwrap() == before);
}

#[test]
fn index_contains_no_conversation_text_or_command() {
    let sandbox = install_all_engines();
    sandbox.append_file(".copilot/session-state/summed/events.jsonl", "Fix the cart.\n");
    sandbox.load_totals();
    let stored = fs::read(sandbox.path(INDEX_FILE)).unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("src/cart.py"));
    for text in ["Fix the cart", "Working on it", "def total", "1 failed", "run dev"] {
        assert!(!stored.contains(text), "{text}");
    }
}
