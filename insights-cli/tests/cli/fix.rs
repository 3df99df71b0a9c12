//! Tests of `fix`: it changes the effective setting, preserves the rest of the file, and can be
//! undone.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sandbox::{CommandOutput, Sandbox, read_files_recursively};
use crate::scan::scan_sample;
use crate::transcript_lines::{build_rollout, build_token_count};

const USER_SETTINGS: &str = ".claude/settings.json";

/// Creates a sandbox in which the sample's projects are local directories, and scans the sample.
fn scan_local_sample() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("sample", "sample");
    for (path, content) in read_files_recursively(&sandbox.path("sample")) {
        let text = String::from_utf8(content).unwrap();
        fs::write(path, text.replace("/home/dev/", sandbox.path("").to_str().unwrap())).unwrap();
    }
    ["shop/.git/HEAD", "site/.git/HEAD"].into_iter().for_each(|name| sandbox.write_file(name, ""));
    sandbox.run("scan --since all --from sample").assert_exit_code(0);
    sandbox
}

fn fix_deep_context(sandbox: &Sandbox) -> CommandOutput {
    sandbox.run("fix deep-context --yes")
}

fn read_json(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(name)).unwrap()).unwrap()
}

#[test]
fn stricter_setting_is_preserved_and_reported_as_already_fixed() {
    let sandbox = scan_local_sample();
    sandbox.write_file(USER_SETTINGS, r#"{"autoCompactWindow": 1.2e5}"#);
    fix_deep_context(&sandbox)
        .assert_exit_code(1)
        .assert_stderr_contains("already fixed: `autoCompactWindow` is 120000");
    assert_eq!(read_json(&sandbox, USER_SETTINGS), json!({"autoCompactWindow": 1.2e5}));
    sandbox
        .run("scan --since all --from sample")
        .assert_stdout_contains("Already fixed: `auto")
        .assert_stdout_contains("fix 2");
}

#[test]
fn fix_edits_the_setting_with_the_highest_precedence() {
    let build_window_setting = |tokens: u32| json!({"autoCompactWindow": tokens});
    let build_env_setting =
        |tokens: u32| json!({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": tokens.to_string()}});
    let sandbox = scan_local_sample();
    sandbox.write_file(USER_SETTINGS, build_env_setting(900_000).to_string());
    fix_deep_context(&sandbox).assert_exit_code(0);
    assert_eq!(read_json(&sandbox, USER_SETTINGS), build_env_setting(233_000));

    let project_settings = "shop/.claude/settings.local.json";
    sandbox.write_file(USER_SETTINGS, "{}");
    sandbox.write_file(project_settings, build_window_setting(900_000).to_string());
    fix_deep_context(&sandbox).assert_exit_code(0);
    assert_eq!(read_json(&sandbox, USER_SETTINGS), json!({}));
    assert_eq!(read_json(&sandbox, project_settings), build_window_setting(233_000));
}

#[test]
fn fix_without_effect_is_rejected() {
    let mut sandbox = scan_local_sample();
    sandbox.variables.push(("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "900000".into()));
    fix_deep_context(&sandbox)
        .assert_exit_code(1)
        .assert_stderr_contains("no effect")
        .assert_stderr_contains("in the environment");
    sandbox.variables.clear();
    sandbox.write_file(USER_SETTINGS, r#"{"autoCompactEnabled": false}"#);
    fix_deep_context(&sandbox)
        .assert_exit_code(1)
        .assert_stderr_contains("`autoCompactEnabled` is false");
}

#[test]
fn fix_edits_the_active_codex_profile() {
    let sandbox = Sandbox::new();
    let lines = (1..200).map(|number| {
        build_token_count(number, u64::from(number * number) * 2000, u64::from(number) * 1300)
    });
    sandbox
        .write_file(".codex/sessions/a.jsonl", build_rollout(json!({"id": "a"}), "gpt-5.4", lines));
    let config = "profile = 'work'\n[profiles.work]\nmodel_auto_compact_token_limit = 900000\n";
    sandbox.write_file(".codex/config.toml", config);
    sandbox.run("fix deep-context --yes --since all").assert_exit_code(0);
    let read_config = || fs::read_to_string(sandbox.path(".codex/config.toml")).unwrap();
    assert_eq!(read_config(), config.replace("900000", "100000"));
    sandbox.run("fix undo --yes").assert_exit_code(0);
    assert_eq!(read_config(), config);
}

#[test]
fn read_only_file_is_rejected_and_hard_link_is_preserved() {
    let sandbox = scan_local_sample();
    sandbox.write_file(USER_SETTINGS, "{}");
    fs::hard_link(sandbox.path(USER_SETTINGS), sandbox.path("dotfile")).unwrap();
    let set_mode =
        |mode| fs::set_permissions(sandbox.path("dotfile"), PermissionsExt::from_mode(mode));
    set_mode(0o444).unwrap();
    fix_deep_context(&sandbox).assert_exit_code(1).assert_stderr_contains("it is read-only");
    set_mode(0o644).unwrap();
    fix_deep_context(&sandbox).assert_exit_code(0);
    assert_eq!(read_json(&sandbox, "dotfile"), json!({"autoCompactWindow": 233_000}));
    sandbox.run("fix undo --yes").assert_exit_code(0);
    assert_eq!(read_json(&sandbox, "dotfile"), json!({}));
}

#[test]
fn finding_number_refers_to_the_last_printed_scan() {
    let sandbox = scan_local_sample();
    sandbox.run("config set store.enabled false").assert_exit_code(0);
    let finding_set =
        sandbox.run("scan --since all --from sample --engine codex --json").parse_json();
    assert_eq!(
        sandbox.run("fix 1 --yes --json").assert_exit_code(0).parse_json()["id"],
        finding_set["findings"][0]["id"]
    );
    sandbox.run("scan --since all --from sample --engine kiro").assert_exit_code(0);
    sandbox.run("fix 1 --yes").assert_exit_code(1).assert_stderr_contains("no current finding");
}

#[test]
fn fix_requires_confirmation_follows_symlinks_preserves_other_content_and_is_undoable() {
    let sandbox = Sandbox::new();
    let original = "{\r\n\t\"model\":   \"opus\"\r\n}";
    let target = sandbox.path("dotfiles/settings.json");
    sandbox.write_file("dotfiles/settings.json", original);
    fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.path(".claude")).unwrap();
    sandbox.create_symlink("../dotfiles/settings.json", ".claude/settings.json");
    let finding_set = scan_sample(&sandbox, "");
    let finding_number = finding_set["findings"]
        .as_array()
        .unwrap()
        .iter()
        .position(|finding| finding["key"]["cause"] == "idle")
        .unwrap()
        + 1;
    let read_content = || fs::read_to_string(&target).unwrap();

    sandbox
        .run(&format!("fix {finding_number}"))
        .assert_exit_code(3)
        .assert_stderr_contains("dotfiles/settings.json")
        .assert_stderr_contains("+    \"promptCacheTtl\": \"1h\",");
    assert_eq!(read_content(), original);
    sandbox.run(&format!("fix {finding_number} --yes")).assert_exit_code(0);
    assert_eq!(read_content(), original.replace("{", "{\r\n\t\"promptCacheTtl\": \"1h\","));
    assert!(
        sandbox.path(".claude/settings.json").is_symlink()
            && target.metadata().unwrap().permissions().mode() & 0o777 == 0o640
    );
    sandbox.run(&format!("fix {finding_number} --yes")).assert_exit_code(1);

    let fixed_content = read_content();
    fs::write(&target, fixed_content.replace("1h", "5m")).unwrap();
    sandbox
        .run("fix undo --yes")
        .assert_exit_code(1)
        .assert_stderr_contains("has been changed since");
    fs::write(&target, fixed_content.replace("opus", "sonnet")).unwrap();
    sandbox.run("fix undo --yes").assert_exit_code(0);
    assert_eq!(read_content(), original.replace("opus", "sonnet"));
}

#[test]
fn rule_fix_adds_a_delimited_block_and_manual_fix_records_only_a_date() {
    let sandbox = Sandbox::new();
    let finding_set = scan_sample(&sandbox, "");
    sandbox.run("fix polling --yes").assert_exit_code(0);
    assert!(
        fs::read_to_string(sandbox.path(".codex/AGENTS.md"))
            .unwrap()
            .starts_with("<!-- insights:begin wait-once -->")
    );
    sandbox.run("fix undo polling --yes").assert_exit_code(0);
    assert!(!sandbox.path(".codex/AGENTS.md").exists());

    let manual_finding = finding_set["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["fix"]["type"] == "habit")
        .unwrap();
    let id = manual_finding["id"].as_str().unwrap();
    assert_eq!(
        sandbox
            .run(&format!("fix {id} --yes --json"))
            .assert_stderr_contains("manual workflow change")
            .parse_json()["edit"],
        Value::Null
    );
    let comparison =
        sandbox.run(&format!("compare --fix {id} --json")).assert_exit_code(0).parse_json();
    assert_eq!(
        json!([comparison["verdict"], comparison["before"]["sessions"]]),
        json!(["too-early", 5])
    );
    sandbox.run("compare --at 2026-12-30 --from FIXTURES/sample").assert_exit_code(0);
}
