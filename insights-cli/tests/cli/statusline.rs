//! Tests of `statusline`.

use rusqlite::Connection;
use serde_json::json;

use crate::index::{INDEX_FILE, TRANSCRIPT_FILE, build_padded_responses, wait_for_mtime_tick};
use crate::sandbox::{CommandOutput, Sandbox};
use crate::transcript_lines::{build_response, merge_json, to_jsonl};

fn run_statusline(sandbox: &Sandbox, options: &str) -> CommandOutput {
    let input = json!({"transcript_path": sandbox.path(TRANSCRIPT_FILE), "model": {"id": "any"}});
    sandbox.run_with_stdin(&input.to_string(), &format!("statusline {options}")).assert_exit_code(0)
}

#[test]
fn statusline_prints_cost_context_waste_and_cache_expiry() {
    let sandbox = Sandbox::new();
    assert_eq!(run_statusline(&sandbox, "").stdout, "No requests yet\n");
    let build_cache_write = |id, year| {
        let usage = json!({"input_tokens": 0, "cache_creation_input_tokens": 80_000});
        let timestamp = format!("{year}-01-01T12:00:00Z");
        to_jsonl([merge_json(
            build_response("s", id, 0),
            json!({"timestamp": timestamp, "message": {"usage": usage}}),
        )])
    };
    sandbox.write_file(TRANSCRIPT_FILE, build_cache_write(1, 2020));
    assert_eq!(
        run_statusline(&sandbox, "").stdout,
        "$0.30 · 80.0k context · $0.00 waste · cache expired\n"
    );
    sandbox.append_file(TRANSCRIPT_FILE, &build_cache_write(2, 2099));
    assert_eq!(
        run_statusline(&sandbox, "").stdout,
        "$0.60 · 80.0k context · $0.28 waste · cache until 12:05\n"
    );
    sandbox.run_with_stdin("{}", "statusline").assert_exit_code(2);
}

#[test]
fn statusline_reads_appended_lines_and_does_not_block_on_a_writer() {
    let sandbox = Sandbox::new();
    sandbox.write_file(TRANSCRIPT_FILE, build_padded_responses(0..60));
    wait_for_mtime_tick();
    let get_tokens = || run_statusline(&sandbox, "--json").parse_json()["tokens"].take();
    assert_eq!(get_tokens(), 60 * 1010);
    sandbox.append_file(TRANSCRIPT_FILE, &build_padded_responses(60..61));
    assert_eq!(get_tokens(), 61 * 1010);
    let writer = Connection::open(sandbox.path(INDEX_FILE)).unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
    sandbox.append_file(TRANSCRIPT_FILE, &build_padded_responses(61..62));
    assert_eq!(get_tokens(), 62 * 1010);
}
