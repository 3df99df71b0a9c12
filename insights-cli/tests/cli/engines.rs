//! Tests that every command accepts the sessions of every engine.

use rusqlite::Connection;

use crate::fixtures::install_all_engines;
use crate::sandbox::Sandbox;

#[test]
fn every_command_succeeds_for_every_engine() {
    let sandbox = install_all_engines();
    sandbox.write_file("own/config.toml", "window.minSessions = 1");
    for engine in ["cc", "codex", "opencode", "copilot", "gemini", "kiro"] {
        let records = sandbox.load_records(&format!("--engine {engine}"));
        assert!(records.iter().all(|record| record["engine"] == engine));
        let session = format!("session {}", records[0]["sessionId"].as_str().unwrap());
        for command in ["scan", "usage", "stats", "payload", &session] {
            let output = sandbox
                .run(&format!("{command} --since all --engine {engine}"))
                .assert_exit_code(0);
            assert!(!output.stdout.is_empty(), "{command} {engine}");
        }
    }
}

#[test]
fn scan_reports_that_kiro_records_no_tokens_in_either_directory() {
    for directory in [".kiro", ".copilot"] {
        let sandbox = Sandbox::new();
        sandbox.copy_fixture("kiro", directory);
        assert_eq!(sandbox.load_records("--engine kiro").len(), 1);
        sandbox.run("scan --since all").assert_exit_code(0).assert_stdout_contains("no tokens");
    }
}

#[test]
fn unknown_opencode_schema_is_an_error() {
    let (sandbox, path) = (Sandbox::new(), ".local/share/opencode/opencode.db");
    sandbox.write_file(path, "");
    let database = Connection::open(sandbox.path(path)).unwrap();
    database.execute_batch("CREATE TABLE session_v9 (id)").unwrap();
    sandbox.run("usage").assert_exit_code(1).assert_stderr_contains("opencode.db: not read");
}
