//! End-to-end tests of the binary with the real agent CLIs from npm and a stub of their providers'
//! APIs.

mod agent_cli;
mod fixes;
mod instructions;
mod investigate;
mod ledger;
mod pins;
mod report;
mod run;
mod sandbox;
mod stub;

use anyhow::{Context, Result};

use self::agent_cli::{AgentCli, AgentCliKind};
use crate::workspace::BuildOptions;

const OPENCODE_VERSION: &str = "1.19.6";

/// The kind and version of each tested CLI: the versions in `fixtures/`, and one
/// without a fixture, which exercises the code path for unknown versions.
const VERSIONS: &[(AgentCliKind, &str)] = &[
    (AgentCliKind::Claude, "2.1.358"),
    (AgentCliKind::Claude, "2.1.150"),
    (AgentCliKind::Codex, "0.177.4"),
    (AgentCliKind::Codex, "0.157.1"),
    (AgentCliKind::Codex, "0.182.0"),
];

pub fn run(build: &BuildOptions, prepare_only: bool) -> Result<()> {
    let insights = build.build_artifacts()?.join("insights");
    for &(kind, version) in VERSIONS {
        let (agent, program) = (AgentCli::install(kind, version)?, kind.program());
        if prepare_only {
            continue;
        }
        run::test_pipeline(&insights, &agent).with_context(|| format!("{program} {version}"))?;
        println!(
            "{program} {version}: a run offers no tools, attaches nothing and starts nothing ... ok"
        );
        investigate::test_investigation(&insights, &agent)
            .with_context(|| format!("{program} {version}"))?;
        println!("{program} {version}: an investigation reads, and changes nothing ... ok");
    }
    for (kind, version) in [VERSIONS[0], VERSIONS[2]].into_iter().filter(|_| !prepare_only) {
        let (agent, program) = (AgentCli::install(kind, version)?, kind.program());
        ledger::test_ledger(&insights, &agent).with_context(|| format!("{program} {version}"))?;
        println!("{program}: records a finding over MCP, and reads it back ... ok");
        report::test_report_and_suggestion(&insights, &agent)
            .with_context(|| format!("{program} {version}"))?;
        println!(
            "{program}: writes a report, and runs a suggestion speculatively without a session file ... ok"
        );
        if agent.is_claude() {
            pins::test_pin_card(&insights, &agent)?;
            println!("{program}: receives a pin's card and does not send it to the model ... ok");
        }
        fixes::test_fixes(&insights, &agent)?;
        instructions::test_instruction_loading(&insights, &agent)?;
    }
    let opencode = AgentCli::install(AgentCliKind::OpenCode, OPENCODE_VERSION)?;
    if !prepare_only {
        instructions::test_instruction_loading(&insights, &opencode)?;
    }
    Ok(())
}
