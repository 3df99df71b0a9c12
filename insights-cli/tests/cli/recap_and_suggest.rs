//! Tests of `recap` and `suggest`.

use serde_json::{Value, json};

use crate::sandbox::{CommandOutput, Sandbox};

const CONVERSATION: [&str; 4] =
    ["> fix the cart", "It is the rounding", "> go on", "Fixed. Shall I test it?"];

fn run_in_project(sandbox: &Sandbox, arguments: &str) -> CommandOutput {
    sandbox.build_command(arguments).current_dir(sandbox.path("shop")).output().unwrap().into()
}

#[test]
fn recap_sends_the_last_thirty_messages_to_a_small_model_and_is_cached_until_the_next_turn() {
    let sandbox = Sandbox::with_rules(&[(
        "returning",
        json!({"recap": "You are fixing the cart. Test it next."}),
    )]);
    sandbox.write_conversation("old", 0, &CONVERSATION);
    let steps: Vec<_> = (1..=40)
        .map(|step| format!("$ step{step}"))
        .chain(["Early words".to_owned()])
        .chain((1..=30).map(|step| format!("Reply {step}")))
        .collect();
    let mut entries: Vec<&str> =
        ["> mend the till"].into_iter().chain(steps.iter().map(String::as_str)).collect();
    sandbox.write_conversation("new", 10, &entries);
    assert_eq!(
        run_in_project(&sandbox, "recap --yes").assert_exit_code(0).stdout,
        "You are fixing the cart. Test it next.\n"
    );
    let prompt = &sandbox.read_prompts()[0];
    assert!(
        prompt.contains("mend the till")
            && prompt.contains("\"Reply 1\"")
            && !prompt.contains("Early words"),
        "{prompt}"
    );
    assert!(
        sandbox.read_agent_calls()[1]["arguments"]
            .as_array()
            .unwrap()
            .contains(&json!("--model=haiku"))
    );

    entries.push("More from the agent");
    sandbox.write_conversation("new", 10, &entries);
    assert_eq!(
        run_in_project(&sandbox, "recap --json").assert_exit_code(0).parse_json()["requests"],
        0
    );
    entries.push("> thanks");
    sandbox.write_conversation("new", 10, &entries);
    run_in_project(&sandbox, "recap").assert_exit_code(3);
    sandbox.run("recap").assert_exit_code(1);
    for (invalid_recap, expected_reason) in
        [("One. Two. More. Too many.", "longer"), ("Run the 88 tests.", "a number"), ("", "blank")]
    {
        sandbox.set_responses(&[("returning", json!({"recap": invalid_recap}))]);
        assert_eq!(
            sandbox
                .run("recap old --yes")
                .assert_exit_code(1)
                .assert_stderr_contains(expected_reason)
                .stdout,
            ""
        );
    }
}

#[test]
fn if_idle_prints_nothing_while_a_session_is_recent_or_mid_turn() {
    let sandbox = Sandbox::with_rules(&[("returning", json!({"recap": "Test the cart."}))]);
    let ten_minutes_ago = chrono::Utc::now() - chrono::Duration::minutes(10);
    let run_recap = |entries: &[&str], idle: &str| {
        sandbox.write_conversation("s", 0, entries);
        let file = ".claude/projects/shop/s.jsonl";
        let text = std::fs::read_to_string(sandbox.path(file)).unwrap();
        let backdated = (0..9).fold(text, |text, minute| {
            text.replace(
                &crate::transcript_lines::format_timestamp(minute * 60),
                &ten_minutes_ago.to_rfc3339(),
            )
        });
        sandbox.write_file(file, backdated);
        // The index would retain the events of the transcript that this one replaces.
        sandbox.run("index forget --yes").assert_exit_code(0);
        run_in_project(&sandbox, &format!("recap --yes --if-idle {idle}"))
            .assert_exit_code(0)
            .stdout
    };
    assert_eq!(run_recap(&CONVERSATION, "1h"), "");
    assert_eq!(run_recap(&CONVERSATION[..3], "5m"), "");
    assert_eq!(run_recap(&["> fix it", "? Bash"], "5m"), "");
    assert_eq!(sandbox.run("recap --yes --if-idle 5m").assert_exit_code(0).stdout, "");
    assert!(!sandbox.path("spawned").exists());
    assert_eq!(run_recap(&CONVERSATION, "5m"), "Test the cart.\n");
}

#[test]
fn suppressed_or_invalid_suggestion_reports_its_reason() {
    let sandbox = Sandbox::with_rules(&[]);
    for (last_entry, reason) in [
        ("ERROR", "last_response_error"),
        ("? Bash", "pending_permission"),
        ("? AskUserQuestion", "elicitation_active"),
        ("PLAN", "plan_mode"),
        ("> yes", "turn_in_progress"),
    ] {
        sandbox.write_conversation("s", 0, &[&CONVERSATION[..], &[last_entry]].concat());
        assert_eq!(
            sandbox.run("suggest s --json").assert_exit_code(0).parse_json()["reason"],
            reason
        );
    }
    sandbox.write_conversation("early", 0, &CONVERSATION[..2]);
    sandbox.write_conversation("mate", 0, &["> <teammate-message>go", "Yes", "Done"]);
    for (arguments, reason) in [
        ("early", "early_conversation"),
        ("mate", "teammate"),
        ("11111111 --from FIXTURES/claude", "non_interactive"),
    ] {
        assert_eq!(
            sandbox.run(&format!("suggest {arguments} --json")).assert_exit_code(0).parse_json()["reason"],
            reason
        );
    }
    assert!(!sandbox.path("spawned").exists());

    let long_text = "word ".repeat(13);
    let cases = [
        ("", "nothing_obvious"),
        ("yes", "failed_check"),
        (&long_text, "failed_check"),
        ("!rm -rf x", "failed_check"),
        ("run\nthe tests", "failed_check"),
    ];
    for (number, (response, reason)) in cases.into_iter().enumerate() {
        sandbox.write_conversation(&format!("t{number}"), 0, &CONVERSATION);
        sandbox.set_responses(&[("types next", json!({"suggestion": response}))]);
        let result = sandbox
            .run(&format!("suggest t{number} --yes --json"))
            .assert_exit_code(0)
            .parse_json();
        assert_eq!((&result["suggestion"], &result["reason"]), (&Value::Null, &json!(reason)));
    }
}

#[test]
fn speculation_is_read_only_unpersisted_and_invalidated_by_a_new_turn() {
    let sandbox = Sandbox::with_rules(&[
        ("types next", json!({"suggestion": "yes, test it"})),
        ("likely next", json!("They would pass.\u{1b}[2J")),
    ]);
    sandbox.write_conversation("s", 0, &CONVERSATION);
    run_in_project(&sandbox, "suggest --accept").assert_exit_code(1);
    assert_eq!(
        run_in_project(&sandbox, "suggest --speculate --yes").assert_exit_code(0).stdout,
        "yes, test it\n"
    );
    let speculation_call = sandbox.read_agent_calls().pop().unwrap();
    let arguments = speculation_call["arguments"].to_string();
    assert!(
        arguments.contains("Read,Grep,Glob")
            && arguments.contains("--no-session-persistence")
            && !arguments.contains("haiku")
    );
    assert_eq!(speculation_call["workingDirectory"], json!(sandbox.path("shop")));

    assert!(
        !run_in_project(&sandbox, "suggest --accept")
            .assert_exit_code(0)
            .assert_stdout_contains("They would pass.")
            .stdout
            .contains('\u{1b}')
    );
    assert_eq!(sandbox.read_prompts().len(), 2);
    sandbox.write_conversation("s", 0, &[&CONVERSATION[..], &["> no"]].concat());
    run_in_project(&sandbox, "suggest --accept")
        .assert_exit_code(1)
        .assert_stderr_contains("session has changed");
}
