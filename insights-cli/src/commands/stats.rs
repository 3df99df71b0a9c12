//! `insights stats`: prints the statistics of each session.

use insights_app::display::format;
use insights_app::{FreeContext, WithWarnings};
use insights_core::base::text::{format_integer, format_usd, pluralize, to_json_line};
use insights_core::model::record::{Coverage, Record};

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Right, Text};
use crate::ui::output::{DIM, StyledText, TerminalOutput, WARNING, header_row, print_raw, styled};
use crate::ui::views::no_sessions::print_no_sessions;
use crate::ui::views::warnings::check_warnings;

pub fn run_stats(
    context: &FreeContext,
    query_args: QueryArgs,
    json: bool,
) -> Result<(), CommandError> {
    let query = query_args.into_query()?;
    let WithWarnings { value: records, warnings } = context.compute_stats(&query)?;
    if records.is_empty() {
        print_no_sessions(context.resolve_period(&query)?.since);
    } else if json {
        records.iter().try_for_each(|record| print_raw(&(to_json_line(record) + "\n")))?;
    } else {
        render_records(&records).print()?;
    }
    check_warnings(&warnings)
}

fn render_records(records: &[Record]) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    let abbreviate_ids = output.is_terminal();
    let count_tool_calls = |record: &Record| {
        record.agents.iter().fold(0_u64, |sum, agent| sum.saturating_add(agent.tool_calls))
    };
    let build_row = |record: &Record| -> Vec<StyledText> {
        vec![
            styled(
                DIM,
                if abbreviate_ids {
                    format::abbreviate_id(&record.session_id)
                } else {
                    &record.session_id
                },
            ),
            format::format_date(record.last_activity()).into(),
            record.engine.id().into(),
            format::project_name(record.project_name()).into(),
            format::format_abbreviated(record.totals.prompt).into(),
            format::format_abbreviated(record.totals.output).into(),
            format_integer(count_tool_calls(record)).into(),
            record.totals.cost_usd.map_or("-".to_owned(), format_usd).into(),
            styled(WARNING, if record.coverage == Coverage::Full { "" } else { "*" }),
        ]
    };
    let titles = header_row([
        "Session",
        "Last active",
        "Engine",
        "Project",
        "Prompt",
        "Output",
        "Calls",
        "Cost",
    ]);
    output.push_table(
        0,
        &[Left, Left, Left, Text, Right, Right, Right, Right, Left],
        [titles].into_iter().chain(records.iter().map(build_row)),
    );
    let format_total = |field: fn(&Record) -> u64| {
        format_integer(records.iter().map(field).fold(0, u64::saturating_add))
    };
    let (prompt_tokens, output_tokens) =
        (format_total(|record| record.totals.prompt), format_total(|record| record.totals.output));
    output.push_newline();
    output.push_paragraph(
        0,
        [format!(
            "{}: {prompt_tokens} prompt and {output_tokens} output tokens",
            pluralize(records.len(), "session")
        )
        .into()],
    );
    if records.iter().any(|record| record.coverage != Coverage::Full) {
        output.push_paragraph(
            0,
            [
                styled(WARNING, "* "),
                styled(DIM, "only partly parsed, so `insights run` excludes this session"),
            ],
        );
    }
    output
}
