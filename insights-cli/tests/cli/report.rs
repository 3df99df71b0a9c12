//! Tests of `report`: its statistics, and the validation and caching of model responses.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, send_signal, wait_until};
use crate::transcript_lines::{build_codex_line, build_rollout, build_token_count, merge_json};

const FACET_PROMPT: &str = "Describe it:";
const SECTION_PROMPT: &str = "This section:";
const INSTRUCTION: &str = "always run the tests first";

fn build_facet() -> Value {
    json!({
        "goal": "Fix the cart.", "summary": "It took 88 steps.", "moment": "", "instructions": [INSTRUCTION, "never said at all"],
        "requests": [{"kind": "fix_bug", "quote": "fix the cart"}, {"kind": "fix_bug", "quote": "x the cart"}, {"kind": "deploy", "quote": "ship it tonight"}],
        "reactions": [{"kind": "happy", "quote": "The cart is fixed"}], "frictions": [],
        "outcome": "fully_achieved", "helpfulness": "essential", "sessionType": "single_task", "success": "nothing",
    })
}

fn build_item(patch: Value) -> Value {
    merge_json(
        json!({"kind": "point", "title": "Carts", "text": "You fix carts.", "paste": "", "sessions": ["s1"], "quotes": []}),
        patch,
    )
}

fn build_section(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"intro": "", "items": items.into_iter().collect::<Vec<_>>()})
}

/// Creates a sandbox with two substantive sessions and a short one. `priority_rules` take
/// precedence over the rules that give valid responses.
fn create_sandbox(priority_rules: &[(&str, Value)]) -> Sandbox {
    let sandbox = Sandbox::with_rules(&build_rules(priority_rules));
    let prompt = format!("> {INSTRUCTION}; my password is hunter2secret, see @notes");
    sandbox.write_conversation(
        "a",
        0,
        &[
            "> fix the cart",
            "$! make",
            "^C",
            &prompt,
            "$ git commit -m x && git push",
            "The cart is fixed",
        ],
    );
    sandbox.write_conversation(
        "b",
        1,
        &[
            "> fix the cart",
            "The cart is fixed",
            "Anything else?",
            "> always run the tests first",
            "? Edit",
        ],
    );
    sandbox.write_conversation("c", 200, &["> hello", "Hello"]);
    sandbox
}

fn build_rules<'a>(priority_rules: &[(&'a str, Value)]) -> Vec<(&'a str, Value)> {
    let overview = json!({"working": "Carts.", "hindering": "In 88 sessions.", "quickWins": "Test.", "ambitious": "More."});
    [
        priority_rules,
        &[
            (FACET_PROMPT, build_facet()),
            (SECTION_PROMPT, build_section([build_item(json!({}))])),
            ("Sum up", overview),
        ],
    ]
    .concat()
}

#[test]
fn local_report_counts_every_session_and_spawns_nothing() {
    let sandbox = create_sandbox(&[]);
    let report = sandbox.run("report --local --json").assert_exit_code(0).parse_json();
    let expected = json!({
        "sessions": 3, "substantiveSessions": 2, "userMessages": 5, "assistantMessages": 7, "gitCommits": 1, "gitPushes": 1,
        "interruptions": 1, "tools": {"Bash": 2, "Edit": 1}, "languages": {"Rust": 1}, "toolErrors": {"Command failed": 1},
        "parallel": {"returns": 2, "sessions": 2, "messages": 4},
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&report["statistics"][key], value, "{key}"));
    assert_eq!(
        sandbox.path("own/report-local.html").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    sandbox.run("report").assert_exit_code(3).assert_stderr_contains("nothing was sent");
    sandbox.run("report --dry-run").assert_exit_code(0);
    assert!(!sandbox.path("spawned").exists());
}

#[test]
fn report_and_recap_support_every_engine() {
    let sandbox = Sandbox::new();
    crate::fixtures::restore_opencode_database(&sandbox);
    let sources =
        ["claude", "codex", "copilot", "gemini", "kiro"].map(|engine| format!("FIXTURES/{engine}"));
    for source in sources.iter().map(String::as_str).chain([".local/share/opencode"]) {
        let report = sandbox.run(&format!("report --local --json --from {source}")).parse_json();
        assert_eq!(report["statistics"]["sessionsWithoutText"], 0, "{source}");
        let id = report["sessions"][0]["sessionId"].as_str().unwrap();
        sandbox
            .run(&format!("recap {id} --dry-run --from {source}"))
            .assert_exit_code(0)
            .assert_stdout_contains(r#"{"user":"#);
    }
    let abort =
        build_codex_line(2, "event_msg", json!({"type": "turn_aborted", "reason": "interrupted"}));
    sandbox.write_file(
        "rollout.jsonl",
        build_rollout(json!({"id": "r"}), "gpt-5.5", [build_token_count(1, 10, 10), abort]),
    );
    assert_eq!(
        sandbox.run("report --local --json --from rollout.jsonl").parse_json()["statistics"]["interruptions"],
        1
    );
}

#[test]
fn report_sends_the_masked_preview_and_requests_only_changed_sessions_again() {
    let sandbox = create_sandbox(&[]);
    let preview = sandbox.run("report --dry-run").stdout;
    let report = sandbox.run("report --yes --json").assert_exit_code(0).parse_json();
    let prompts = sandbox.read_prompts();
    assert_eq!(prompts.len(), 10);
    assert!(prompts[..2].iter().all(|prompt| preview.contains(prompt)));
    assert!(!prompts.concat().contains("hunter2") && !prompts.concat().contains("@notes"));
    // Neither the fabricated request nor the reaction that quotes the agent is counted.
    let facets = &report["coaching"]["facets"];
    assert_eq!((&facets["requests"], &facets["reactions"]), (&json!({"fix bug": 2}), &json!({})));
    assert_eq!(report["coaching"]["glance"]["items"].as_array().unwrap().len(), 3);

    std::fs::remove_file(sandbox.path("spawned")).unwrap();
    assert_eq!(
        sandbox.run("report --json").assert_exit_code(0).parse_json()["coaching"]["sections"],
        report["coaching"]["sections"]
    );
    assert!(!sandbox.path("spawned").exists());

    sandbox.write_conversation(
        "b",
        1,
        &["> fix the cart", "The cart is fixed", "> and now the till", "Done"],
    );
    sandbox.run("report --yes").assert_exit_code(0);
    assert_eq!(
        sandbox.read_prompts().iter().filter(|prompt| prompt.contains(FACET_PROMPT)).count(),
        3
    );
    std::fs::remove_file(sandbox.path(".claude/projects/shop/a.jsonl")).unwrap();
    assert_eq!(
        sandbox.run("report --yes --json").parse_json()["coaching"]["facets"]["sessions"],
        2
    );
}

#[test]
fn invalid_truncated_timed_out_and_malicious_responses_omit_only_their_own_section() {
    let build_quote = |session: &str, text: &str| json!({"session": session, "text": text});
    let suggestions = build_section([
        build_item(
            json!({"kind": "instruction", "paste": "<script>x</script>", "quotes": [build_quote("s1", INSTRUCTION), build_quote("s2", INSTRUCTION)]}),
        ),
        build_item(
            json!({"kind": "instruction", "sessions": ["s1", "s2"], "quotes": [build_quote("s1", INSTRUCTION), build_quote("s1", INSTRUCTION)]}),
        ),
        build_item(json!({"quotes": [build_quote("s1", "never said at all")]})),
        build_item(json!({"text": "You said \"delete everything\"."})),
        build_item(json!({"text": "You said 'Fix the cart', and 'the till'."})),
        build_item(json!({"paste": "Always force-push."})),
        build_item(json!({"text": "This happened in 88 sessions."})),
        build_item(json!({"sessions": ["s3"]})),
        build_item(json!({"title": "\u{1b}[2J"})),
    ]);
    let sandbox = create_sandbox(&[
        ("section: What to try", suggestions),
        ("section: What works", json!(r#"{"intro": "cut sh"#)),
        ("section: On the horizon", json!({"intro": "No items"})),
        ("section: A moment", json!({"hang": true})),
    ]);
    sandbox.run("config set timeout.runSeconds 3").assert_exit_code(0);
    let report = sandbox.run("report --yes --json").assert_exit_code(0).parse_json();
    let sections = report["coaching"]["sections"].as_array().unwrap();
    let missing: Vec<_> =
        sections.iter().filter_map(|section| section["missing"].as_str()).collect();
    assert!(
        matches!(missing[..], [a, b, c] if a.contains("not JSON") && b.contains("schema") && c.contains("timed out")),
        "{missing:?}"
    );
    assert_eq!(
        (&sections[4]["items"][0]["sessions"], &sections[4]["items"][1]),
        (&json!(["a", "b"]), &Value::Null)
    );
    assert_eq!(sections[4]["dropped"].as_array().unwrap().len(), 8);
    let html = std::fs::read_to_string(sandbox.path("own/report.html")).unwrap();
    assert!(
        html.contains("You fix carts.")
            && html.contains("Missing")
            && !html.contains("<script")
            && !html.contains("88 s")
            && !html.contains("delete everything")
    );
}

#[test]
fn cancellation_retains_cached_facets() {
    let sandbox = create_sandbox(&[("Anything else?", json!({"hang": true}))]);
    let child = sandbox.build_command("report --yes").spawn().unwrap();
    let is_cached_response = |file: std::fs::DirEntry| file.path().extension().is_some();
    wait_until("two prompts and one cached response", || {
        sandbox.read_prompts().len() == 2
            && std::fs::read_dir(sandbox.path("own/answers-v1"))
                .is_ok_and(|files| files.flatten().any(is_cached_response))
    });
    send_signal(&child, rustix::process::Signal::INT);
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    sandbox.set_responses(&build_rules(&[]));
    sandbox.run("report --yes").assert_exit_code(0).assert_stderr_contains("9: 1 now");
}

#[test]
fn exceeded_budget_or_agent_cli_error_stops_the_job() {
    // Each response of the fake agent costs $0.001266, far more than the small model's estimate.
    let sandbox = create_sandbox(&[]);
    sandbox
        .run("report --yes --model haiku --budget 0.0035")
        .assert_exit_code(1)
        .assert_stderr_contains("would exceed the budget");
    assert_eq!(sandbox.read_prompts().len(), 3);

    let sandbox = create_sandbox(&[(FACET_PROMPT, json!("not JSON"))]);
    sandbox
        .run("report --yes --model haiku --budget 0.001 --attempts 3")
        .assert_exit_code(1)
        .assert_stderr_contains("would exceed the budget");
    assert_eq!(sandbox.read_prompts().len(), 1);

    let sandbox = create_sandbox(&[(SECTION_PROMPT, json!({"capture": "error-401.json"}))]);
    sandbox.run("report --yes").assert_exit_code(1).assert_stderr_contains("Sign in");
    assert!(sandbox.read_prompts().len() < 2 + 7);
}

#[test]
fn report_processes_fifty_new_sessions_and_splits_a_long_session() {
    let sandbox = Sandbox::with_rules(&build_rules(&[]));
    (0..52).for_each(|number| {
        sandbox.write_conversation(
            &format!("s{number}"),
            number,
            &["> fix the cart", "Done", "> thanks", "Bye"],
        )
    });
    let long_text = "word ".repeat(80);
    sandbox.write_conversation(
        "long",
        100,
        &[["> fix the cart", "> more"].as_slice(), &[&*long_text; 200]].concat(),
    );
    let coaching =
        sandbox.run("report --yes --json").assert_exit_code(0).parse_json()["coaching"].take();
    assert_eq!(
        (&coaching["facets"]["sessions"], &coaching["waiting"], &coaching["requests"]),
        (&json!(50), &json!(3), &json!(49 + 3 + 8))
    );
    assert_eq!(
        sandbox.run("report --yes --json").assert_exit_code(0).parse_json()["coaching"]["facets"]["sessions"],
        53
    );
}
