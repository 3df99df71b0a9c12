//! Tests that the index is an archive: no change to a transcript or its directory lowers a total.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::index::{INDEX_FILE, TRANSCRIPT_FILE, wait_for_mtime_tick};
use crate::sandbox::{Sandbox, read_files_recursively, wait_until};
use crate::transcript_lines::{build_response, to_jsonl};

const PROJECTS_DIR: &str = ".claude/projects";

/// Creates a sandbox with the sample in the engines' directories, indexes it, and returns its
/// totals.
fn index_sample() -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("sample/projects", PROJECTS_DIR);
    sandbox.copy_fixture("sample/sessions", ".codex/sessions");
    wait_for_mtime_tick();
    let totals = sandbox.load_totals();
    (sandbox, totals)
}

fn delete_claude_transcripts(sandbox: &Sandbox) {
    read_files_recursively(&sandbox.path(PROJECTS_DIR))
        .into_keys()
        .for_each(|path| fs::remove_file(path).unwrap());
}

fn count_deleted_transcripts(sandbox: &Sandbox) -> Value {
    sandbox.run("index --json").assert_exit_code(0).parse_json()["vanished"].take()
}

#[test]
fn truncated_transcript_retains_its_requests_and_findings() {
    let truncations: [fn(&[&str]) -> String; 3] = [
        |_| String::new(),
        |lines| to_jsonl(&lines[lines.len() / 2..]),
        |lines| to_jsonl(&lines[..lines.len() / 2]),
    ];
    for truncate in truncations {
        let (sandbox, totals) = index_sample();
        let records = sandbox.load_records("");
        let mut transcripts = read_files_recursively(&sandbox.path(""));
        transcripts
            .retain(|path, _| path.extension().is_some_and(|extension| extension == "jsonl"));
        for (path, content) in transcripts {
            let lines: Vec<_> = str::from_utf8(&content).unwrap().lines().collect();
            fs::write(path, truncate(&lines)).unwrap();
        }
        assert_eq!(sandbox.load_totals(), totals);
        for (actual, expected) in sandbox.load_records("").iter().zip(&records) {
            assert_eq!(actual, expected);
        }
        assert_eq!(count_deleted_transcripts(&sandbox), 8);
        assert_eq!(
            sandbox.run("index forget --yes --json").assert_exit_code(0).parse_json()["forgotten"],
            8
        );
        assert_ne!(sandbox.load_totals(), totals);
    }
}

#[test]
fn unreadable_transcript_retains_its_requests() {
    let sandbox = Sandbox::new();
    let compressed = format!("{TRANSCRIPT_FILE}.zst");
    sandbox.write_file(
        &compressed,
        zstd::encode_all(to_jsonl([build_response("s", 1, 7)]).as_bytes(), 1).unwrap(),
    );
    let totals = sandbox.load_totals();
    sandbox.write_file(&compressed, "not compressed");
    wait_for_mtime_tick();
    for _ in 0..2 {
        let output = sandbox
            .run("usage --json --since all")
            .assert_exit_code(1)
            .assert_stderr_contains("s.jsonl.zst: not read");
        assert_eq!(output.parse_json()["totals"], totals);
    }
}

#[test]
fn retained_events_count_for_a_moved_root_but_not_for_another_profile() {
    let (mut sandbox, totals) = index_sample();
    delete_claude_transcripts(&sandbox);
    sandbox.write_file("profile/projects/.keep", "");
    sandbox.variables.push(("CLAUDE_CONFIG_DIR", sandbox.path("profile").display().to_string()));
    wait_for_mtime_tick();
    let get_scan_cost =
        || sandbox.run("scan --json --since all").parse_json()["spend"]["costUsd"].take();
    assert!(get_scan_cost().as_f64() < totals["costUsd"].as_f64());
    assert_eq!(count_deleted_transcripts(&sandbox), 0);
    assert_eq!(
        sandbox.run("index forget --yes --json").assert_exit_code(0).parse_json()["forgotten"],
        0
    );

    get_scan_cost();
    fs::remove_dir_all(sandbox.path(".claude")).unwrap();
    assert_eq!(get_scan_cost(), totals["costUsd"]);
    assert_eq!(count_deleted_transcripts(&sandbox), 6);
    assert_eq!(
        sandbox.run("index forget --yes --json").assert_exit_code(0).parse_json()["forgotten"],
        6
    );
}

#[test]
fn new_directory_at_the_path_of_a_moved_root_hides_no_events() {
    let (mut sandbox, totals) = index_sample();
    delete_claude_transcripts(&sandbox);
    fs::rename(sandbox.path(".claude"), sandbox.path("moved")).unwrap();
    fs::create_dir_all(sandbox.path(PROJECTS_DIR)).unwrap();
    sandbox.variables.push(("CLAUDE_CONFIG_DIR", sandbox.path("moved").display().to_string()));
    // Without creation times, the two directories are indistinguishable.
    let has_creation_times = sandbox.path(PROJECTS_DIR).metadata().unwrap().created().is_ok();
    assert_eq!(sandbox.load_totals() == totals, has_creation_times);
}

#[test]
fn appended_and_moved_transcript_is_not_counted_as_deleted() {
    let sandbox = Sandbox::new();
    sandbox.write_file(TRANSCRIPT_FILE, to_jsonl([build_response("s", 1, 1)]));
    sandbox.load_totals();
    fs::remove_file(sandbox.path(TRANSCRIPT_FILE)).unwrap();
    sandbox.write_file(
        ".claude/projects/moved/s.jsonl",
        to_jsonl([build_response("s", 1, 1), build_response("s", 2, 1)]),
    );
    assert_eq!(count_deleted_transcripts(&sandbox), 0);
}

#[test]
fn adding_and_removing_a_backup_root_changes_no_total() {
    let (sandbox, totals) = index_sample();
    sandbox.copy_fixture("sample", "backup");
    delete_claude_transcripts(&sandbox);
    sandbox
        .run(&format!("config set folders {}", sandbox.path("backup").display()))
        .assert_exit_code(0);
    assert_eq!(sandbox.load_totals(), totals);
    sandbox.run("config unset folders").assert_exit_code(0);
    assert_eq!(sandbox.load_totals(), totals);
    sandbox.run("index forget --yes").assert_exit_code(0);
    let remaining = sandbox.load_totals();
    fs::remove_dir_all(sandbox.path("backup")).unwrap();
    assert_eq!(sandbox.load_totals(), remaining);
}

#[test]
fn corrupt_index_is_salvaged_and_forget_deletes_its_copy() {
    let (sandbox, totals) = index_sample();
    delete_claude_transcripts(&sandbox);
    let corrupt_index = |get_offset: fn(&[u8]) -> usize| {
        let mut bytes = fs::read(sandbox.path(INDEX_FILE)).unwrap();
        let offset = get_offset(&bytes);
        bytes[offset] ^= 0x55;
        sandbox.write_file(INDEX_FILE, bytes);
        sandbox.run("usage --json --since all")
    };
    assert_eq!(
        corrupt_index(|_| 0)
            .assert_exit_code(0)
            .assert_stderr_contains("8 of its 8 transcripts")
            .parse_json()["totals"],
        totals
    );
    let find_events =
        |bytes: &[u8]| bytes.windows(14).position(|window| window == b"/home/dev/site").unwrap();
    let output = corrupt_index(find_events)
        .assert_exit_code(1)
        .assert_stderr_contains("7 of its 8 transcripts");
    output.assert_stderr_contains(
        "87f7e4358670.jsonl: not read: the file is deleted, and its events in the index were corrupt",
    );

    let purge_result = sandbox.run("index forget --yes --json").assert_exit_code(0).parse_json();
    assert_eq!(purge_result, json!({"forgotten": 5, "damagedCopies": 2}));
    let contains_session_id =
        |content: &Vec<u8>| content.windows(8).any(|bytes| bytes == b"4b68c5dd");
    assert!(!read_files_recursively(&sandbox.path("own")).values().any(contains_session_id));
}

#[test]
fn statusline_and_hook_index_a_small_transcript() {
    let sandbox = Sandbox::new();
    let input = json!({"transcript_path": sandbox.path(TRANSCRIPT_FILE), "cwd": "/"}).to_string();
    sandbox.write_file(TRANSCRIPT_FILE, "");
    for id in 1..3 {
        sandbox.append_file(TRANSCRIPT_FILE, &to_jsonl([build_response("s", id, 10)]));
        sandbox.run_with_stdin(&input, "statusline").assert_exit_code(0);
    }
    fs::remove_file(sandbox.path(TRANSCRIPT_FILE)).unwrap();
    assert_eq!(sandbox.load_totals()["output"], 20);

    sandbox.write_file(TRANSCRIPT_FILE, to_jsonl([build_response("hooked-session", 3, 100)]));
    sandbox.run_with_stdin(&input, "pin hook").assert_exit_code(0);
    let journal = sandbox.path(&format!("{INDEX_FILE}-journal"));
    let read_index =
        || String::from_utf8_lossy(&fs::read(sandbox.path(INDEX_FILE)).unwrap()).into_owned();
    wait_until("the hook to index the session", || {
        read_index().contains("hooked-session") && !journal.exists()
    });
    fs::remove_file(sandbox.path(TRANSCRIPT_FILE)).unwrap();
    assert_eq!(sandbox.load_totals()["output"], 120);
}

#[test]
fn old_modification_time_hides_no_recent_event() {
    let sandbox = Sandbox::new();
    let now = chrono::DateTime::<chrono::Utc>::from(SystemTime::now());
    let mut line = build_response("s", 1, 7);
    line["timestamp"] = now.to_rfc3339().into();
    sandbox.write_file(TRANSCRIPT_FILE, to_jsonl([line]));
    let file = File::open(sandbox.path(TRANSCRIPT_FILE)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000)).unwrap();
    wait_for_mtime_tick();
    let get_output = |options: &str| {
        sandbox.run(&format!("usage --json --since 7d {options}")).parse_json()["totals"]["output"]
            .take()
    };
    assert_eq!(["", "", "--from .claude", "--from .claude"].map(get_output), [7; 4]);
    fs::remove_file(sandbox.path(TRANSCRIPT_FILE)).unwrap();
    assert_eq!(get_output(""), 7);
}

/// Creates a sandbox with an index of format 1, whose transcripts are all deleted.
fn restore_format_1() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.restore_fixture("events-1-fields.db", INDEX_FILE);
    sandbox
}

#[test]
fn migration_survives_a_kill_and_a_full_disk() {
    let totals = restore_format_1().load_totals();
    assert_eq!(totals["output"], 35_186);
    for delay in 0..20 {
        let sandbox = restore_format_1();
        let mut child = sandbox.build_command("index").spawn().unwrap();
        let journal = sandbox.path(&format!("{INDEX_FILE}-journal"));
        while !journal.exists() && child.try_wait().unwrap().is_none() {}
        std::thread::sleep(Duration::from_micros(delay * delay * 50));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(sandbox.load_totals(), totals);
    }
    let output =
        restore_format_1().run_with_limits("trap '' XFSZ; ulimit -f 0", "usage --json --since all");
    assert_eq!(
        output.assert_exit_code(0).assert_stderr_contains("not updated").parse_json()["totals"],
        totals
    );
}
