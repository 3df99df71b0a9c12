//! `insights run`: sends session statistics to a model and prints the validated findings.

use clap::Args;
use insights_app::display::messages;
use insights_app::{FreeContext, defaults};

use super::options::format::FormatArgs;
use super::options::model::{AgentArgs, build_attempts_parser};
use super::options::query::QueryArgs;
use super::payload::run_payload;
use crate::ui::error::CommandError;
use crate::ui::frontend::run_model_job;
use crate::ui::output::{DIM, eprint, styled};
use crate::ui::views::finding_set::{OutputFormat, print_finding_set};

#[derive(Args)]
pub struct RunArgs {
    /// Maximum attempts if the response fails validation, from 1 to 5; each attempt is one model
    /// request
    #[arg(long, default_value_t = defaults::ATTEMPTS, value_parser = build_attempts_parser())]
    pub attempts: u8,
    #[command(flatten)]
    pub agent: AgentArgs,
    #[command(flatten)]
    pub format: FormatArgs,
    #[command(flatten)]
    pub query: QueryArgs,
}

pub fn run_analysis(context: &FreeContext, args: RunArgs, json: bool) -> Result<(), CommandError> {
    if args.agent.dry_run {
        return run_payload(&context.require_license()?, args.query);
    }
    let query = args.query.into_query()?;
    let set = run_model_job(
        context,
        args.agent.into_job_options(Some(args.attempts)),
        async |choice, frontend, cancel| context.run(&query, choice, frontend, cancel).await,
    )?;
    let format = args.format.resolve(json);
    if format != OutputFormat::Text || set.verdict.refusal.is_none() {
        print_finding_set(&set, format)?;
    } else if set.usage.is_some() {
        eprint(styled(DIM, messages::format_footer(&set).join("\n")));
    }
    set.verdict.refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
}
