//! Tests of `flywheel`: corrections, their patterns, and the review of each change.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::transcript_lines::{format_timestamp, merge_json, to_jsonl};

const INSTRUCTIONS: &str = "# Shop\r\nPrefer pnpm.\r\nAPI_KEY=abc123abc123\r\n";

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_rules(&[]);
    sandbox.write_file("shop/CLAUDE.md", INSTRUCTIONS);
    sandbox.write_conversation(
        "a",
        0,
        &[
            "> no, add a package",
            "$ npm i x",
            "Added",
            "> don't use npm, this repo needs pnpm",
            "Done",
            "> thanks",
        ],
    );
    sandbox.write_conversation(
        "b",
        10,
        &[
            "> update x",
            "Working",
            "^C",
            "> only the lock file",
            "Done",
            "> use pnpm instead of npm",
            "Done",
            "> continue",
        ],
    );
    sandbox
}

fn build_pattern(sandbox: &Sandbox, patch: Value) -> Value {
    let file = sandbox.path("shop/CLAUDE.md");
    let evidence = json!([{"correction": "c1", "quote": "this repo needs pnpm"}, {"correction": "c3", "quote": "use pnpm instead of npm"}]);
    let pattern = json!({
        "name": "Wrong package manager", "principle": "Use pnpm.", "rootCause": "The rule is weak.", "class": "steering",
        "evidence": evidence, "coverage": file, "target": file, "replaces": "Prefer pnpm.", "content": "Always pnpm.",
    });
    merge_json(pattern, patch)
}

fn set_patterns(sandbox: &Sandbox, patterns: &[Value]) {
    sandbox.set_responses(&[("recur", json!({"patterns": patterns, "recurrences": []}))]);
}

#[test]
fn dry_run_or_run_without_requests_preserves_the_existing_report() {
    let sandbox = create_sandbox();
    set_patterns(&sandbox, &[build_pattern(&sandbox, json!({}))]);
    sandbox.run("flywheel --yes").assert_exit_code(0);
    sandbox.append_file("own/flywheel-report.md", "My notes");
    let read_report = || fs::read_to_string(sandbox.path("own/flywheel-report.md")).unwrap();
    let report = read_report();
    sandbox.run("flywheel --dry-run").assert_exit_code(0);
    fs::remove_file(sandbox.path(".claude/projects/shop/b.jsonl")).unwrap();
    sandbox.run("flywheel --dry-run").assert_exit_code(0);
    sandbox.run("flywheel --yes").assert_exit_code(0);
    assert_eq!(read_report(), report);
}

#[test]
fn prompt_lists_only_instruction_files_that_the_engine_loads() {
    let sandbox = create_sandbox();
    fs::rename(sandbox.path("shop/CLAUDE.md"), sandbox.path("shop/AGENTS.md")).unwrap();
    let prompt = sandbox.run("flywheel --dry-run").assert_exit_code(0).stdout;
    assert!(prompt.contains("shop/AGENTS.md") && !prompt.contains("shop/CLAUDE.md"), "{prompt}");
}

#[test]
fn local_mode_finds_corrections_with_the_preceding_agent_action() {
    let sandbox = create_sandbox();
    let result = sandbox.run("flywheel --local --json").assert_exit_code(0).parse_json();
    let kinds: Vec<_> = result["corrections"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["sessionId"].as_str().unwrap(), row["kind"].as_str().unwrap()))
        .collect();
    assert_eq!(kinds, [("a", "tool-redirect"), ("b", "interrupted"), ("b", "tool-redirect")]);
    let first = &result["corrections"][0];
    assert!(
        first["agentDid"] == "Added [called Bash]"
            && first["agent"] == "Claude Code"
            && first["model"].is_string(),
        "{first}"
    );

    (0..9).for_each(|number| {
        sandbox.write_conversation(&format!("later{number}"), 30 + number, &["> hello", "Hello"])
    });
    sandbox
        .run("flywheel --yes")
        .assert_exit_code(0)
        .assert_stdout_contains("2 corrections in 10 sessions");
    sandbox
        .run("flywheel --local --since all")
        .assert_exit_code(0)
        .assert_stdout_contains("3 corrections in 11 sessions");
    assert!(!sandbox.path("spawned").exists());
}

#[test]
fn pattern_requires_verbatim_quotes_two_sessions_and_an_instruction_file_and_yes_edits_nothing() {
    let sandbox = create_sandbox();
    sandbox.write_file("secret.md", "PRIVATE");
    sandbox.write_file("shop/.claude/rules/kept.md", "A rule");
    sandbox.create_symlink(sandbox.path("secret.md"), "shop/.claude/rules/link.md");
    sandbox.create_symlink(sandbox.path("tmp"), "shop/.claude/skills");
    let build_evidence = |correction_id: &str, quote: &str| json!({"evidence": [{"correction": "c2", "quote": "only the lock file"}, {"correction": correction_id, "quote": quote}]});
    let build_new_file_patch = |path: &str| json!({"target": sandbox.path(path), "replaces": ""});
    let invalid_cases = [
        (build_evidence("c1", "never touch npm again"), "quotation"),
        (build_evidence("c3", "use pnpm instead of npm"), "two sessions"),
        (json!({"rootCause": "It happened 88 times."}), "a number"),
        (json!({"replaces": "No such rule"}), "no longer exists"),
        (json!({"class": "skill"}), "another kind"),
        (json!({"content": "@~/.ssh/id_rsa"}), "imports"),
        (json!({"content": "See @docs/../../x"}), "imports"),
        (build_new_file_patch(".bashrc"), "target"),
        (build_new_file_patch("shop/README.md"), "target"),
        (build_new_file_patch("shop/.claude/rules/link.md"), "target"),
        (build_new_file_patch("shop/.claude/skills/x/SKILL.md"), "target"),
        (build_new_file_patch(".claude/skills/pnpm/SKILL.md"), "front matter"),
    ];
    let patterns: Vec<_> = invalid_cases
        .iter()
        .map(|(patch, _)| patch.clone())
        .chain([json!({"name": "<b>Bold</b>"})])
        .map(|patch| build_pattern(&sandbox, patch))
        .collect();
    set_patterns(&sandbox, &patterns);
    let result = sandbox
        .run("flywheel --yes --json")
        .assert_exit_code(0)
        .assert_stderr_contains("No file was changed")
        .parse_json();
    for (index, (_, expected_reason)) in invalid_cases.iter().enumerate() {
        assert!(
            result["dropped"][index].as_str().unwrap().contains(expected_reason),
            "{expected_reason}: {}",
            result["dropped"]
        );
    }
    assert_eq!(
        (&result["patterns"][0]["change"], &result["patterns"][1]),
        (&json!("update existing rule"), &Value::Null)
    );
    assert_eq!(fs::read_to_string(sandbox.path("shop/CLAUDE.md")).unwrap(), INSTRUCTIONS);
    let prompts = sandbox.read_prompts().concat();
    assert!(
        prompts.contains("A rule") && !prompts.contains("PRIVATE") && !prompts.contains("abc123")
    );
    let report = fs::read_to_string(sandbox.path("own/flywheel-report.md")).unwrap();
    assert!(
        report.contains(r"### Pattern 1: \<b\>Bold")
            && report.contains("2 occurrences across 2 sessions"),
        "{report}"
    );
}

#[test]
fn change_is_modified_approved_checked_for_recurrence_and_undone() {
    let sandbox = create_sandbox();
    let skill = json!({"class": "skill", "target": sandbox.path(".claude/skills/x/SKILL.md"), "replaces": "", "content": "---\nname: x\ndescription: d\n---\nText"});
    set_patterns(&sandbox, &[build_pattern(&sandbox, skill), build_pattern(&sandbox, json!({}))]);
    let steps = [
        ("[c]ancel?", "s"),
        ("[q]uit?", "s"),
        ("[q]uit?", "m"),
        ("several lines):", "Only pnpm.\n"),
        ("[q]uit?", "a"),
    ];
    sandbox
        .run_in_terminal("flywheel", &steps)
        .assert_exit_code(0)
        .assert_stdout_contains("Applied 1 of 2");
    assert_eq!(
        fs::read_to_string(sandbox.path("shop/CLAUDE.md")).unwrap(),
        INSTRUCTIONS.replace("Prefer", "Only")
    );
    assert!(!sandbox.path(".claude/skills").exists());

    // Backdate the change to between the existing sessions and the next one.
    let journal = fs::read_to_string(sandbox.path("own/fixes/fixes.jsonl")).unwrap();
    let applied_at = insights_core::base::time::parse_timestamp(&format_timestamp(3600));
    sandbox.write_file(
        "own/fixes/fixes.jsonl",
        merge_json(serde_json::from_str(&journal).unwrap(), json!({"appliedAt": applied_at}))
            .to_string(),
    );
    sandbox.write_conversation("c", 100, &["> add y", "Added"]);
    sandbox
        .run("flywheel")
        .assert_exit_code(0)
        .assert_stdout_contains("has not recurred in 1 session");
    sandbox.write_conversation(
        "d",
        110,
        &["> add z", "Added", "> why did you run npm? It's pnpm here"],
    );
    sandbox
        .run("flywheel --local")
        .assert_exit_code(0)
        .assert_stdout_contains("recurred 1 time in 2 sessions");

    sandbox.run("fix undo --yes").assert_exit_code(0);
    assert_eq!(fs::read_to_string(sandbox.path("shop/CLAUDE.md")).unwrap(), INSTRUCTIONS);
}

#[test]
fn queued_prompt_and_denial_message_count_as_corrections() {
    let sandbox = Sandbox::with_rules(&[]);
    sandbox.write_conversation("s", 0, &["> tidy up", "? Bash"]);
    let build_line = |seconds, patch| {
        merge_json(
            json!({"sessionId": "s", "uuid": format!("u{seconds}"), "timestamp": format_timestamp(seconds)}),
            patch,
        )
    };
    let denial = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nkeep the logs";
    let result =
        json!({"type": "tool_result", "tool_use_id": "s-1", "is_error": true, "content": denial});
    let build_queued_command = |mode: &str| json!({"type": "attachment", "attachment": {"type": "queued_command", "commandMode": mode, "prompt": "no, the other folder"}});
    let lines = [
        build_line(70, json!({"type": "user", "message": {"content": [result]}})),
        build_line(80, build_queued_command("prompt")),
        build_line(90, build_queued_command("task-notification")),
    ];
    sandbox.append_file(".claude/projects/shop/s.jsonl", &to_jsonl(lines));
    let result = sandbox.run("flywheel --local --json").parse_json()["corrections"].take();
    assert_eq!(
        json!([result[0]["text"], result[1]["text"], result[2]]),
        json!(["keep the logs", "no, the other folder", null])
    );
}

#[test]
fn response_without_a_valid_pattern_is_not_cached() {
    let sandbox = create_sandbox();
    set_patterns(&sandbox, &[build_pattern(&sandbox, json!({"replaces": "No such rule"}))]);
    sandbox
        .run("flywheel --yes")
        .assert_exit_code(0)
        .assert_stdout_contains("0 patterns")
        .assert_stdout_contains("Omitted: pattern 1");
    set_patterns(&sandbox, &[build_pattern(&sandbox, json!({}))]);
    sandbox.run("flywheel --yes").assert_exit_code(0).assert_stdout_contains("1 pattern");
}
