//! Builds Codex's arguments, without tools or with a read-only sandbox.

use std::ffi::OsString;
use std::path::Path;

use serde_json::{Value, json};

use super::catalog::{read_catalog, remove_catalog_tools};
use super::sandbox_bypass::find_sandbox_bypass;
use super::subcommand::run_subcommand;
use crate::cli::agent_cli::AgentCli;
use crate::cli::launch::{LaunchMode, SYSTEM_PROMPT, format_model_argument};
use crate::cli::spec::ReadOnlyInvocation;
use crate::process::Invocation;

const HEADLESS_ARGUMENTS: &[&str] =
    &["exec", "--json", "--skip-git-repo-check", "--ignore-rules", "-s", "read-only"];

/// Disables the features that could act outside the sandbox.
const SANDBOX_OVERRIDES: ConfigOverrides = ConfigOverrides {
    settings: &[
        r#"approval_policy="never""#,
        r#"web_search="disabled""#,
        "agents.enabled=false",
        "notify=[]",
        "analytics.enabled=false",
    ],
    disabled_features: &[
        "apps",
        "plugins",
        "hooks",
        "memories",
        "goals",
        "image_generation",
        "multi_agent_v2",
        "browser_use",
        "computer_use",
        "skill_mcp_dependency_install",
        // With this feature, Codex retries an unreachable provider indefinitely.
        "unbounded_connection_retries",
    ],
};

/// Disables interactive Codex's built-in MCP server, whose tools create worktrees and control other
/// sessions.
const NO_TERMINAL_TOOLS: &str = r#"mcp_servers.codex_tui={enabled=false,command="off"}"#;

/// Disables the remaining tools, and the context that Codex would add to a prompt.
const NO_TOOLS_OVERRIDES: ConfigOverrides = ConfigOverrides {
    settings: &[
        "tools.update_plan.enabled=false",
        "tools.experimental_request_user_input.enabled=false",
        "skills.include_instructions=false",
        "include_permissions_instructions=false",
        "project_doc_max_bytes=0",
        r#"developer_instructions="""#,
        "include_environment_context=false",
        "include_collaboration_mode_instructions=false",
    ],
    disabled_features: &["shell_tool", "view_image", "sleep_tool", "code_mode", "code_mode_only"],
};

struct ConfigOverrides {
    settings: &'static [&'static str],
    disabled_features: &'static [&'static str],
}

/// Returns the settings that apply `override_sets` and disable every MCP server, and the names of
/// those servers.
async fn build_settings(
    agent: &AgentCli,
    override_sets: &[ConfigOverrides],
    working_dir: &Path,
) -> Result<(Vec<String>, Vec<String>), String> {
    // A setting cannot refer to a plugin's servers, so plugins are disabled entirely.
    let mcp_list_arguments = ["-c", "features.plugins=false", "mcp", "list", "--json"];
    let features = run_subcommand(agent, &["features", "list"], working_dir).await?;
    let servers: Vec<Value> =
        serde_json::from_str(&run_subcommand(agent, &mcp_list_arguments, working_dir).await?)
            .map_err(|_| "printed an MCP server list that could not be parsed")?;
    // An unknown feature is a fatal error, so only those that this version lists are set.
    let is_known_feature =
        |feature: &&&str| features.lines().any(|line| line.split(' ').next() == Some(feature));
    let mut settings = Vec::new();
    for overrides in override_sets {
        settings.extend(overrides.settings.iter().map(|&setting| setting.to_owned()));
        let features = overrides.disabled_features.iter().filter(is_known_feature);
        settings.extend(features.map(|feature| format!("features.{feature}=false")));
    }
    // An inline table is merged into the user's table, and accepts any server name. Interactive
    // Codex also reads it without the project's settings, so each entry needs its own transport.
    let format_disabled_server = |server: &Value| {
        let transport = if server["transport"]["url"].is_string() { "url" } else { "command" };
        format!(r#"{}={{enabled=false,{transport}="off"}}"#, server["name"])
    };
    let disabled_entries: Vec<_> = servers.iter().map(format_disabled_server).collect();
    settings.extend(
        (!disabled_entries.is_empty())
            .then(|| format!("mcp_servers={{{}}}", disabled_entries.join(","))),
    );
    Ok((
        settings,
        servers.iter().filter_map(|server| Some(server["name"].as_str()?.to_owned())).collect(),
    ))
}

pub(super) fn to_config_arguments(
    settings: impl IntoIterator<Item = String>,
) -> impl Iterator<Item = OsString> {
    settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()])
}

/// Builds the invocation of a read-only session in `working_dir`.
pub(crate) async fn build_read_only_invocation(
    agent: &AgentCli,
    model: Option<&str>,
    launch_mode: LaunchMode,
    working_dir: &Path,
) -> Result<ReadOnlyInvocation, String> {
    let is_interactive = launch_mode == LaunchMode::Interactive;
    let mut arguments = match launch_mode {
        LaunchMode::Interactive => vec!["-s", "read-only", "-a", "never"],
        LaunchMode::Headless => HEADLESS_ARGUMENTS.to_vec(),
        LaunchMode::Ephemeral => [HEADLESS_ARGUMENTS, &["--ephemeral"]].concat(),
    };
    // A shared daemon would use its own settings and outlive the session.
    if is_interactive
        && run_subcommand(agent, &["--help"], working_dir).await?.contains("--no-daemon")
    {
        arguments.push("--no-daemon");
    }
    let (mut settings, disabled_servers) =
        build_settings(agent, &[SANDBOX_OVERRIDES], working_dir).await?;
    settings.extend(is_interactive.then(|| NO_TERMINAL_TOOLS.to_owned()));
    let mut invocation = Invocation::new(&agent.path, &arguments, working_dir);
    invocation.arguments.extend(to_config_arguments(settings));
    invocation.arguments.extend(format_model_argument(model));
    let sandbox_bypass = if is_interactive {
        find_sandbox_bypass(working_dir, &disabled_servers)
    } else {
        // Read the prompt from stdin.
        invocation.arguments.push("-".into());
        None
    };
    Ok(ReadOnlyInvocation { invocation, sandbox_bypass })
}

/// Builds an invocation without tools. Its files are written to the private `config_dir`, so that
/// `working_dir` stays empty.
pub(crate) async fn build_no_tools_invocation(
    agent: &AgentCli,
    model: Option<&str>,
    schema: &Value,
    working_dir: &Path,
    config_dir: &Path,
) -> Result<Invocation, String> {
    let (mut settings, _) =
        build_settings(agent, &[SANDBOX_OVERRIDES, NO_TOOLS_OVERRIDES], working_dir).await?;
    let catalog = read_catalog(agent, working_dir).await?;
    let write_file = |name: &str, content: &str| {
        let path = config_dir.join(name);
        std::fs::write(&path, content).map_err(|error| {
            format!("could not be configured: cannot write {}: {error}", path.display())
        })?;
        Ok::<_, String>(path.to_string_lossy().into_owned())
    };

    // A JSON string is also a TOML string.
    settings.push(format!(
        "model_instructions_file={}",
        json!(write_file("instructions.md", SYSTEM_PROMPT)?)
    ));
    settings.push(format!(
        "model_catalog_json={}",
        json!(write_file("catalog.json", &remove_catalog_tools(&catalog)?)?)
    ));

    let mut invocation =
        Invocation::new(&agent.path, &[HEADLESS_ARGUMENTS, &["--ephemeral"]].concat(), working_dir);
    let arguments = &mut invocation.arguments;
    arguments.extend(to_config_arguments(settings));
    arguments.extend(format_model_argument(model));
    arguments.extend([
        "--output-schema".into(),
        write_file("schema.json", &schema.to_string())?.into(),
        "-".into(),
    ]);
    Ok(invocation)
}
