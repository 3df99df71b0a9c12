//! `insights usage`: prints token usage and cost as a table, CSV or JSON.

use clap::{Args, ValueEnum};
use insights_app::display::{format, messages};
use insights_app::{FreeContext, WithWarnings};
use insights_core::analysis::usage::{GroupBy, UsageReport, UsageRow};
use insights_core::base::text::{escape_line, format_integer, format_usd};

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Path, Right};
use crate::ui::output::{
    BOLD, DIM, PLAIN, TerminalOutput, eprint, header_row, print_json, print_raw, styled,
};
use crate::ui::views::no_sessions::print_no_sessions;
use crate::ui::views::warnings::check_warnings;

#[derive(Args)]
#[command(
    after_help = "Without --since, the period is all time for --by week and month, 7 days for --by block, and 30 days otherwise."
)]
pub struct UsageArgs {
    /// Group rows by this dimension; a block is a five-hour window
    #[arg(long, ignore_case = true, default_value = "day")]
    pub by: GroupByArg,
    /// Output format
    #[arg(long, ignore_case = true, default_value = "table")]
    pub format: TableFormat,
    /// Shorthand for --format csv
    #[arg(long, conflicts_with = "format")]
    pub csv: bool,
    #[command(flatten)]
    pub query: QueryArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GroupByArg {
    Day,
    Week,
    Month,
    Block,
    Project,
    Model,
    Session,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TableFormat {
    Table,
    Json,
    Csv,
}

pub fn run_usage(context: &FreeContext, args: UsageArgs, json: bool) -> Result<(), CommandError> {
    let (group_by, title, csv_key_header) = match args.by {
        GroupByArg::Day => (GroupBy::Day, "Day", "day"),
        GroupByArg::Week => (GroupBy::Week, "Week of", "week"),
        GroupByArg::Month => (GroupBy::Month, "Month", "month"),
        GroupByArg::Block => (GroupBy::Block, "Five hours from", "block"),
        GroupByArg::Project => (GroupBy::Project, "Project", "project"),
        GroupByArg::Model => (GroupBy::Model, "Model", "model"),
        GroupByArg::Session => (GroupBy::Session, "Session", "session"),
    };
    let WithWarnings { value: report, warnings } =
        context.compute_usage(&args.query.into_query()?, group_by)?;
    if report.rows.is_empty() {
        print_no_sessions(report.since_ms);
    }
    if json || args.format == TableFormat::Json {
        print_json(&report)?;
    } else if args.csv || args.format == TableFormat::Csv {
        print_raw(&format_csv(&report, csv_key_header).map_err(CommandError::new)?)?;
        messages::format_omissions(&report.omissions).into_iter().for_each(eprint);
    } else if !report.rows.is_empty() {
        render_usage_table(&report, title).print()?;
    }
    check_warnings(&warnings)
}

fn render_usage_table(report: &UsageReport, title: &str) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    let abbreviate = output.is_terminal();
    let count =
        |count| if abbreviate { format::format_abbreviated(count) } else { format_integer(count) };
    let build_row = |row: &UsageRow, style| {
        let key = if abbreviate && row.project.is_some() {
            format::abbreviate_id(&row.key)
        } else {
            &row.key
        };
        let detail = row
            .project
            .as_deref()
            .map(format::project_name)
            .or(row.engine.map(|engine| engine.display_name()));
        let cost = row.cost_usd.map_or("-".to_owned(), format_usd)
            + if row.unpriced_tokens > 0 { "*" } else { "" };
        let rate_limit = row.rate_limit_percent.map(|percent| format!("{percent:.0}%"));
        let counts = [row.input, row.cache_write, row.cache_read, row.output].map(count);
        let texts = [key.to_owned(), detail.unwrap_or_default().to_owned()]
            .into_iter()
            .chain(counts)
            .chain([cost])
            .chain(rate_limit);
        texts.map(|text| styled(style, text)).collect()
    };
    let rate_limit_title = if report.rows.iter().any(|row| row.rate_limit_percent.is_some()) {
        "Rate limit"
    } else {
        ""
    };
    let titles = header_row([
        title,
        "",
        "Input",
        "Cache write",
        "Cache read",
        "Output",
        "Cost",
        rate_limit_title,
    ]);
    let rows = report.rows.iter().map(|row| build_row(row, PLAIN));
    let total = build_row(&UsageRow { key: "Total".into(), ..report.totals.clone() }, BOLD);
    let key_column =
        if matches!(report.by, GroupBy::Project | GroupBy::Model) { Path } else { Left };
    output.push_table(
        0,
        &[key_column, Path, Right, Right, Right, Right, Right, Right],
        [titles].into_iter().chain(rows).chain([total]),
    );
    output.push_newline();
    let period = Some(format::format_since(report.since_ms))
        .filter(|since| !since.is_empty())
        .unwrap_or(" of all time".into());
    output.push_paragraph(
        0,
        [styled(
            DIM,
            format!(
                "Requests{period}, in {} time. {}",
                report.timezone,
                messages::format_price_note(report.price_date)
            ),
        )],
    );
    messages::format_omissions(&report.omissions)
        .into_iter()
        .for_each(|note| output.push_paragraph(0, [styled(DIM, note)]));
    output
}

/// Formats `report` as CSV. `key_header` is the name of the first column, which scripts depend on.
fn format_csv(
    report: &UsageReport,
    key_header: &str,
) -> Result<String, Box<dyn std::error::Error>> {
    // Prefix a cell that starts like a formula with an apostrophe, so that a spreadsheet does not
    // evaluate it.
    let text = |text: &str| {
        let prefix = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        format!("{prefix}{}", escape_line(text))
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record([
        key_header,
        "engine",
        "sessionProject",
        "requests",
        "prompt",
        "input",
        "cacheRead",
        "cacheWrite",
        "output",
        "costUsd",
        "unpricedTokens",
        "rateLimitPercent",
        "models",
    ])?;
    for row in &report.rows {
        let models = row.models.iter().map(String::as_str).collect::<Vec<_>>().join(" ");
        let (key, project) = (text(&row.key), row.project.as_deref().map(text));
        let cost = row.cost_usd.map(|usd| format!("{usd:.6}"));
        let counts =
            (row.requests, row.prompt, row.input, row.cache_read, row.cache_write, row.output);
        writer.serialize((
            key,
            row.engine,
            project,
            counts,
            cost,
            row.unpriced_tokens,
            row.rate_limit_percent,
            text(&models),
        ))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
