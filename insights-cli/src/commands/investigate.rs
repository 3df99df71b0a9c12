//! `insights investigate`: starts a read-only agent session to examine the findings of a run.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use insights_app::{Context, InvestigationResult, TerminalCommand};
use insights_core::protocol::investigation::{self, InvestigationMode};
use serde_json::json;

use super::options::model::AgentArgs;
use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::frontend::run_model_job;
use crate::ui::output::{TerminalOutput, eprint, print_json, print_raw};
use crate::ui::prompt::{is_interactive, prompt_key};
use crate::ui::views::investigation::render_investigation;

#[derive(Args)]
pub struct InvestigateArgs {
    /// ID of a run or scan, or a prefix or suffix of that ID [default: the latest]
    pub run: Option<String>,
    /// How to start the agent CLI [default: advanced]
    #[arg(long, ignore_case = true)]
    pub mode: Option<ModeArg>,
    /// Project directory for the agent to read
    #[arg(long, value_name = "DIRECTORY", default_value = ".")]
    pub workspace: PathBuf,
    #[command(flatten)]
    pub agent: AgentArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ModeArg {
    /// Non-interactive; the response is printed and stored with the run
    Simple,
    /// Interactive in this terminal; the prompt is sent as the first message
    Advanced,
    /// Interactive in this terminal; the prompt is copied to the clipboard
    Expert,
}

pub fn run_investigate(
    context: &Context,
    args: InvestigateArgs,
    json: bool,
) -> Result<(), CommandError> {
    let (set, yes) = (context.load_run_with_findings(args.run.as_deref())?.set, args.agent.yes);
    if args.agent.dry_run {
        return Ok(print_raw(&(investigation::build_prompt(&set) + "\n"))?);
    }
    let mode = args.mode.map(|mode| match mode {
        ModeArg::Simple => InvestigationMode::Simple,
        ModeArg::Advanced => InvestigationMode::Advanced,
        ModeArg::Expert => InvestigationMode::Expert,
    });
    let result = run_model_job(
        context,
        args.agent.into_job_options(None),
        async |choice, frontend, cancel| {
            context.investigate(&set, &args.workspace, mode, choice, frontend, cancel).await
        },
    )?;
    match &result {
        InvestigationResult::Simple(investigation) => {
            if json {
                print_json(&result)?;
            } else if investigation.refusal.is_none() {
                let mut output = TerminalOutput::new();
                render_investigation(&mut output, investigation);
                output.print()?;
            }
            investigation.refusal.clone().map_or(Ok(()), |refusal| Err(refusal.into()))
        }
        InvestigationResult::Advanced(terminal_command) => {
            run_interactive_agent(terminal_command, InvestigationMode::Advanced, json)
        }
        InvestigationResult::Expert(terminal_command) => {
            // On Linux, the clipboard retains the text only until `clipboard` is dropped.
            let mut clipboard = arboard::Clipboard::new().ok();
            if clipboard
                .as_mut()
                .is_some_and(|clipboard| clipboard.set_text(&terminal_command.prompt).is_ok())
            {
                eprint("The prompt is on the clipboard. Paste it when the agent is ready.");
            } else {
                let file = context
                    .app()
                    .home
                    .write_cache_file("investigate-prompt.txt", &terminal_command.prompt)?;
                eprint(format!(
                    "The clipboard is unavailable, so the prompt was written to {}",
                    file.display()
                ));
                // Wait for a key, because the agent CLI may clear the screen.
                if !yes && is_interactive() {
                    prompt_key("Press Enter to start.", "")?;
                }
            }
            run_interactive_agent(terminal_command, InvestigationMode::Expert, json)
        }
    }
}

fn run_interactive_agent(
    terminal_command: &TerminalCommand,
    mode: InvestigationMode,
    json: bool,
) -> Result<(), CommandError> {
    let status = (terminal_command.to_command().status()).map_err(|error| {
        CommandError::new(format!("{}: {error}", terminal_command.program.display()))
    })?;
    if json {
        print_json(&json!({"mode": mode, "exitCode": status.code()}))?;
    }
    if status.success() { Ok(()) } else { Err(CommandError::silent(ExitStatus::Failed)) }
}
