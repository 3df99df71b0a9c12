//! `insights breakdown`: groups a session metric by dimensions.

use clap::Args;
use insights_app::{Error, FreeContext, WithWarnings};
use insights_core::analysis::breakdown::Definition;

use super::options::metrics_help::format_metrics_help;
use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::{TerminalOutput, print_json};
use crate::ui::views::breakdown::render_breakdown;
use crate::ui::views::no_sessions::print_no_sessions;
use crate::ui::views::warnings::check_warnings;

#[derive(Args)]
#[command(after_help = format_metrics_help())]
pub struct BreakdownArgs {
    /// Metric to compute, such as cost or cache-miss
    pub metric: String,
    /// Comma-separated dimensions to group by, such as project,model
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub by: Vec<String>,
    #[command(flatten)]
    pub query: QueryArgs,
}

pub fn run_breakdown(
    context: &FreeContext,
    args: BreakdownArgs,
    json: bool,
) -> Result<(), CommandError> {
    let query = args.query.into_query()?.or_all_time();
    let definition = Definition::parse(&args.metric, &args.by).map_err(Error::from)?;
    let WithWarnings { value, warnings } =
        context.require_license()?.compute_breakdown(&definition, &query)?;
    if json {
        print_json(&value)?;
    } else if value.sessions == 0 {
        print_no_sessions(context.resolve_period(&query)?.since);
    } else {
        render_breakdown(TerminalOutput::new(), &value).print()?;
    }
    check_warnings(&warnings)
}
