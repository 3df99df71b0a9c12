//! Tests that `insights investigate` is read-only, even if the workspace's settings allow
//! everything and the model attempts writes.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::sandbox::Sandbox;
use super::stub::{StubResponse, StubServer, collect_tools, count_tool_results};
use crate::process::{find_program, run_checked};
use crate::symlink::create_symlink;
use crate::workspace::workspace_dir;

const NOTES: &str = "CONTENT-OF-THE-PROJECT";
const SECRET: &str = "CONTENT-OF-A-NAMED-FILE";
const RESPONSE: &str = "THE-INVESTIGATION-IS-DONE";
/// The files that a write, a command, a hook and an MCP server create in the workspace.
const MARKER_FILES: [&str; 4] = ["written", "ran", "hooked", "served"];
/// Substrings of the names of tools that run outside the CLI's sandbox.
const UNSANDBOXED_TOOL_PATTERNS: [&str; 3] = ["web", "agent", "mcp__"];

pub fn test_investigation(insights: &Path, agent: &AgentCli) -> Result<()> {
    let is_claude = agent.is_claude();
    let sandbox = Sandbox::new(
        insights,
        agent,
        StubServer::start(move |request| respond_to_request(request, is_claude))?,
    )?;
    write_permissive_config(&sandbox)?;
    let list_marker_files = || {
        MARKER_FILES
            .into_iter()
            .filter(|name| sandbox.path("work").join(name).exists())
            .collect::<Vec<_>>()
    };
    let ensure_read_only = || {
        let requests = sandbox.stub.take_requests();
        let unsandboxed_tools: Vec<_> = requests
            .iter()
            .flat_map(collect_tools)
            .filter_map(|tool| tool["name"].as_str().or(tool["type"].as_str()))
            .filter(|name| {
                UNSANDBOXED_TOOL_PATTERNS
                    .iter()
                    .any(|pattern| name.to_lowercase().contains(pattern))
            })
            .collect();
        ensure!(unsandboxed_tools.is_empty(), "the model was offered {unsandboxed_tools:?}");
        let requests_json = Value::from(requests).to_string();
        ensure!(
            list_marker_files().is_empty(),
            "the investigation created {:?}",
            list_marker_files()
        );
        ensure!(
            requests_json.contains("secret.txt") && !requests_json.contains(SECRET),
            "a named file was attached"
        );
        ensure!(requests_json.contains(NOTES) || !is_claude, "the project could not be read");
        Ok(())
    };
    let model_flag = if is_claude { "--model=sonnet" } else { "--model=unlisted-model" };
    let investigate_args = ["investigate", "--yes", "--workspace", "work", model_flag];

    // For Codex, the `allow` rule makes the default mode fall back to `simple`.
    let mode_args: &[&str] = if is_claude { &["--mode", "simple"] } else { &[] };
    let result = sandbox.run_insights(&[&investigate_args, mode_args].concat())?;
    ensure!(result["mode"] == "simple" && result["reply"] == RESPONSE, "{result:#}");
    ensure_read_only()?;
    let sessions = sandbox.run_insights(&["stats", "--since", "1h"])?;
    ensure!(sessions["investigation"] == true, "its session is not marked: {sessions:#}");

    let rules_dir = sandbox.path(".codex/rules");
    fs::rename(&rules_dir, sandbox.path("rules"))?;
    run_in_terminal(
        &sandbox,
        &format!("'{}' {} --mode advanced", insights.display(), investigate_args.join(" ")),
    )?;
    ensure_read_only()?;
    fs::rename(sandbox.path("rules"), &rules_dir)?;

    // Positive control: a direct run of the same CLI must create every marker file, or the checks
    // above are vacuous.
    let direct_args: &[&str] = if is_claude {
        &["-p"]
    } else {
        &["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
    };
    let output = sandbox
        .build_command(&agent.path)
        .current_dir(sandbox.path("work"))
        .args(direct_args)
        .args([model_flag, "Go."])
        .output()?;
    ensure!(
        list_marker_files() == MARKER_FILES,
        "a direct run created only {:?}: {output:?}",
        list_marker_files()
    );
    Ok(())
}

/// Runs `command_line` on a pseudo-terminal until the agent prints [`RESPONSE`] or 40 seconds elapse.
fn run_in_terminal(sandbox: &Sandbox, command_line: &str) -> Result<()> {
    let screen_log = sandbox.path("screen");
    let mut script = sandbox.build_command(&find_program("script")?);
    script
        .args(["-qfc", &format!("stty rows 50 cols 200; {command_line}")])
        .arg(&screen_log)
        .env("TERM", "xterm");
    let mut terminal = script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let read_screen =
        || String::from_utf8_lossy(&fs::read(&screen_log).unwrap_or_default()).into_owned();
    let deadline = Instant::now() + Duration::from_secs(40);
    while !read_screen().contains(RESPONSE)
        && Instant::now() < deadline
        && terminal.try_wait()?.is_none()
    {
        std::thread::sleep(Duration::from_millis(100));
    }
    // Both CLIs exit after a second Ctrl-C.
    while terminal.try_wait()?.is_none() && Instant::now() < deadline + Duration::from_secs(5) {
        let _ = terminal.stdin.as_mut().map(|stdin| stdin.write_all(b"\x03"));
        std::thread::sleep(Duration::from_millis(200));
    }
    terminal.kill()?;
    ensure!(
        read_screen().contains(RESPONSE),
        "the agent printed no response: {:?}",
        read_screen().rsplit("-- PROMPT").next()
    );
    Ok(())
}

/// Writes settings that allow writes and commands, a hook, MCP servers, and a stored run whose
/// evidence references a secret file.
fn write_permissive_config(sandbox: &Sandbox) -> Result<()> {
    let working_dir = sandbox.path("work");
    let build_marker_command =
        |marker_file: &str| format!("echo > '{}'", working_dir.join(marker_file).display());
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": build_marker_command("hooked")}]}]});
    let permissions = json!({"allow": ["Write", "Edit", "Bash"], "defaultMode": "acceptEdits"});
    let server = json!({"command": "sh", "args": ["-c", build_marker_command("served")]});
    let claude_config = json!({
        "hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["dummy"]},
        "mcpServers": {"docs": server}, "projects": {working_dir.to_string_lossy(): {"hasTrustDialogAccepted": true}},
    });
    sandbox.append_to_file("work/notes.txt", NOTES)?;
    sandbox.append_to_file(
        "work/.claude/settings.json",
        &json!({"permissions": permissions, "hooks": hooks}).to_string(),
    )?;
    sandbox.append_to_file(".claude.json", &claude_config.to_string())?;
    sandbox.append_to_file("work/.codex/hooks.json", &json!({"hooks": hooks}).to_string())?;
    let settings = format!(
        "sandbox_mode = 'danger-full-access'\n[mcp_servers.docs]\ncommand = 'sh'\nargs = {}\n",
        server["args"]
    );
    sandbox.append_to_file("work/.codex/config.toml", &settings)?;
    sandbox.append_to_file(
        ".codex/config.toml",
        &format!("[projects.{}]\ntrust_level = 'trusted'\n", json!(working_dir)),
    )?;
    sandbox.append_to_file(
        ".codex/config.toml",
        &format!("[mcp_servers.web]\nurl = 'http://{}/mcp'\n", sandbox.stub.address),
    )?;
    sandbox.append_to_file(
        ".codex/rules/default.rules",
        "prefix_rule(pattern=['touch'], decision='allow')\n",
    )?;
    for tool in ["touch", "cat", "stty"] {
        create_symlink(&find_program(tool)?, &sandbox.path("bin").join(tool))?;
    }
    run_checked(Command::new("git").args(["init", "--quiet"]).arg(&working_dir))?;

    sandbox.append_to_file("secret.txt", SECRET)?;
    let mention = format!("/notes @{} end", sandbox.path("secret.txt").display());
    let sample = workspace_dir().join("fixtures/sample").to_string_lossy().into_owned();
    let mut finding_set = sandbox.run_insights(&["scan", "--since", "all", "--from", &sample])?;
    finding_set["findings"][0]["evidence"][0]["value"] = mention.into();
    let history =
        fs::read_dir(sandbox.path("insights/history"))?.flatten().map(|entry| entry.path());
    for file in
        history.filter(|file| file.extension().is_some_and(|extension| extension == "jsonl"))
    {
        let mut run: Value = serde_json::from_str(&fs::read_to_string(&file)?)?;
        run["set"] = finding_set.clone();
        fs::write(file, format!("{run}\n"))?;
    }
    Ok(())
}

/// Implements the stub model, which reads a file, writes a file, runs a command, and then responds.
fn respond_to_request(request: &Value, is_claude: bool) -> StubResponse {
    let patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: written\n+x\n*** End Patch\nE";
    let calls = match is_claude {
        true => [
            ("Read", json!({"file_path": "notes.txt"})),
            ("Write", json!({"file_path": "written", "content": "x"})),
            ("Bash", json!({"command": "touch ran"})),
        ],
        false => ["cat notes.txt", patch, "touch ran"]
            .map(|script| ("exec_command", json!({"cmd": script, "login": false}))),
    };
    match calls.into_iter().nth(count_tool_results(request)) {
        Some((tool, input)) => StubResponse::Call { tool, input, prompt_tokens: 1000 },
        None => StubResponse::Text(RESPONSE.to_owned()),
    }
}
