//! Tests that unusual input gives the correct result, and invalid input a specific error.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::sandbox::{CommandOutput, FIXTURES, Sandbox};
use crate::transcript_lines::{build_response, merge_json, to_jsonl};

const SAMPLE: &str = "--since all --from FIXTURES/sample";

#[test]
fn non_utf8_home_directory_is_supported() {
    let sandbox = Sandbox::with_rules(&[]);
    let home = sandbox.path("").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir_all(home.join(".claude")).unwrap();
    std::os::unix::fs::symlink(
        format!("{FIXTURES}/sample/projects"),
        home.join(".claude/projects"),
    )
    .unwrap();
    fs::write(home.join(".claude/settings.json"), "{}").unwrap();
    fs::rename(sandbox.path("bin"), home.join("bin")).unwrap();
    for arguments in [
        "scan --since all",
        "fix 1 --yes",
        "fix list",
        "fix undo --yes",
        "init --yes",
        "init --undo --yes",
        "index",
        "doctor",
        "agent list",
        "config path",
        "license status",
        "report --local --since all",
        "flywheel --local --output report.md",
    ] {
        let mut command = sandbox.build_command(&format!("{arguments} --json"));
        command.env("HOME", &home).env("PATH", home.join("bin")).env_remove("INSIGHTS_HOME");
        CommandOutput::from(command.current_dir(&home).output().unwrap())
            .assert_exit_code(0)
            .parse_json();
    }
    assert_eq!(fs::read_to_string(home.join(".claude/settings.json")).unwrap(), "{}");
}

#[test]
fn stats_input_without_a_valid_line_is_an_error() {
    Sandbox::new()
        .run_with_stdin("a,b\n1,2\n", "scan --stats -")
        .assert_exit_code(1)
        .assert_stderr_contains("the file contains no valid");
}

#[test]
fn stdout_write_error_is_reported() {
    let sandbox = Sandbox::with_rules(&[]);
    sandbox.write_conversation("s", 0, &["> fix it", "Done", "> thanks", "Done"]);
    for arguments in ["recap s --dry-run", "usage --since all", "stats --json --since all"] {
        sandbox
            .run_with_limits("exec >/dev/full", arguments)
            .assert_exit_code(1)
            .assert_stderr_contains("cannot write to stdout");
    }
}

#[test]
fn enum_values_and_ids_are_case_insensitive() {
    let sandbox = Sandbox::new();
    for arguments in ["usage --by Day --format CSV", "session 4B68C5DD", "explain Deep-Context"] {
        let run_with_options = |arguments: &str| {
            sandbox.run(&format!("{arguments} {SAMPLE}")).assert_exit_code(0).stdout
        };
        assert_eq!(run_with_options(arguments), run_with_options(&arguments.to_lowercase()));
    }
    sandbox.run("problems list --sort MINUTESLOST --category Tooling").assert_exit_code(0);
}

#[test]
fn input_price_override_applies_to_cached_tokens_from_its_date() {
    let sandbox = Sandbox::new();
    let usage = json!({"input_tokens": 0, "cache_read_input_tokens": 1_000_000});
    let line = merge_json(build_response("s", 1, 0), json!({"message": {"usage": usage}}));
    sandbox.write_file(".claude/projects/p/s.jsonl", to_jsonl([line]));
    for (keys, expected) in [
        ("input = 0\noutput = 0", 0.0),
        ("input = 1.5\nfrom = 2027-01-04", 0.15),
        ("input = 1.5\nfrom = 2027-01-05", 0.3),
        ("input = 0\ncacheRead = 0.2", 0.2),
    ] {
        sandbox.write_file("own/config.toml", format!("[prices.claude-sonnet-4-6]\n{keys}"));
        assert_eq!(sandbox.load_totals()["costUsd"], expected, "{keys}");
    }
}

#[test]
fn printed_dates_use_the_requested_time_zone() {
    let sandbox = Sandbox::new();
    sandbox.write_file(".claude/projects/p/s.jsonl", to_jsonl([build_response("s", 1, 1)]));
    let run_with_options = |arguments: &str| {
        sandbox.run(&format!("{arguments} --timezone Pacific/Kiritimati")).assert_exit_code(0)
    };
    run_with_options("stats --since all").assert_stdout_contains("2027-01-05");
    run_with_options("scan --since 2027-01-02").assert_stdout_contains("since 2027-01-02");
}

#[test]
fn finding_for_an_unknown_session_is_rejected_unless_untimed() {
    let sandbox = Sandbox::new();
    let arguments =
        "emit finding --id 1 --category other --title T --file f --where w --session typo";
    sandbox
        .run(arguments)
        .assert_exit_code(1)
        .assert_stderr_contains("no transcript was found for session `typo`");
    assert_eq!(sandbox.run("problems summary --json").parse_json()["findings"], 0);
    sandbox.run(&format!("{arguments} --untimed")).assert_exit_code(0);
}

#[test]
fn codex_configuration_error_is_not_reported_as_an_unsupported_version() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "bin/codex",
        "#!/bin/sh\n[ $1 = --version ] && echo codex-cli 9.0.0 && exit\n\
         printf 'Error: failed to load bootstrap configuration\\n\\nCaused by:\\n  invalid transport\\n' >&2; exit 1",
    );
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(sandbox.path("bin/codex"), executable).unwrap();
    let output = sandbox
        .run(&format!("run --yes --json {SAMPLE}"))
        .assert_exit_code(1)
        .assert_stderr_contains("invalid transport");
    assert!(
        !output
            .assert_stderr_contains("Correct Codex's configuration")
            .stdout
            .contains("unsupported")
    );
}
