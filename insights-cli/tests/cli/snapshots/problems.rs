//! `emit`, `problems` and `key`.

use serde_json::json;

use super::recorder::Recorder;
use crate::ledger::{build_command_transcript, build_finding};

const EMIT: &str = "emit finding --category tooling --file Makefile --where building";

/// A finding with every optional field, whose duration is measured in the session `s1`.
pub const EMIT_TIMED: &str = "emit finding --id port --item shop@fix/cart --category tooling \
    --title 'The <dev> server port is taken' --file Makefile --line 3 --where 'starting the server' \
    --detail 'It exits at once' --cause 'An old server runs' --suggestion 'Stop it first' \
    --command 'make serve' --error 'error: port 80 is in use' --test serves --symbol main \
    --rule-path AGENTS.md --rule-quote 'Run make serve.' --rule-failure wrong --session s1";

/// Writes the sessions `s1` and `s2`, in which the same command fails.
pub fn write_failing_sessions(recorder: &Recorder) {
    let commands = [
        ("make serve", Err("Exit code 2\nerror: port 80 is in use")),
        ("ls", Ok("Makefile")),
        ("make serve", Ok("listening")),
    ];
    for (id, day) in [("s1", 1), ("s2", 2)] {
        let path = format!(".claude/projects/shop/{id}.jsonl");
        recorder.sandbox.write_file(&path, build_command_transcript(id, day, &commands));
    }
}

#[test]
fn emit_and_query() {
    let mut recorder = Recorder::new();
    write_failing_sessions(&recorder);
    let similar = format!("{EMIT} --item b --id clash --title 'Server ports clash'");
    recorder.record_text_and_json(&[
        "emit finding --find port --session s1",
        &format!("{EMIT} --item a --id untimed --title Untimed --session s1"),
        EMIT_TIMED,
        &similar,
    ]);
    recorder.advance_clock(1);
    recorder.record(&format!("{similar} --problem p1 --link-reason 'Same port'"));
    recorder.advance_clock(1);
    let batch = json!([
        build_finding("1", "Cache is locked", json!({"category": "context"})),
        build_finding("2", "The locked cache", json!({})),
    ]);
    recorder.sandbox.write_file("batch.json", batch.to_string());
    recorder.record_text_and_json(&["emit findings batch.json"]);
    recorder.record_with_stdin("emit findings -", r#"[{"titel": "x"}]"#);
    recorder.record_text_and_json(&[
        "problems list",
        "problems show p1",
        "problems summary",
        "problems item shop@fix/cart",
        "problems --sort lastSeen --limit 1",
    ]);
    recorder.assert_snapshot("problems");
}

#[test]
fn mine() {
    let mut recorder = Recorder::new();
    write_failing_sessions(&recorder);
    recorder.record_text_and_json(&["problems mine", "problems show p1"]);
    recorder.assert_snapshot("problems_mine");
}

#[test]
fn api_keys() {
    let mut recorder = Recorder::new();
    recorder.record_all(&["key create --name dashboard", "key create --item shop@fix/cart --json"]);
    recorder.record("key list");
    let list = recorder.record("key list --json").parse_json();
    for (key, options) in list["keys"].as_array().unwrap().iter().zip(["", "--json"]) {
        recorder.record(&format!("key revoke {} {options}", key["id"].as_str().unwrap()));
    }
    recorder.assert_snapshot("api_keys");
}
