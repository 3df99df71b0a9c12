//! `insights recap`: summarises a session's current task and next step.

use clap::Args;
use insights_app::{ErrorKind, FreeContext};
use insights_core::base::time::{HOUR, MINUTE, Millis};

use super::options::model::ModelJobArgs;
use super::options::session::SessionSelectorArgs;
use crate::ui::error::CommandError;
use crate::ui::frontend::run_model_job;
use crate::ui::output::{TerminalOutput, print_json};
use crate::ui::views::job_usage::print_job_usage;

#[derive(Args)]
#[command(mut_arg("model", |arg| arg.help("Model for the agent CLI to use [default: a small model]")))]
pub struct RecapArgs {
    #[command(flatten)]
    pub session: SessionSelectorArgs,
    /// Print nothing unless the session has been idle for this duration, such as 5m, and no turn is
    /// in progress
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub if_idle: Option<Millis>,
    #[command(flatten)]
    pub job: ModelJobArgs,
}

fn parse_duration(text: &str) -> Result<Millis, &'static str> {
    let units = [("min", MINUTE), ("s", 1000), ("m", MINUTE), ("h", HOUR)];
    let parse_with_unit = |(suffix, unit_ms): (&str, Millis)| {
        Some(Millis::from(text.strip_suffix(suffix)?.trim().parse::<u32>().ok()?) * unit_ms)
    };
    units.into_iter().find_map(parse_with_unit).ok_or("expected a duration such as 90s, 5m or 1h")
}

pub fn run_recap(context: &FreeContext, args: RecapArgs, json: bool) -> Result<(), CommandError> {
    let find_session =
        |context| args.session.find_session(&context).map(|session| (context, session));
    let (context, session) = &match context.require_license().and_then(find_session) {
        // With `--if-idle`, this runs as a hook in any directory, so a missing session or licence
        // is not an error.
        Err(error)
            if args.if_idle.is_some()
                && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unlicensed) =>
        {
            return Ok(());
        }
        result => result?,
    };
    let recap =
        run_model_job(context, args.job.into_job_options(), async |choice, frontend, cancel| {
            context.generate_recap(session, args.if_idle, choice, frontend, cancel).await
        })?;
    print_job_usage(&recap.job_usage);
    let mut output = TerminalOutput::new();
    recap.recap.iter().for_each(|text| output.push_paragraph(0, [text.into()]));
    Ok(if json { print_json(&recap) } else { output.print() }?)
}
