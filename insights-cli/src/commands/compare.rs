//! `insights compare`: compares waste before and after a fix or a date.

use clap::Args;
use insights_app::display::format;
use insights_app::{Context, SplitPoint, WithWarnings};
use insights_core::analysis::compare::{
    CONFIDENCE_LEVEL, Comparison, Conclusion, MIN_SESSIONS_PER_SIDE, SideTotals, WasteUnit,
};
use insights_core::base::text::{format_integer, format_usd};
use insights_core::base::time::Bound;
use insights_core::model::waste_kind::WasteKind;

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Right};
use crate::ui::output::{
    DIM, ERROR, SUCCESS, StyledText, TerminalOutput, WARNING, header_row, print_json, styled,
};
use crate::ui::views::warnings::check_warnings;

#[derive(Args)]
pub struct CompareArgs {
    /// Compare the waste that this fix targets, before and after it was applied [default: the
    /// latest fix]
    #[arg(long, value_name = "ID", conflicts_with = "at")]
    pub fix: Option<String>,
    /// Compare all waste before and after this date or timestamp
    #[arg(long, value_name = "WHEN")]
    pub at: Option<Bound>,
    /// With --at, compare only this kind of waste, such as cache-miss
    #[arg(long, requires = "at")]
    pub kind: Option<WasteKind>,
    #[command(flatten)]
    pub query: QueryArgs,
}

/// Rates are displayed per this many requests, so that they exceed one cent.
const REQUESTS_PER_RATE: f64 = 100.0;

pub fn run_compare(context: &Context, args: CompareArgs, json: bool) -> Result<(), CommandError> {
    let split_point = match args.at {
        Some(bound) => SplitPoint::Time(bound, args.kind),
        None => SplitPoint::Fix(args.fix.unwrap_or_default()),
    };
    let WithWarnings { value: comparison, warnings } =
        context.compare(&split_point, args.query.into_optional_query()?.as_ref())?;
    if json {
        print_json(&comparison)?
    } else {
        render_comparison(&comparison).print()?
    }
    check_warnings(&warnings)
}

fn render_comparison(comparison: &Comparison) -> TerminalOutput {
    let Comparison { before, after, .. } = comparison;
    let mut output = TerminalOutput::new();
    let conclusion = match comparison.conclusion {
        Conclusion::Better => styled(SUCCESS.bold(), "Better"),
        Conclusion::Worse => styled(ERROR, "Worse"),
        Conclusion::TooEarly => styled(WARNING.bold(), "Inconclusive"),
    };
    output.push_paragraph(
        0,
        [
            conclusion,
            styled(
                DIM,
                format!(
                    " · sessions started before and after {}",
                    format::format_date_time(comparison.at)
                ),
            ),
        ],
    );
    comparison.fix.iter().for_each(|fix| {
        output.push_paragraph(
            0,
            [styled(DIM, format!("Includes only the waste that fix {fix} targets."))],
        )
    });
    let format_change = |ratio: f64| format!("{:+.0}%", (ratio - 1.0) * 100.0);
    let summary = match comparison.ratio.zip(comparison.interval) {
        Some((ratio, interval)) => format!(
            "A typical session's waste per request changed by {} ({:.0}% confidence interval: {} to {}).",
            format_change(ratio),
            CONFIDENCE_LEVEL * 100.0,
            format_change(interval.low),
            interval.high.map_or("no upper limit".to_owned(), format_change)
        ),
        None if before.sessions.min(after.sessions) < MIN_SESSIONS_PER_SIDE => {
            format!(
                "At least {MIN_SESSIONS_PER_SIDE} finished sessions are required both before and after."
            )
        }
        None => "The earlier sessions have no waste of this kind.".to_owned(),
    };
    output.push_paragraph(0, [summary.into()]);
    output.push_newline();
    let build_row = |name: &str, side: &SideTotals| -> Vec<StyledText> {
        let waste = side.waste_per_request.map(|rate| match comparison.measure {
            WasteUnit::CostUsd => format_usd(rate * REQUESTS_PER_RATE),
            WasteUnit::Tokens => {
                format!("{} tokens", format::format_abbreviated((rate * REQUESTS_PER_RATE) as u64))
            }
            WasteUnit::Ms => format::format_duration((rate * REQUESTS_PER_RATE) as i64),
        });
        let cost = side.cost_per_request_usd.map(|rate| format_usd(rate * REQUESTS_PER_RATE));
        let cells = [name.to_owned(), side.sessions.to_string(), format_integer(side.requests)];
        cells
            .into_iter()
            .chain([waste, cost].map(|cell| cell.unwrap_or("-".into())))
            .map(StyledText::from)
            .collect()
    };
    let titles =
        header_row(["", "Sessions", "Requests", "Waste / 100 requests", "Cost / 100 requests"]);
    output.push_table(
        0,
        &[Left, Right, Right, Right, Right],
        [titles, build_row("Before", before), build_row("After", after)],
    );
    if comparison.interval.is_some() {
        let weights = "The table pools all requests, so long sessions have more weight. \
            The conclusion weights sessions equally, and requires the table to show the same direction.";
        output.push_paragraph(0, [styled(DIM, weights)]);
    }
    output
}
