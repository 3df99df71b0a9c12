//! Tests of `scan`, `explain` and `session` on the sample history.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{FIXTURES, Sandbox, read_files_recursively};

const SCAN: &str = "scan --from FIXTURES/sample --since all";

pub fn scan_sample(sandbox: &Sandbox, options: &str) -> Value {
    sandbox.run(&format!("{SCAN} --json {options}")).assert_exit_code(0).parse_json()
}

pub fn sum_column(rows: &Value, key: &str) -> f64 {
    rows.as_array().unwrap().iter().filter_map(|row| row[key].as_f64()).sum()
}

#[test]
fn readme_example_matches_the_actual_output() {
    let readme = fs::read_to_string(format!("{FIXTURES}/../README.md")).unwrap();
    let readme_output = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let collapse_whitespace = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let actual_output = collapse_whitespace(
        &Sandbox::new().run("--from FIXTURES/sample --since all").assert_exit_code(0).stdout,
    );
    readme_output.lines().for_each(|line| {
        assert!(
            actual_output.contains(&collapse_whitespace(line)) || line.starts_with("Next"),
            "{line}\n{actual_output}"
        )
    });
}

#[test]
fn repeated_scan_is_identical_and_stored_once() {
    let sandbox = Sandbox::new();
    let [first, _, second, third] =
        ["", "--engine codex", "", ""].map(|filter| scan_sample(&sandbox, filter));
    assert_eq!(
        (&first["agent"]["kind"], &first["findings"][0]["sinceLastRun"]),
        (&json!("rules"), &Value::Null)
    );
    assert_eq!((&second, &second["findings"][0]["sinceLastRun"]), (&third, &json!("still")));
    assert_eq!(
        sandbox.run("history list --json").parse_json()["runs"].as_array().unwrap().len(),
        2
    );
    assert_eq!(
        sandbox
            .run(&format!("history show --json {}", first["runId"].as_str().unwrap()))
            .parse_json(),
        first
    );
    assert!(
        (sum_column(&first["breakdown"], "costUsd") - first["spend"]["costUsd"].as_f64().unwrap())
            .abs()
            < 1e-6
    );
}

#[test]
fn records_and_their_transcripts_produce_the_same_scan() {
    let sandbox = Sandbox::new();
    let records = sandbox.run("stats --from FIXTURES/sample --since all --json").stdout;
    let from_records = sandbox
        .run_with_stdin(&records, "scan --stats - --since all --json")
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(from_records["findings"], scan_sample(&sandbox, "")["findings"]);
    assert!(
        sandbox
            .run_with_stdin(&records, "payload --stats - --since all")
            .assert_stdout_contains(r#""kind":"polling""#)
            .stdout
            .find("commandHash")
            .is_none()
    );
}

#[test]
fn explain_locates_the_transcript_line_and_masks_the_command() {
    let sandbox = Sandbox::new();
    for (path, content) in read_files_recursively(format!("{FIXTURES}/sample/projects").as_ref()) {
        let name = path.strip_prefix(FIXTURES).unwrap().to_str().unwrap();
        sandbox.write_file(
            name,
            String::from_utf8(content)
                .unwrap()
                .replace("npm run lint", "API_TOKEN=hunter2 npm run lint"),
        );
    }
    sandbox.run("scan --from sample --since all").assert_exit_code(0);
    let row = &sandbox.run("explain failing-command --json").assert_exit_code(0).parse_json()["sessions"]
        [0]["rows"][0];
    assert_eq!(row["command"], "API_TOKEN=[masked] npm run lint");
    let location = &row["places"][0];
    let lines = fs::read_to_string(location["file"].as_str().unwrap()).unwrap();
    assert!(
        lines
            .lines()
            .nth(location["line"].as_u64().unwrap() as usize - 1)
            .unwrap()
            .contains("npm run lint")
    );
    let stored = read_files_recursively(&sandbox.path("own"));
    assert!(stored.values().all(|content| !String::from_utf8_lossy(content).contains("hunter2")));
    sandbox.run("explain 99").assert_exit_code(1);
}

#[test]
fn session_charts_the_context_size_with_event_markers() {
    let output = Sandbox::new()
        .run("session 9999 --from FIXTURES/claude")
        .assert_exit_code(0)
        .assert_stdout_contains("█")
        .assert_stdout_contains("Compactions");
    assert!(output.stdout.lines().any(|line| line.contains('└') && line.contains('C')));
}
