//! Tests of `emit` and `problems`, which write and query the ledger.

use serde_json::{Value, json};

use crate::fixtures::install_all_engines;
use crate::sandbox::{CommandOutput, Sandbox, read_files_recursively};
use crate::transcript_lines::merge_json;

/// Builds a finding on the work item `a`, and merges `patch` into it.
pub fn build_finding(id: &str, title: &str, patch: Value) -> Value {
    let entry = json!({"id": id, "item": "a", "category": "tooling", "title": title, "file": "Makefile", "where": "building"});
    merge_json(entry, patch)
}

pub fn emit_findings(sandbox: &Sandbox, entries: &[Value]) -> CommandOutput {
    sandbox.run_with_stdin(&json!(entries).to_string(), "emit findings - --json")
}

fn list_problems(sandbox: &Sandbox, options: &str) -> Vec<Value> {
    let problems =
        sandbox.run(&format!("problems list --json {options}")).assert_exit_code(0).parse_json();
    as_rows(&problems["problems"])
        .iter()
        .map(|problem| {
            json!([problem["id"], problem["reports"], problem["findings"], problem["minutesLost"]])
        })
        .collect()
}

fn as_rows(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

const EMIT_FINDING: &str = "emit finding --category tooling --file Makefile --where building";

/// Builds a Claude Code transcript on `day` of January 2027, in which each command takes a minute.
pub fn build_command_transcript(
    id: &str,
    day: u32,
    commands: &[(&str, Result<&str, &str>)],
) -> String {
    let format_line = |kind: &str, minute: usize, message: Value| {
        let timestamp = format!("2027-01-{day:02}T10:{minute:02}:00Z");
        format!(
            "{}\n",
            json!({"type": kind, "sessionId": id, "uuid": format!("{id}{kind}{minute}"), "timestamp": timestamp, "cwd": "/gone/shop", "gitBranch": "main", "message": message})
        )
    };
    let steps = commands.iter().enumerate().map(|(minute, (command, result))| {
        let call = format!("{id}-{minute}");
        let content = json!([{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}]);
        let result = json!([{"type": "tool_result", "tool_use_id": call, "is_error": result.is_err(), "content": result.unwrap_or_else(|text| text)}]);
        format_line("assistant", minute, json!({"id": call, "content": content, "usage": {"input_tokens": 1}})) + &format_line("user", minute + 1, json!({"content": result}))
    });
    steps.collect()
}

#[test]
fn reused_id_reports_the_replaced_finding_and_adds_no_match_key() {
    let sandbox = Sandbox::new();
    let build_failure =
        |command: &str| json!({"command": command, "error": "it failed", "new": true});
    emit_findings(&sandbox, &[build_finding("1", "Port is taken", build_failure("make serve"))])
        .assert_exit_code(0);
    sandbox
        .run(&format!("{EMIT_FINDING} --item a --id 1 --title Linker --command cc --error missing"))
        .assert_exit_code(0)
        .assert_stdout_contains("It replaces “Port is taken”");
    let unrelated = json!({"command": "cc", "error": "missing", "new": true});
    let stored = emit_findings(&sandbox, &[build_finding("2", "No compiler", unrelated)])
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(stored["findings"][0]["finding"]["problems"][0]["id"], "p2");
}

#[test]
fn finding_links_by_match_key_or_explicit_choice_and_similar_title_requires_a_choice() {
    let sandbox = Sandbox::new();
    let build_port_failure = |number: u32| json!({"command": "make serve", "error": format!("port {number} is in use"), "new": true});
    emit_findings(
        &sandbox,
        &[
            build_finding("1", "The dev server port is taken", build_port_failure(80)),
            build_finding("2", "Unrelated words", build_port_failure(3000)),
        ],
    )
    .assert_exit_code(0);
    sandbox
        .run(&format!("{EMIT_FINDING} --item b --id 3 --title Linker-missing"))
        .assert_exit_code(0);
    assert_eq!(
        list_problems(&sandbox, "--sort findings"),
        [json!(["p1", 1, 2, null]), json!(["p2", 1, 1, null])]
    );

    let similar = format!("{EMIT_FINDING} --item b --id 4 --title Servers-ports-clash");
    let output = sandbox
        .run(&similar)
        .assert_exit_code(3)
        .assert_stderr_contains("p1 The dev server port is taken (2 findings)")
        .assert_stderr_contains("single fix");
    let hint = output.stderr.lines().rev().take(3).collect::<String>();
    assert!(
        ["Nothing was stored", "--link-reason", "--new"]
            .iter()
            .all(|expected| hint.contains(expected))
    );
    sandbox.run(&format!("{similar} --problem p9 --link-reason x")).assert_exit_code(1);
    sandbox.run(&format!("{similar} --problem p1")).assert_exit_code(2);
    let linked = sandbox
        .run(&format!("{similar} --problem p1 --problem p2 --link-reason both --json"))
        .assert_exit_code(0)
        .parse_json();
    let decision = &linked["finding"]["problems"][0];
    assert_eq!(
        json!([decision["method"], decision["reason"], decision["candidates"]]),
        json!(["agent-link", "both", ["p1"]])
    );

    let replaced = sandbox
        .run(&format!("{EMIT_FINDING} --item b --id 4 --title Reworded --new --json"))
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(
        (&replaced["replaced"], &replaced["finding"]["problems"]),
        (&json!(true), &linked["finding"]["problems"])
    );
    assert_eq!(
        list_problems(&sandbox, "--sort reports"),
        [json!(["p1", 2, 3, null]), json!(["p2", 1, 2, null])]
    );
    assert_eq!(sandbox.run("problems summary --json").parse_json()["findings"], 4);
    for (filter, expected) in [
        ("--command SERVE", 1),
        ("--search TAKEN", 1),
        ("--file Make", 2),
        ("--file file", 0),
        ("--kind context", 0),
        ("--search %", 0),
        ("--until 2020-01-01", 0),
    ] {
        assert_eq!(list_problems(&sandbox, filter).len(), expected, "{filter}");
    }
}

#[test]
fn batch_stores_unambiguous_findings_and_nothing_if_one_is_invalid() {
    let sandbox = Sandbox::new();
    let (first, similar) = (
        build_finding("1", "Cache folder is locked", json!({})),
        build_finding("2", "The locked cache", json!({})),
    );
    for (patch, cause) in [
        (json!({"titel": "x"}), "`titel` is not a field"),
        (json!({"title": " "}), "`title` is blank"),
        (json!({"category": "x"}), "finding 2"),
    ] {
        emit_findings(&sandbox, &[first.clone(), build_finding("2", "T", patch)])
            .assert_exit_code(2)
            .assert_stderr_contains(cause);
    }
    assert!(list_problems(&sandbox, "").is_empty());
    let outcomes = emit_findings(&sandbox, &[first, similar]).assert_exit_code(3).parse_json();
    assert_eq!(
        json!([outcomes["findings"][0]["state"], outcomes["findings"][1]["state"]]),
        json!(["stored", "choice-needed"])
    );
}

#[test]
fn work_item_defaults_to_the_branch_or_on_the_default_branch_to_the_session() {
    let mut sandbox = Sandbox::new();
    let emit_and_get_item = |sandbox: &Sandbox| {
        sandbox.run(&format!("{EMIT_FINDING} --id 1 --title T --new --json")).parse_json()["finding"]["item"]
            .to_string()
    };
    sandbox.variables.push(("CODEX_THREAD_ID", "thread-1".into()));
    sandbox.write_file(".git/HEAD", "ref: refs/heads/fix/login\n");
    assert!(emit_and_get_item(&sandbox).ends_with("@fix/login\""));
    sandbox.write_file(".git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/fix/login\n");
    assert!(emit_and_get_item(&sandbox).ends_with("@thread-1\""));
}

#[test]
fn lost_time_starts_at_the_first_output_with_the_error_and_requires_a_start() {
    let mut sandbox = Sandbox::new();
    let commands = [
        ("ls", Ok("a")),
        ("make", Err("Exit code 2\nENOSPC here")),
        ("make", Err("ENOSPC")),
        ("df", Ok("9%")),
        ("make", Ok("")),
    ];
    sandbox
        .write_file(".claude/projects/shop/s1.jsonl", build_command_transcript("s1", 1, &commands));
    sandbox.variables.push(("CLAUDE_CODE_SESSION_ID", "s1".into()));
    let run_emit =
        |options: &str| sandbox.run(&format!("{EMIT_FINDING} --id 1 --title T {options}"));
    run_emit("--error other").assert_exit_code(1);
    run_emit("--started-at e99").assert_exit_code(1).assert_stderr_contains("no event `e99`");
    assert_eq!(run_emit("--find ENOSPC").assert_exit_code(0).stdout.lines().count(), 2);
    assert!(list_problems(&sandbox, "").is_empty());
    for (options, minutes) in [
        ("--error ENOSPC", json!(3.0)),
        ("--started-at e1 --ended-at e4", json!(2.0)),
        ("--untimed", json!(null)),
    ] {
        assert_eq!(
            run_emit(&format!("{options} --json")).assert_exit_code(0).parse_json()["finding"]["minutesLost"],
            minutes
        );
    }
}

#[test]
fn event_search_lists_every_event_kind_for_every_engine_including_subagents() {
    let sandbox = install_all_engines();
    let mut engine_event_kinds = std::collections::BTreeSet::new();
    for record in sandbox.load_records("") {
        let (id, engine) =
            (record["sessionId"].as_str().unwrap(), record["engine"].as_str().unwrap());
        let events = sandbox
            .run(&format!("emit finding --find= --json --session {id}"))
            .assert_exit_code(0)
            .parse_json()["events"]
            .take();
        let calls: u64 =
            as_rows(&record["agents"]).iter().flat_map(|agent| agent["toolCalls"].as_u64()).sum();
        assert_eq!(
            as_rows(&events).iter().filter(|event| event["kind"] == "call").count() as u64,
            calls,
            "{id}"
        );
        let with_text = as_rows(&events).iter().filter(|event| event["text"] != "");
        engine_event_kinds
            .extend(with_text.map(|event| format!("{engine} {}", event["kind"].as_str().unwrap())));
    }
    for engine in ["cc", "codex", "opencode", "copilot", "gemini", "kiro"] {
        for kind in ["prompt", "reply", "call", "output"] {
            assert!(engine_event_kinds.contains(&format!("{engine} {kind}")), "{engine} {kind}");
        }
    }
}

#[test]
fn mining_stores_recurring_failures_once_with_minutes_and_without_secrets() {
    let sandbox = Sandbox::new();
    let deploy = "deploy --token hunter2hunter2";
    let build_failure = |text| (deploy, Err(text));
    let sessions = [
        vec![
            build_failure("Exit code 1\nerror: lock 17 held for 3s"),
            build_failure("error: lock 18 held for 9s"),
            ("ls", Ok("")),
            (deploy, Ok("")),
        ],
        vec![build_failure("error: lock 4 held for 1m 2s"), ("make", Err("error: only here"))],
    ];
    for (day, commands) in (1..).zip(&sessions) {
        sandbox.write_file(
            &format!(".claude/projects/shop/s{day}.jsonl"),
            build_command_transcript(&format!("s{day}"), day, commands),
        );
    }
    for added in [2, 0] {
        assert_eq!(
            sandbox.run("problems mine --json").assert_exit_code(0).parse_json()["added"],
            added
        );
        assert_eq!(list_problems(&sandbox, "--since all"), [json!(["p1", 2, 2, 3.0])]);
    }
    assert_eq!(list_problems(&sandbox, "--since 2027-01-02"), [json!(["p1", 1, 1, null])]);
    let reported = json!({"command": deploy, "error": "error: lock 5 held for 2s", "cause": "password: hunter2"});
    assert_eq!(
        emit_findings(&sandbox, &[build_finding("1", "Other words", reported)]).parse_json()["findings"]
            [0]["finding"]["problems"][0]["method"],
        "key"
    );
    assert!(
        read_files_recursively(&sandbox.path("own"))
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2"))
    );
}

#[test]
fn sixteen_concurrent_findings_are_all_stored_under_one_problem() {
    let sandbox = Sandbox::new();
    let spawn_process = |number| {
        sandbox.build_command(&format!("{EMIT_FINDING} --item {number} --id 1 --title Same-thing --command make --error port-{number}")).spawn().unwrap()
    };
    let children: Vec<_> = (0..16).map(spawn_process).collect();
    children.into_iter().for_each(|child| {
        _ = CommandOutput::from(child.wait_with_output().unwrap()).assert_exit_code(0)
    });
    assert_eq!(list_problems(&sandbox, ""), [json!(["p1", 16, 16, null])]);
}

#[test]
fn markup_sql_operators_and_escapes_are_treated_as_text() {
    let sandbox = Sandbox::new();
    let title = "'); DROP TABLE findings; -- \"NEAR(a b)\" OR x* ^col:y \u{1b}[2J हिन्दी 缓存目录";
    emit_findings(&sandbox, &[build_finding("1", title, json!({"cause": title}))])
        .assert_exit_code(0);
    emit_findings(&sandbox, &[build_finding("2", "缓存目录被锁", json!({}))]).assert_exit_code(3);
    assert_eq!(
        emit_findings(&sandbox, &[build_finding("2", title, json!({}))])
            .assert_exit_code(3)
            .parse_json()["findings"][0]["candidates"][0]["title"],
        title
    );
    for command in ["problems", "problems show p1", "problems item a"] {
        assert!(
            !sandbox
                .run(command)
                .assert_exit_code(0)
                .assert_stdout_contains("\\u001b[2J")
                .stdout
                .contains('\u{1b}')
        );
    }
}

#[test]
fn corrupt_or_newer_ledger_is_reported_and_unmodified() {
    let sandbox = Sandbox::new();
    emit_findings(&sandbox, &[build_finding("1", "T", json!({}))]).assert_exit_code(0);
    sandbox
        .run_with_limits(
            "trap '' XFSZ; ulimit -f 0",
            &format!("{EMIT_FINDING} --id 2 --title Other"),
        )
        .assert_exit_code(1)
        .assert_stderr_contains("ledger.db");
    assert_eq!(list_problems(&sandbox, "").len(), 1);
    rusqlite::Connection::open(sandbox.path("own/ledger.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    emit_findings(&sandbox, &[build_finding("2", "T", json!({}))])
        .assert_exit_code(1)
        .assert_stderr_contains("format 99 needs a newer insights");
    sandbox.write_file("own/ledger.db", "x".repeat(5000));
    sandbox
        .run("problems")
        .assert_exit_code(1)
        .assert_stderr_contains("ledger.db: file is not a database");
    assert_eq!(std::fs::read(sandbox.path("own/ledger.db")).unwrap().len(), 5000);
}

#[test]
fn format_1_ledger_is_readable_and_links_new_findings() {
    let sandbox = Sandbox::new();
    sandbox.restore_fixture("ledger-1.db", "own/ledger.db");
    let finding =
        &sandbox.run("problems item y --json").assert_exit_code(0).parse_json()["findings"][0];
    assert_eq!(finding["cause"], "An old server runs");
    assert_eq!(finding["problems"][0]["title"], "The café server does not start");
    sandbox.run("key list").assert_exit_code(0).assert_stdout_contains("dashboard");

    let failure = json!({"command": "make serve", "error": "port 1 is in use"});
    emit_findings(&sandbox, &[build_finding("again", "Taken", failure)]).assert_exit_code(0);
    assert_eq!(
        list_problems(&sandbox, "--since all"),
        [json!(["p2", 3, 3, null]), json!(["p1", 1, 1, null])]
    );
}
