//! Tests of `stats`, and of the options that select sessions.

use crate::fixtures::read_transcript;
use crate::sandbox::Sandbox;
use crate::transcript_lines::{build_response, to_jsonl};

#[test]
fn filters_select_sessions_by_engine_project_and_period() {
    let sandbox = Sandbox::new();
    let count_sessions = |filter: &str| {
        sandbox
            .run(&format!("stats --json --from FIXTURES/claude --from FIXTURES/codex {filter}"))
            .parse_json_lines()
            .len()
    };
    assert_eq!(count_sessions("--since all --engine claude --project shop"), 9);
    assert_eq!(
        count_sessions("--since 2027-01-04 --until 2027-01-04 --project -home-dev-shop"),
        18
    );
    assert_eq!(
        count_sessions("--since all --project hop")
            + count_sessions("--until 2027-01-03")
            + count_sessions("--since 2027-01-05"),
        0
    );
}

#[test]
fn engine_variable_replaces_its_default_root_and_setting_adds_roots() {
    let mut sandbox = Sandbox::new();
    sandbox.write_file(".claude/projects/p/a.jsonl", to_jsonl([build_response("a", 1, 1)]));
    sandbox.write_file("work/projects/p/b.jsonl", to_jsonl([build_response("b", 2, 10)]));
    sandbox.write_file("laptop/projects/p/c.jsonl", to_jsonl([build_response("c", 3, 100)]));
    assert_eq!(sandbox.load_totals()["output"], 1);
    sandbox.variables.push(("CLAUDE_CONFIG_DIR", sandbox.path("work").display().to_string()));
    assert_eq!(sandbox.load_totals()["output"], 10);
    sandbox.write_file("own/config.toml", format!("folders = [{:?}]", sandbox.path("laptop")));
    assert_eq!(sandbox.load_totals()["output"], 110);
    sandbox.run("doctor").assert_stdout_contains("work/projects").assert_stdout_contains("laptop");
}

#[test]
fn agent_deck_store_is_read_by_default_and_with_the_stats_option() {
    let sandbox = Sandbox::new();
    let mut record = sandbox.load_records("--from FIXTURES/kiro").remove(0);
    record["derivedAt"] = 1.into();
    let store_dir = ".config/Code/User/globalStorage/nvitlam.agent-deck/stats";
    sandbox.write_file(&format!("{store_dir}/stats-1970-W01.jsonl"), format!("{record}\n{{\n"));
    for options in [String::new(), format!("--stats {store_dir}")] {
        let output = sandbox.run(&format!("stats --json --since all {options}"));
        assert_eq!(output.assert_stderr_contains(".jsonl:2: ").parse_json(), record);
    }
}

#[test]
fn stats_option_opens_no_transcript() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "records.jsonl",
        sandbox.run("stats --json --since all --from FIXTURES/codex").stdout,
    );
    sandbox.write_file(".claude/projects/p/broken.jsonl", "opening this would be reported\n");
    sandbox.run("stats --since all").assert_stderr_contains("broken.jsonl");
    assert_eq!(
        sandbox.run("payload --since all --stats records.jsonl").assert_exit_code(0).stderr,
        ""
    );
}

#[test]
fn transcript_text_cannot_inject_terminal_control_sequences() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "logs/\u{1b}[2J.jsonl",
        read_transcript("1").replace("/dev/shop", r"/dev/a\u001b[2J\u202eb") + "oops\n",
    );
    for format in ["", "--json"] {
        let output = sandbox
            .run(&format!("stats --since all --from logs {format}"))
            .assert_stdout_contains(r"a\u001b[2J\u202eb");
        assert!(!(output.stdout + &output.stderr).contains(['\u{1b}', '\u{202e}']));
    }
}
