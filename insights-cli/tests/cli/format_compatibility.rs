//! Tests that files in the first release's formats are readable. `archive.rs` and `ledger.rs` test
//! the two databases.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{FIXTURES, Sandbox};

/// Creates a sandbox from `home-1.json`, which maps each file in `/home/dev` to its content.
fn restore_format_1_home() -> Sandbox {
    let sandbox = Sandbox::with_rules(&[]);
    sandbox.restore_fixture("home-1.json", "home.json");
    let files = fs::read_to_string(sandbox.path("home.json"))
        .unwrap()
        .replace("/home/dev/", sandbox.path("").to_str().unwrap());
    serde_json::from_str::<BTreeMap<String, String>>(&files)
        .unwrap()
        .iter()
        .for_each(|(name, text)| sandbox.write_file(name, text));
    sandbox.create_symlink(format!("{FIXTURES}/sample"), "sample");
    sandbox
}

#[track_caller]
fn run_json(sandbox: &Sandbox, arguments: &str) -> Value {
    let output = sandbox.run(&format!("{arguments} --json")).assert_exit_code(0);
    assert!(!output.stderr.contains("warning"), "{output:#?}");
    output.parse_json()
}

/// Returns `true` if `actual` contains every member and element of `stored`, recursively.
fn contains_json(actual: &Value, stored: &Value) -> bool {
    match stored {
        Value::Object(members) => {
            members.iter().all(|(key, member)| contains_json(&actual[key], member))
        }
        Value::Array(items) => {
            items.iter().enumerate().all(|(index, item)| contains_json(&actual[index], item))
        }
        _ => actual == stored,
    }
}

#[test]
fn format_1_settings_runs_and_pins_are_readable() {
    let sandbox = restore_format_1_home();
    assert_eq!(sandbox.run("config get window.days").assert_exit_code(0).stdout, "30\n");
    assert_eq!(run_json(&sandbox, "agent list")["agents"][0]["probePassed"], true);

    let runs = run_json(&sandbox, "history list")["runs"].take();
    let lines = fs::read_to_string(sandbox.path("own/history/insights-2027-W01.jsonl")).unwrap();
    assert_eq!((runs.as_array().unwrap().len(), lines.lines().count()), (3, 3));
    for stored in lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let id = stored["set"]["runId"].as_str().unwrap();
        assert_eq!(sandbox.run(&format!("history raw {id} --payload")).stdout, stored["payload"]);
        assert!(
            contains_json(&run_json(&sandbox, &format!("history show {id}")), &stored["set"]),
            "{id}"
        );
    }
    sandbox
        .run("history raw --investigation")
        .assert_exit_code(0)
        .assert_stdout_contains("Look at the cart.");
    assert_eq!(run_json(&sandbox, "explain 1")["finding"]["kind"], "deep-context");

    assert_eq!(run_json(&sandbox, "pin list")["pins"].as_array().unwrap().len(), 1);
    assert!(contains_json(
        &run_json(&sandbox, "pin show spend"),
        &json!({"pin": {"version": 2, "by": ["engine", "length"]}, "sessions": 7})
    ));
    assert_eq!(run_json(&sandbox, "pin show spend --version 1")["metric"], "tokens");
}

#[test]
fn every_format_1_edit_operation_is_undoable() {
    let sandbox = restore_format_1_home();
    sandbox
        .run("flywheel --local")
        .assert_exit_code(0)
        .assert_stdout_contains("“Tests first”, changed on 2027-01-07");
    let fixes = run_json(&sandbox, "fix list")["fixes"].take();
    let operation_kinds =
        ["jsonKeys", "tomlKeys", "block", "jsonElement", "tomlTable", "file", "replacement"];
    assert!(operation_kinds.iter().all(|kind| {
        fixes.as_array().unwrap().iter().any(|fix| !fix["edit"]["part"][kind].is_null())
    }));
    fixes.as_array().unwrap().iter().for_each(|_| _ = run_json(&sandbox, "fix undo --yes"));
    let read_file = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    assert_eq!(
        [
            read_file(".claude/settings.json"),
            read_file(".codex/config.toml"),
            read_file("shop/CLAUDE.md")
        ],
        ["{}\n", "model = 'm'\n", "Run tests.\n"]
    );
}

#[test]
fn format_1_cached_responses_are_reused() {
    let sandbox = restore_format_1_home();
    assert_eq!(run_json(&sandbox, "recap one")["recap"], "Test the cart.");
    // If its transcript is deleted, a cached facet is used even if the prompt has changed.
    sandbox.load_totals();
    fs::remove_dir_all(sandbox.path(".claude/projects")).unwrap();
    assert_eq!(
        sandbox.run("report --yes --json").parse_json()["coaching"]["facets"]["requests"]["fix bug"],
        2
    );
}
