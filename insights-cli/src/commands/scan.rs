//! `insights scan`: finds waste, and lists fixes in order of priority.

use clap::Args;
use insights_app::{Context, WithWarnings};

use super::options::format::FormatArgs;
use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::views::finding_set::{OutputFormat, print_finding_set};
use crate::ui::views::no_sessions::print_no_sessions;
use crate::ui::views::scan::render_scan;
use crate::ui::views::warnings::check_warnings;

#[derive(Args)]
pub struct ScanArgs {
    /// Show all findings, with their full recommendations and IDs
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub format: FormatArgs,
    #[command(flatten)]
    pub query: QueryArgs,
}

impl ScanArgs {
    pub fn is_empty(&self) -> bool {
        !self.all && self.format.format == OutputFormat::Text && self.query.is_empty()
    }
}

pub fn run_scan(context: &Context, args: ScanArgs, json: bool) -> Result<(), CommandError> {
    let WithWarnings { value: set, warnings } = context.scan(&args.query.into_query()?)?;
    let (format, window) = (args.format.resolve(json), set.window.unwrap_or_default());
    if window.sessions == 0 {
        print_no_sessions(window.since_ms);
    }
    match &set.scan {
        _ if format == OutputFormat::Text && window.sessions == 0 => {}
        Some(summary) if format == OutputFormat::Text => {
            render_scan(&set, summary, args.all, &context.list_fixes()?.0).print()?
        }
        _ => print_finding_set(&set, format)?,
    }
    check_warnings(&warnings)
}
