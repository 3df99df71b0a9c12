//! Tests that after `insights init`, the real CLI in its default sandbox records a finding and
//! reads it back.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::sandbox::Sandbox;
use super::stub::{StubResponse, StubServer, count_tool_results};

const TITLE: &str = "THE-BUILD-NEEDS-A-TOOL";

pub fn test_ledger(insights: &Path, agent: &AgentCli) -> Result<()> {
    let is_claude = agent.is_claude();
    let sandbox = Sandbox::new(
        insights,
        agent,
        StubServer::start(move |request| respond_to_request(request, is_claude))?,
    )?;
    sandbox.run_insights(&["init", "--yes", "--engine", agent.kind.program()])?;
    let arguments: &[&str] = match is_claude {
        true => &["-p", "--allowedTools=Bash,mcp__insights"],
        false => &["exec", "--skip-git-repo-check", "--model=unlisted-model"],
    };
    let output = sandbox.build_command(&agent.path).args(arguments).arg("Build it.").output()?;
    let requests = sandbox.stub.take_requests();
    let last_request = requests.last().map(Value::to_string).unwrap_or_default();
    ensure!(last_request.contains("insights-findings"), "the skill was not offered: {output:?}");
    ensure!(
        last_request.contains("avgMinutesLost"),
        "the finding was not read back: {output:?}\n{}",
        &last_request[last_request.find("no-such-tool").unwrap_or(0)..]
    );
    let finding = &sandbox.run_insights(&["problems", "show", "p1"])?["findings"][0];
    ensure!(finding["title"] == TITLE && finding["started"]["event"] == "e3", "{finding:#}");
    Ok(())
}

fn respond_to_request(request: &Value, is_claude: bool) -> StubResponse {
    // Simulate model latency, so that the CLI writes the last tool result to its transcript first.
    std::thread::sleep(std::time::Duration::from_millis(700));
    let finding = json!({
        "id": "tool", "category": "environment", "title": TITLE, "file": "Makefile", "where": "building",
        "command": "no-such-tool", "error": "no-such-tool: command not found",
    });
    let calls = [
        match is_claude {
            true => ("Bash", json!({"command": "no-such-tool"})),
            false => ("exec_command", json!({"cmd": "no-such-tool", "login": false})),
        },
        ("mcp__insights__record_finding", finding),
        ("mcp__insights__list_problems", json!({})),
    ];
    match calls.into_iter().nth(count_tool_results(request)) {
        Some((tool, input)) => StubResponse::Call { tool, input, prompt_tokens: 1000 },
        None => StubResponse::Text("Done.".to_owned()),
    }
}
