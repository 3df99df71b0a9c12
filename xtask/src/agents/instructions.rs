//! Tests that the real CLI's request contains both the rule that `insights fix` adds and the user's
//! own instructions.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::agent_cli::{AgentCli, AgentCliKind};
use super::sandbox::Sandbox;
use super::stub::{StubResponse, StubServer};
use crate::workspace::workspace_dir;

const USER_INSTRUCTION: &str = "AN-INSTRUCTION-OF-THE-USER";
const RULE: &str = "Do not poll.";

/// One layout of instruction files.
struct TestCase {
    /// The file that contains [`USER_INSTRUCTION`].
    loaded_file: &'static str,
    /// A file that the engine does not load when `loaded_file` exists.
    ignored_file: Option<&'static str>,
    /// Whether the finding's project exists. Otherwise the rule goes into a global file.
    is_project_local: bool,
}

pub fn test_instruction_loading(insights: &Path, agent: &AgentCli) -> Result<()> {
    let program = agent.kind.program();
    let build_case = |loaded_file: &'static str, ignored_file| TestCase {
        loaded_file,
        ignored_file,
        is_project_local: loaded_file.starts_with("work/"),
    };
    let cases = match agent.kind {
        AgentCliKind::Claude => vec![
            build_case("work/shop/AGENTS.md", None),
            build_case("work/AGENTS.md", None),
            build_case("work/shop/AGENTS.md", Some("work/shop/web/CLAUDE.md")),
            build_case("work/shop/.claude/CLAUDE.md", Some("work/shop/AGENTS.md")),
        ],
        AgentCliKind::Codex => vec![
            build_case("work/shop/AGENTS.override.md", Some("work/shop/AGENTS.md")),
            build_case(".codex/AGENTS.override.md", Some(".codex/AGENTS.md")),
        ],
        AgentCliKind::OpenCode => {
            vec![build_case("work/shop/CLAUDE.md", None), build_case(".claude/CLAUDE.md", None)]
        }
    };
    for case in cases {
        run_test_case(insights, agent, &case)
            .with_context(|| format!("{program} with {}", case.loaded_file))?;
    }
    println!("{program}: loads a new rule together with the user's instructions ... ok");
    Ok(())
}

fn run_test_case(insights: &Path, agent: &AgentCli, case: &TestCase) -> Result<()> {
    let sandbox =
        Sandbox::new(insights, agent, StubServer::start(|_| StubResponse::Text("Done.".into()))?)?;
    sandbox.append_to_file(case.loaded_file, USER_INSTRUCTION)?;
    case.ignored_file
        .iter()
        .try_for_each(|name| sandbox.append_to_file(name, "Another instruction."))?;
    sandbox.append_to_file("work/shop/README.md", "")?;
    let options =
        json!({"baseURL": format!("http://{}/v1", sandbox.stub.address), "apiKey": "dummy"});
    let provider = json!({"npm": "@ai-sdk/anthropic", "options": options, "models": {"m": {}}});
    let config = json!({"model": "stub/m", "autoupdate": false, "provider": {"stub": provider}});
    sandbox.append_to_file(".config/opencode/opencode.json", &config.to_string())?;

    let project = sandbox.path(if case.is_project_local { "work/shop" } else { "deleted" });
    sandbox.append_to_file("records.jsonl", &build_records(&sandbox, agent, &project)?)?;
    sandbox.run_insights(&[
        "fix",
        "polling",
        "--yes",
        "--since",
        "all",
        "--stats",
        "records.jsonl",
    ])?;

    let arguments: &[&str] = match agent.kind {
        AgentCliKind::Claude => &["-p"],
        AgentCliKind::Codex => &["exec", "--skip-git-repo-check"],
        AgentCliKind::OpenCode => &["run"],
    };
    let mut command = sandbox.build_command(&agent.path);
    command.current_dir(sandbox.path("work/shop")).env("OPENCODE_DISABLE_MODELS_FETCH", "1");
    let output = command.args(arguments).arg("Go.").output()?;
    let requests_json = Value::from(sandbox.stub.take_requests()).to_string();
    ensure!(
        requests_json.contains(USER_INSTRUCTION),
        "the user's instruction was not sent: {output:?}"
    );
    ensure!(requests_json.contains(RULE), "the rule was not sent");
    Ok(())
}

/// Returns the sample's records of polling sessions, as if `agent` had run them in `project`.
fn build_records(sandbox: &Sandbox, agent: &AgentCli, project: &Path) -> Result<String> {
    let mut command = sandbox.build_command(sandbox.insights_path());
    command.args(["stats", "--json", "--since", "all", "--engine", "codex", "--from"]);
    let output = command.arg(workspace_dir().join("fixtures/sample")).output()?;
    let mut records = String::new();
    for line in String::from_utf8(output.stdout)?.lines() {
        let mut record: Value = serde_json::from_str(line)?;
        record["engine"] = if agent.is_claude() { "cc" } else { agent.kind.program() }.into();
        record["project"] = project.to_string_lossy().into();
        records += &format!("{record}\n");
    }
    Ok(records)
}
