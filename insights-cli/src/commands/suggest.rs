//! `insights suggest`: suggests the user's next prompt in a session.

use clap::Args;
use insights_app::Context;

use super::options::model::ModelJobArgs;
use super::options::session::SessionSelectorArgs;
use crate::ui::error::CommandError;
use crate::ui::frontend::run_model_job;
use crate::ui::output::{BOLD, DIM, TerminalOutput, eprint, print_json, print_raw, styled};
use crate::ui::views::job_usage::print_job_usage;

#[derive(Args)]
#[command(mut_arg("model", |arg| arg.help("Model for the agent CLI to use [default: a small model]")))]
pub struct SuggestArgs {
    #[command(flatten)]
    pub session: SessionSelectorArgs,
    /// Also run the suggested prompt speculatively, with read-only tools and your regular model
    #[arg(long, conflicts_with = "budget")]
    pub speculate: bool,
    /// Print the result of --speculate, unless the session has changed since
    #[arg(long, conflicts_with = "speculate")]
    pub accept: bool,
    #[command(flatten)]
    pub job: ModelJobArgs,
}

pub fn run_suggest(context: &Context, args: SuggestArgs, json: bool) -> Result<(), CommandError> {
    let session = args.session.find_session(context)?;
    let suggestion = match args.accept {
        true => context.accept_suggestion(&session)?,
        false => run_model_job(
            context,
            args.job.into_job_options(),
            async |choice, frontend, cancel| {
                context.suggest(&session, args.speculate, choice, frontend, cancel).await
            },
        )?,
    };
    print_job_usage(&suggestion.job_usage);
    match (&suggestion.suggestion, &suggestion.result) {
        _ if json => print_json(&suggestion)?,
        (Some(message), Some(result)) => {
            let mut output = TerminalOutput::new();
            output.push_paragraph(0, [styled(BOLD, message)]);
            output.push_paragraph(
                0,
                [styled(DIM, "The agent's response after reading your project (not validated):")],
            );
            output.push_paragraph(2, [result.into()]);
            output.print()?;
        }
        (Some(message), None) => {
            print_raw(&format!("{}\n", insights_core::base::text::escape_line(message)))?;
            if args.speculate {
                eprint(styled(
                    DIM,
                    "The suggestion was run speculatively. `insights suggest --accept` shows the result.",
                ));
            }
        }
        (None, _) => suggestion.reason.iter().for_each(|reason| {
            eprint(styled(DIM, format!("No suggestion: {}.", reason.description())))
        }),
    }
    Ok(())
}
