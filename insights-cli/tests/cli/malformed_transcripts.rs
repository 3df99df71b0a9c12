//! Tests of the warnings, exit codes and memory use for malformed transcripts.

use serde_json::json;

use crate::fixtures::read_transcript;
use crate::sandbox::Sandbox;
use crate::transcript_lines::{build_response, to_jsonl};

#[test]
fn scan_and_usage_report_omitted_malformed_lines() {
    let sandbox = Sandbox::new();
    let truncated_line = &build_response("s", 2, 10).to_string()[..90];
    let text = format!(
        "{}\n{truncated_line}\n\0\0\0\n{}\n",
        build_response("s", 1, 1),
        build_response("s", 3, 100)
    );
    sandbox.write_file(".claude/projects/p/s.jsonl", text);
    for command in ["scan", "usage", "scan"] {
        sandbox
            .run(&format!("{command} --since all"))
            .assert_exit_code(0)
            .assert_stderr_contains("s.jsonl:2: ")
            .assert_stderr_contains("s.jsonl:3: ")
            .assert_stdout_contains("2 invalid lines");
    }
    assert_eq!(sandbox.load_totals()["output"], 101);
}

#[test]
fn session_with_a_malformed_line_is_excluded_from_the_payload() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "logs/a.jsonl",
        read_transcript("1").replacen('\n', "\n{\"type\":\"assist\n", 1),
    );
    let output = sandbox
        .run("stats --json --since all --from logs")
        .assert_exit_code(0)
        .assert_stderr_contains("a.jsonl:2: line omitted");
    assert_eq!(
        (&output.parse_json()["coverage"], &output.parse_json()["totals"]["output"]),
        (&json!("excluded:partial"), &json!(365))
    );
    sandbox
        .run("payload --since all --from logs")
        .assert_exit_code(1)
        .assert_stderr_contains("1 more could be read only in part");
    sandbox.run("stats --from nowhere").assert_exit_code(1);
}

/// Returns a zstd stream that decompresses to `repeat_count` copies of `block`.
fn compress_repeated(block: &[u8], repeat_count: usize) -> Vec<u8> {
    zstd::encode_all(block, 1).unwrap().repeat(repeat_count)
}

#[test]
fn file_that_exceeds_a_limit_is_skipped_within_a_memory_limit() {
    let mebibyte_line = format!("{{\"a\":\"{}\"}}\n", "x".repeat(1 << 20));
    for (name, content, reason) in [
        (
            "long.jsonl.zst",
            compress_repeated(&[b'x'; 1 << 20], 4000),
            "expands past the limit of 2000 times",
        ),
        (
            "bomb.jsonl.zst",
            compress_repeated(mebibyte_line.as_bytes(), 1000),
            "expands past the limit",
        ),
        ("blank.jsonl.zst", compress_repeated(&[b'\n'; 1 << 20], 1000), "lines for its size"),
        ("torn.jsonl.zst", b"not compressed".to_vec(), "torn.jsonl.zst: not read"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write_file("logs/good.jsonl", to_jsonl([build_response("s", 1, 10)]));
        sandbox.write_file(&format!("logs/{name}"), content);
        let limits = "ulimit -d 2000000; export RAYON_NUM_THREADS=2";
        let report = sandbox
            .run_with_limits(limits, "usage --json --since all --from logs")
            .assert_exit_code(1)
            .assert_stderr_contains(reason)
            .parse_json();
        assert_eq!([&report["totals"]["output"], &report["leftOut"]["unreadFiles"]], [10, 1]);
    }
}
