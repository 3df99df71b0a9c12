//! Tests of `init`. `cargo xtask test-agents` tests that the real agent CLIs load its settings.

use serde_json::Value;

use crate::sandbox::{Sandbox, read_files_recursively};

#[test]
fn init_requires_confirmation_preserves_user_settings_and_is_undoable() {
    let sandbox = Sandbox::new();
    let settings = r#"{"statusLine": {"type": "command", "command": "mine"}, "hooks": {"SessionStart": [ {"hooks": []} ]}}"#;
    sandbox.write_file(".claude/settings.json", settings);
    sandbox.write_file(".codex/config.toml", "model = 'm'\r\n[mcp_servers.docs]\r\ncommand = 'd'");
    let read_user_files = || {
        read_files_recursively(&sandbox.path(""))
            .into_iter()
            .filter(|(path, _)| !path.starts_with(sandbox.path("own")))
            .collect::<Vec<_>>()
    };
    let before = read_user_files();
    sandbox.run("init").assert_exit_code(3);
    assert_eq!(read_user_files(), before);

    assert_eq!(
        sandbox.run("init --yes --json").assert_exit_code(0).parse_json()["fixes"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    let read_file = |name| {
        serde_json::from_slice::<Value>(&std::fs::read(sandbox.path(name)).unwrap()).unwrap()
    };
    assert_eq!(read_file(".claude.json")["mcpServers"]["insights"]["args"][0], "mcp");
    assert_eq!(read_file(".claude/settings.json")["statusLine"]["command"], "mine");
    assert_eq!(
        read_file(".claude/settings.json")["hooks"]["SessionStart"][1],
        serde_json::json!({"hooks": []})
    );
    sandbox.run("init --yes").assert_exit_code(0);
    sandbox.run("init --undo --yes").assert_exit_code(0);
    assert_eq!(read_user_files(), before);
}

#[test]
fn undo_skips_a_modified_edit_and_reverts_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write_file(".claude/settings.json", "{\n  \"model\": \"opus\"\n}\n");
    sandbox.write_file(".codex/config.toml", "[mcp_servers.docs]\ncommand = 'd'\n");
    sandbox.run("init --yes").assert_exit_code(0);
    sandbox.append_file(".codex/config.toml", "startup_timeout_sec = 30\n");
    let read_file = |name| std::fs::read_to_string(sandbox.path(name)).unwrap();
    sandbox.write_file(
        ".claude/settings.json",
        read_file(".claude/settings.json").replace("opus", "haiku"),
    );
    let config = read_file(".codex/config.toml");
    sandbox
        .run("init --undo --yes")
        .assert_exit_code(1)
        .assert_stderr_contains("`mcp_servers.insights` has been changed since");
    assert_eq!(read_file(".codex/config.toml"), config);
    assert_eq!(read_file(".claude/settings.json"), "{\n  \"model\": \"haiku\"\n}\n");
    assert!(!sandbox.path(".claude.json").exists());
}

#[test]
fn mcp_server_is_added_to_the_state_file_that_claude_code_reads() {
    for (is_variable_set, expected) in [(false, ".claude.json"), (true, ".claude/.claude.json")] {
        let mut sandbox = Sandbox::new();
        match is_variable_set {
            true => sandbox
                .variables
                .push(("CLAUDE_CONFIG_DIR", sandbox.path(".claude").display().to_string())),
            false => sandbox.write_file(".claude/.claude.json", "{}"),
        }
        sandbox.run("init --yes --engine claude").assert_exit_code(0);
        assert!(std::fs::read_to_string(sandbox.path(expected)).unwrap().contains("mcpServers"));
    }
}
