//! The edits that `init` makes for Claude Code: the skill, MCP server, status line and pin hook.

use std::path::PathBuf;

use insights_core::engine::Engine;
use insights_core::model::fix_action::SettingAssignment;
use insights_store::EditOperation;
use serde_json::{Value, json};

use super::integration::{InitEdit, Installation, Integration};

pub(super) const INTEGRATION: Integration =
    Integration { engine: Engine::ClaudeCode, executable_name: "claude", build_edits };

fn build_edits(installation: &Installation) -> Vec<InitEdit> {
    let build_assignment = |path: &[&str], value: Value| SettingAssignment {
        path: path.iter().map(|&key| key.to_owned()).collect(),
        value,
    };
    let build_command = |arguments: &str| {
        let command = format!("{} {arguments}", installation.quote_program());
        json!({"type": "command", "command": command})
    };
    let server = json!({"command": installation.program, "args": ["mcp"]});
    let server = build_assignment(&["mcpServers", "insights"], server);
    let status_line = build_assignment(&["statusLine"], build_command("statusline"));
    let hook = json!({"matcher": "startup|clear", "hooks": [build_command("pin hook")]});
    let settings_file = installation.settings_dir.join("settings.json");
    vec![
        InitEdit::for_skill(installation),
        InitEdit::for_mcp_server(
            find_state_file(installation),
            EditOperation::JsonKeys(vec![server]),
        ),
        InitEdit {
            id_suffix: "statusline",
            description: "the status line",
            path: settings_file.clone(),
            operation: EditOperation::JsonKeys(vec![status_line]),
        },
        InitEdit {
            id_suffix: "pins",
            description: "a hook that shows your pins as a session starts",
            path: settings_file,
            operation: EditOperation::JsonElement(build_assignment(
                &["hooks", "SessionStart"],
                hook,
            )),
        },
    ]
}

/// Returns the file in which Claude Code lists MCP servers.
fn find_state_file(Installation { settings_dir, variables, .. }: &Installation) -> PathBuf {
    let legacy_file = settings_dir.join(".config.json");
    if legacy_file.exists() {
        legacy_file
    } else if variables.contains_key("CLAUDE_CONFIG_DIR") || !settings_dir.ends_with(".claude") {
        settings_dir.join(".claude.json")
    } else {
        settings_dir.with_file_name(".claude.json")
    }
}
