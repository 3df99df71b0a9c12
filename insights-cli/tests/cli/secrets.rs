//! Tests that no secret is stored or sent, whichever field contains it.

use serde_json::json;

use crate::ledger::{build_command_transcript, build_finding, emit_findings};
use crate::sandbox::{Sandbox, read_files_recursively};

const TOKEN: &str = "Zq8vK2mXw9-Lp4Tz7Rb1Nc5Hd3";

#[track_caller]
fn assert_not_stored(sandbox: &Sandbox, secret: &str) {
    for (path, content) in read_files_recursively(&sandbox.path("own")) {
        assert!(
            !String::from_utf8_lossy(&content).contains(secret),
            "{} has {secret}",
            path.display()
        );
    }
}

#[test]
fn every_field_of_a_finding_is_masked() {
    let sandbox = Sandbox::new();
    let field_names = [
        "item",
        "file",
        "where",
        "detail",
        "cause",
        "suggestion",
        "command",
        "error",
        "test",
        "symbol",
    ];
    let mut fields: serde_json::Value =
        field_names.into_iter().map(|name| (name, format!("a {TOKEN}"))).collect();
    fields["rule"] = json!({"path": TOKEN, "quote": TOKEN, "failure": "wrong"});
    emit_findings(&sandbox, &[build_finding(TOKEN, TOKEN, fields)]).assert_exit_code(0);
    assert_not_stored(&sandbox, TOKEN);
}

#[test]
fn password_in_a_failed_command_is_neither_stored_nor_sent() {
    let sandbox = Sandbox::new();
    let commands = [
        ("swordfish", Err("bash: swordfish: command not found")),
        ("sqlcmd -U sa -P swordfish9", Err("error: login with swordfish9 failed")),
        ("deploy now", Err("password: |\n  swordfish is invalid")),
    ];
    for (day, id) in (1..).zip(["a", "b", "c"]) {
        sandbox.write_file(
            &format!(".claude/projects/p/{id}.jsonl"),
            build_command_transcript(id, day, &commands.repeat(4)),
        );
    }
    assert_eq!(
        sandbox.run("problems mine --json").assert_exit_code(0).parse_json()["recurring"],
        1
    );
    sandbox.run("scan --since all").assert_exit_code(0);
    let payload = sandbox.run("payload --since all").assert_exit_code(0).stdout;
    assert!(payload.contains("sqlcmd") && !payload.contains("swordfish"));
    assert_not_stored(&sandbox, "swordfish");
}

#[test]
fn token_in_a_file_path_is_not_sent() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("claude", ".claude");
    for (path, content) in read_files_recursively(&sandbox.path(".claude/projects")) {
        let text =
            String::from_utf8_lossy(&content).replace("src/cart", &format!("src/{TOKEN}/cart"));
        std::fs::write(path, text).unwrap();
    }
    let payload = sandbox.run("payload --since all").assert_exit_code(0).stdout;
    assert!(payload.contains("/[masked]/cart.py") && !payload.contains(TOKEN));
}
