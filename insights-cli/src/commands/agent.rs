//! `insights agent`: lists the installed agent CLIs and selects one.

use std::path::PathBuf;

use clap::Subcommand;
use insights_app::{AgentStatus, Context};
use insights_spawn::AgentCli;
use insights_spawn::cli::discovery::no_cli_error;

use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::output::{TerminalOutput, eprint, print_json};
use crate::ui::prompt::{is_interactive, prompt_for_agent};
use crate::ui::runtime::run_interruptible;
use crate::ui::views::agents::render_agents;

#[derive(Default, Subcommand)]
pub enum AgentCommand {
    /// List agent CLIs with their versions and probe (connection test) status
    #[default]
    List,
    /// Select the agent CLI and save it in the settings
    Pick {
        /// Path to the executable, or claude or codex to search PATH [default: prompt for it]
        path: Option<PathBuf>,
    },
}

pub fn run_agent(context: &Context, command: AgentCommand, json: bool) -> Result<(), CommandError> {
    match command {
        AgentCommand::List => {
            let agents = run_interruptible(context.list_agents())??;
            if json {
                return Ok(print_json(&agents)?);
            }
            let mut output = TerminalOutput::new();
            render_agents(&mut output, 0, &agents.agents);
            Ok(output.print()?)
        }
        AgentCommand::Pick { path } => {
            let path = path.map_or_else(|| select_agent_path(context), Ok)?;
            let agent = run_interruptible(context.select_agent(&path))??;
            eprint(format!(
                "Model requests now use {} {} at {}",
                agent.title(),
                agent.version,
                agent.path.display()
            ));
            if json { Ok(print_json(&agent)?) } else { Ok(()) }
        }
    }
}

fn select_agent_path(context: &Context) -> Result<PathBuf, CommandError> {
    let statuses = run_interruptible(context.list_agents())??.agents;
    let mut agents: Vec<AgentCli> = statuses.iter().filter_map(AgentStatus::to_agent_cli).collect();
    let selected_index = match agents.len() {
        0 => return Err(no_cli_error().into()),
        1 => 0,
        _ if is_interactive() => {
            prompt_for_agent(&agents)?.ok_or(CommandError::cancelled("Cancelled."))?
        }
        _ => {
            return Err(CommandError::new(
                "several agent CLIs are installed; cannot prompt for one without a terminal",
            )
            .with_hint("Select one with `insights agent pick PATH`. `insights agent list` shows the paths.")
            .with_status(ExitStatus::ChoiceNeeded));
        }
    };
    Ok(agents.swap_remove(selected_index).path)
}
