//! Builds Claude Code's arguments and environment, without tools or with read-only tools.

use std::env;
use std::path::{Path, PathBuf};

use insights_store::{CLAUDE_PROJECT_SETTINGS_FILES, read_document};
use serde_json::{Value, json};

use crate::cli::agent_cli::AgentCli;
use crate::cli::launch::{LaunchMode, SYSTEM_PROMPT, format_model_argument};
use crate::cli::spec::ReadOnlyInvocation;
use crate::process::Invocation;

/// The version whose flags are known without running `--help`.
const TESTED_VERSION: &str = "2.1.358";

const NO_TOOLS_ARGUMENTS: &[&str] = &[
    "-p",
    "--output-format",
    "json",
    "--tools",
    "",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--max-turns",
    "1",
    "--system-prompt",
    SYSTEM_PROMPT,
];

/// Without this, `@path` in a prompt attaches that file even when there are no tools.
const NO_ATTACHMENTS: (&str, &str) = ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
/// The advisor is a server-side tool, which `--tools` does not remove.
const NO_ADVISOR: (&str, &str) = ("CLAUDE_CODE_DISABLE_ADVISOR_TOOL", "1");
/// In older versions, brief mode adds a tool regardless of `--tools`.
const NO_BRIEF_MODE: (&str, &str) = ("CLAUDE_CODE_BRIEF", "0");
/// A JSON object that is merged into every request, and so can add tools.
const EXTRA_BODY: &str = "CLAUDE_CODE_EXTRA_BODY";
/// With the default of ten retries, an invalid API key takes three minutes to fail.
const RETRY_LIMIT: (&str, &str) = ("CLAUDE_CODE_MAX_RETRIES", "2");

const NO_TOOLS_ENVIRONMENT: &[(&str, &str)] = &[
    NO_ATTACHMENTS,
    NO_ADVISOR,
    NO_BRIEF_MODE,
    RETRY_LIMIT,
    // These two do what `--safe-mode` does, for versions that lack it.
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    // The prompt is sent only once, so a cache write would only add cost.
    ("DISABLE_PROMPT_CACHING", "1"),
];

/// Builds an invocation without tools.
pub(crate) async fn build_no_tools_invocation(
    agent: &AgentCli,
    model: Option<&str>,
    working_dir: &Path,
) -> Result<Invocation, String> {
    let mut invocation =
        build_invocation(agent, NO_TOOLS_ARGUMENTS, NO_TOOLS_ENVIRONMENT, working_dir);
    let help = Invocation::new(&agent.path, &["--help"], working_dir);
    if agent.version == TESTED_VERSION || help.capture_stdout().await?.contains("--safe-mode") {
        invocation.arguments.push("--safe-mode".into());
    }
    invocation.arguments.extend(format_model_argument(model));
    Ok(invocation)
}

/// Uses `--tools`, because `--allowedTools` does not restrict the tool set. A project's hooks run
/// even in an untrusted directory, so [`build_invocation`] disables them.
const READ_ONLY_ARGUMENTS: &[&str] = &[
    "--tools",
    "Read,Grep,Glob",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--permission-mode",
    "dontAsk",
];

/// Builds the invocation of a read-only session in `working_dir`.
pub(crate) fn build_read_only_invocation(
    agent: &AgentCli,
    model: Option<&str>,
    launch_mode: LaunchMode,
    working_dir: &Path,
) -> ReadOnlyInvocation {
    let headless_arguments = ["-p", "--output-format", "json", "--max-turns", "20"];
    let arguments = match launch_mode {
        LaunchMode::Interactive => READ_ONLY_ARGUMENTS.to_vec(),
        LaunchMode::Headless => [&headless_arguments, READ_ONLY_ARGUMENTS].concat(),
        LaunchMode::Ephemeral => {
            [&headless_arguments, READ_ONLY_ARGUMENTS, &["--no-session-persistence"]].concat()
        }
    };
    let environment: &[_] = match launch_mode {
        LaunchMode::Interactive => &[NO_ATTACHMENTS, NO_ADVISOR, NO_BRIEF_MODE],
        LaunchMode::Headless | LaunchMode::Ephemeral => {
            &[NO_ATTACHMENTS, NO_ADVISOR, NO_BRIEF_MODE, RETRY_LIMIT]
        }
    };
    let mut invocation = build_invocation(agent, &arguments, environment, working_dir);
    invocation.arguments.extend(format_model_argument(model));
    ReadOnlyInvocation { invocation, sandbox_bypass: None }
}

/// The `env` object of the user's settings overrides the process environment, so `environment` is
/// passed in `--settings` too, which overrides both.
fn build_invocation(
    agent: &AgentCli,
    arguments: &[&str],
    environment: &'static [(&str, &str)],
    working_dir: &Path,
) -> Invocation {
    let no_extra_body = has_extra_tools(working_dir).then_some((EXTRA_BODY, "{}"));
    let variables: Value = environment.iter().copied().chain(no_extra_body).collect();
    let settings = json!({"verbose": false, "disableAllHooks": true, "env": variables}).to_string();
    let arguments = [arguments, &["--settings", &settings]].concat();
    Invocation { environment, ..Invocation::new(&agent.path, &arguments, working_dir) }
}

/// Returns `true` if [`EXTRA_BODY`] adds tools. Any other value is preserved, as a gateway may need
/// it. The managed settings file is not read, because `--settings` cannot override it.
fn has_extra_tools(working_dir: &Path) -> bool {
    let user_directory = (env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from))
        .or_else(|| Some(env::home_dir()?.join(".claude")));
    let project_files = CLAUDE_PROJECT_SETTINGS_FILES.map(|name| working_dir.join(name));
    let files = user_directory.map(|directory| directory.join("settings.json")).into_iter();
    (files.chain(project_files).map(|file| read_document(&file)["env"][EXTRA_BODY].to_string()))
        .chain(env::var(EXTRA_BODY))
        .any(|body| body.contains("tools") || body.contains("mcp_servers"))
}
