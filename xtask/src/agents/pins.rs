//! Tests that after `insights init`, Claude Code displays a pin's card and does not send it to the
//! model.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::agent_cli::AgentCli;
use super::sandbox::Sandbox;
use super::stub::{StubResponse, StubServer};
use crate::process::capture_stdout;
use crate::workspace::workspace_dir;

const PIN_NAME: &str = "ONLY-FOR-THE-USER";

pub fn test_pin_card(insights: &Path, agent: &AgentCli) -> Result<()> {
    let sandbox = Sandbox::new(
        insights,
        agent,
        StubServer::start(|_| StubResponse::Text("Done.".to_owned()))?,
    )?;
    let sample = workspace_dir().join("fixtures/sample");
    sandbox.run_insights(&[
        "pin",
        "add",
        "--name",
        PIN_NAME,
        "--metric",
        "cost",
        "--by",
        "engine",
        "--from",
        &sample.to_string_lossy(),
    ])?;
    sandbox.run_insights(&["init", "--yes", "--engine", "claude"])?;
    let events = capture_stdout(sandbox.build_command(&agent.path).args([
        "-p",
        "--verbose",
        "--output-format=stream-json",
        "Hello",
    ]))?;
    ensure!(events.contains(PIN_NAME), "the hook printed no card: {events}");
    let requests = sandbox.stub.take_requests();
    ensure!(
        !requests.is_empty() && !json!(requests).to_string().contains(PIN_NAME),
        "the card was sent to the model, or no request was made"
    );
    Ok(())
}
