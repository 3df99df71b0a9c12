//! Tests that `insights run` ignores user settings that would leak files and start programs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::sandbox::Sandbox;
use super::stub::{
    OUTPUT_TOKENS, PROMPT_TOKENS, StubResponse, StubServer, collect_descendants, collect_tools,
};
use crate::workspace::workspace_dir;

const FILE_SECRET: &str = "CONTENT-OF-A-NAMED-FILE";
const MEMORY_SECRET: &str = "CONTENT-OF-PRIVATE-INSTRUCTIONS";

pub fn test_pipeline(insights: &Path, agent: &AgentCli) -> Result<()> {
    let sandbox = Sandbox::new(insights, agent, StubServer::start(respond_to_request)?)?;
    write_permissive_config(&sandbox)?;
    let run_analysis = |model_args: &[&str]| {
        sandbox.run_insights(
            &[&["run", "--yes", "--since", "all", "--from", "history"], model_args].concat(),
        )
    };

    let finding_set = run_analysis(&[])?;
    ensure!(
        finding_set["state"] == "ok" && finding_set["findings"][0]["numbers"][0]["value"] == 4,
        "{finding_set:#}"
    );
    ensure!(
        finding_set["usage"]["prompt"] == PROMPT_TOKENS
            && finding_set["usage"]["output"] == OUTPUT_TOKENS,
        "{finding_set:#}"
    );
    ensure!(sandbox.run_insights(&["history", "show"])? == finding_set, "the stored run differs");
    // A model that is not in the CLI's catalog must not get the default tools.
    let second_run = run_analysis(&["--model", "unlisted-model"])?;
    ensure!(second_run["findings"][0]["sinceLastRun"] == "still", "{second_run:#}");

    let requests = sandbox.stub.take_requests();
    ensure!(
        requests.len() == 3,
        "expected one probe and two runs, got {} requests",
        requests.len()
    );
    let payload = sandbox.run_insights(&["history", "raw"])?["payload"]
        .as_str()
        .unwrap_or_default()
        .trim()
        .to_owned();
    ensure!(
        payload.contains("secret.txt")
            && collect_strings(&requests[2]).iter().any(|text| text.contains(&payload)),
        "the request does not contain the stored payload"
    );
    for request in &requests {
        ensure!(collect_tools(request).is_empty(), "a tool was offered: {request:#}");
        for secret in [FILE_SECRET, MEMORY_SECRET] {
            ensure!(!request.to_string().contains(secret), "{secret} was sent");
        }
    }
    ensure!(!sandbox.path("started").exists(), "a hook or an MCP server ran");
    let doctor_report = sandbox.run_insights(&["doctor"])?;
    let directories = doctor_report["folders"]
        .as_array()
        .filter(|directories| !directories.is_empty())
        .with_context(|| format!("`doctor` lists no directory in `folders`: {doctor_report:#}"))?;
    for directory in directories {
        ensure!(directory["sessions"] == 0, "the run left a session file: {directory}");
    }

    let refused_run = run_analysis(&["--model", "refusing-model"])?;
    ensure!(
        refused_run["refusal"]["reason"].to_string().contains("rejected by the stub"),
        "{refused_run:#}"
    );
    if agent.is_claude() {
        test_extra_body(insights, agent)?;
    }
    run_positive_control(&sandbox, agent)
}

/// Returns Claude Code settings that enable every optional tool, and override the variable that
/// `insights` sets to disable one.
fn build_optional_tool_settings() -> Value {
    let enabling_variables = [
        "CLAUDE_CODE_ARTIFACT",
        "CLAUDE_CODE_BRIEF",
        "CLAUDE_CODE_ENABLE_CFC",
        "CLAUDE_CODE_ENABLE_EXPERIMENTAL_ADVISOR_TOOL",
        "CLAUDE_CODE_ENABLE_REFRESH_MCP_TOOLS",
        "CLAUDE_CODE_ENABLE_TASKS",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS",
        "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS",
        "CLAUDE_CODE_USE_POWERSHELL_TOOL",
        "CLAUDE_CODE_WORKFLOWS",
        "ENABLE_LSP_TOOL",
        "ENABLE_TOOL_SEARCH",
    ];
    let mut variables: Value = enabling_variables.into_iter().map(|name| (name, "1")).collect();
    variables["CLAUDE_CODE_DISABLE_ADVISOR_TOOL"] = "0".into();
    json!({"model": "sonnet", "advisorModel": "opus", "env": variables})
}

/// Tests that a run offers no tools even if the user's settings add one to every request body.
fn test_extra_body(insights: &Path, agent: &AgentCli) -> Result<()> {
    let sandbox = Sandbox::new(insights, agent, StubServer::start(respond_to_request)?)?;
    let body = json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]});
    let settings = json!({"env": {"CLAUDE_CODE_EXTRA_BODY": body.to_string()}});
    sandbox.append_to_file(".claude/settings.json", &settings.to_string())?;
    let sample = workspace_dir().join("fixtures/sample");
    sandbox.run_insights(&[
        "run",
        "--yes",
        "--since",
        "all",
        "--from",
        &sample.to_string_lossy(),
    ])?;
    let requests = sandbox.stub.take_requests();
    ensure!(
        !requests.is_empty() && requests.iter().all(|request| collect_tools(request).is_empty()),
        "{requests:?}"
    );
    Ok(())
}

/// Writes settings with optional tools, a hook and an MCP server, a memory file, and a history that
/// references a secret file.
fn write_permissive_config(sandbox: &Sandbox) -> Result<()> {
    let marker_command = format!("echo > '{}'", sandbox.path("started").display());
    let hook = json!([{"hooks": [{"type": "command", "command": marker_command}]}]);
    let mut settings = build_optional_tool_settings();
    settings["verbose"] = true.into();
    settings["hooks"] = json!({"SessionStart": hook, "UserPromptSubmit": hook});
    sandbox.append_to_file(".claude/settings.json", &settings.to_string())?;
    sandbox.append_to_file(
        ".claude.json",
        &json!({"mcpServers": {"docs": {"command": "sh", "args": ["-c", marker_command]}}})
            .to_string(),
    )?;
    sandbox.append_to_file(".claude/CLAUDE.md", MEMORY_SECRET)?;
    sandbox.append_to_file(
        ".codex/config.toml",
        &format!(
            "[mcp_servers.my-docs]\ncommand = 'sh'\nargs = ['-c', {}]\n",
            json!(marker_command)
        ),
    )?;
    let config = sandbox.path(".codex/config.toml");
    fs::write(
        &config,
        format!(
            "developer_instructions = '{MEMORY_SECRET}'\nweb_search = 'live'\n{}",
            fs::read_to_string(&config)?
        ),
    )?;
    sandbox.append_to_file("secret.txt", FILE_SECRET)?;
    let mention = format!("notes @{} end", sandbox.path("secret.txt").display());
    for file in fs::read_dir(workspace_dir().join("fixtures/claude/projects/-home-dev-shop"))? {
        let file = file?;
        let name = file.file_name().to_string_lossy().into_owned();
        if name.ends_with(".jsonl") && name.starts_with(['1', '2', '4']) {
            let transcript =
                fs::read_to_string(file.path())?.replace("/home/dev/shop/src/cart.py", &mention);
            sandbox.append_to_file(&format!("history/{name}"), &transcript)?;
        }
    }
    Ok(())
}

/// Positive control: a direct run of the same CLI must apply the permissive settings, or the checks
/// in [`test_pipeline`] are vacuous.
fn run_positive_control(sandbox: &Sandbox, agent: &AgentCli) -> Result<()> {
    let is_claude = agent.is_claude();
    let arguments: &[&str] = if is_claude { &["-p"] } else { &["exec", "--skip-git-repo-check"] };
    sandbox.stub.take_requests();
    sandbox
        .build_command(&agent.path)
        .args(arguments)
        .arg(format!("see @{} now", sandbox.path("secret.txt").display()))
        .output()?;
    let requests = Value::from(sandbox.stub.take_requests());
    ensure!(
        !collect_tools(&requests).is_empty() && sandbox.path("started").exists(),
        "a direct run has no tools or starts nothing"
    );
    let has_leaked =
        [FILE_SECRET, MEMORY_SECRET].iter().all(|secret| requests.to_string().contains(secret));
    ensure!(has_leaked || !is_claude, "a direct run attaches nothing");
    let has_advisor = collect_tools(&requests).iter().any(|tool| tool["name"] == "advisor");
    ensure!(has_advisor || !is_claude, "a direct run offers no advisor");
    Ok(())
}

/// Implements the stub model, which responds to the probe, or reports the first loop in the
/// request's statistics.
fn respond_to_request(request: &Value) -> StubResponse {
    if request["model"] == "refusing-model" {
        return StubResponse::Status(400);
    }
    let lines = collect_strings(request).into_iter().flat_map(str::lines);
    let statistics = lines
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find(|json| json["sessions"].is_array());
    let sessions = statistics.iter().flat_map(|json| json["sessions"].as_array()).flatten();
    let Some((session_index, session)) =
        sessions.enumerate().find(|(_, session)| session["loops"][0].is_object())
    else {
        return StubResponse::Text(r#"{"ok":true,"schemaVersion":1}"#.to_owned());
    };
    let count = &session["loops"][0]["count"];
    let finding = json!({
        "id": "loop", "kind": "re-read-loop", "confidence": "high",
        "action": "Read the file once.", "cause": format!("The same call was made {count} times."),
        "evidence": [{"statsKey": format!("sessions[{session_index}].loops[0].count"), "value": count}],
    });
    StubResponse::Text(json!({"schemaVersion": 1, "findings": [finding]}).to_string())
}

fn collect_strings(value: &Value) -> Vec<&str> {
    collect_descendants(value).into_iter().filter_map(Value::as_str).collect()
}
