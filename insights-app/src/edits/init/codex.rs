//! The edits that `init` makes for Codex: the skill and the MCP server.

use insights_core::engine::Engine;
use insights_store::EditOperation;
use serde_json::json;

use super::integration::{InitEdit, Installation, Integration};

pub(super) const INTEGRATION: Integration =
    Integration { engine: Engine::Codex, executable_name: "codex", build_edits };

fn build_edits(installation: &Installation) -> Vec<InitEdit> {
    // Codex passes an MCP server only the environment variables listed in `env_vars`.
    let variables = json!(["INSIGHTS_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME"]);
    let table = format!(
        "[mcp_servers.insights]\ncommand = {}\nargs = [\"mcp\"]\nenv_vars = {variables}\n",
        json!(installation.program)
    );
    let settings_file = installation.settings_dir.join("config.toml");
    vec![
        InitEdit::for_skill(installation),
        InitEdit::for_mcp_server(settings_file, EditOperation::TomlTable(table)),
    ]
}
