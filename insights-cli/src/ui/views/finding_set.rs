//! Prints a finding set in the format that `--format` selects.

use clap::ValueEnum;
use insights_app::display::messages;
use insights_core::model::finding::FindingSet;

use super::findings::render_validation_result;
use super::investigation::render_investigation;
use super::markdown::render_markdown_finding_set;
use super::scan::render_scan;
use crate::ui::error::CommandError;
use crate::ui::output::{BOLD, DIM, TerminalOutput, print_json, print_raw, styled};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Text,
    Markdown,
    Html,
    Json,
}

/// Prints `set` to stdout in `format`.
pub fn print_finding_set(set: &FindingSet, format: OutputFormat) -> Result<(), CommandError> {
    match (format, &set.scan) {
        (OutputFormat::Json, _) => print_json(set)?,
        (OutputFormat::Html, _) => print_raw(&insights_web::render_finding_set_file(set))?,
        (OutputFormat::Markdown, _) => print_raw(&render_markdown_finding_set(set))?,
        (OutputFormat::Text, Some(summary)) => render_scan(set, summary, true, &[]).print()?,
        (OutputFormat::Text, None) => {
            let mut output = TerminalOutput::new();
            output.push_paragraph(
                0,
                [
                    styled(BOLD, messages::format_title(&set.verdict)),
                    styled(DIM, messages::format_subtitle(set)),
                ],
            );
            render_validation_result(&mut output, &set.verdict);
            output.push_newline();
            messages::format_footer(set)
                .into_iter()
                .for_each(|line| output.push_paragraph(0, [styled(DIM, line)]));
            output.print()?;
        }
    }
    let mut output = TerminalOutput::new();
    for past_investigation in set.investigations.iter().filter(|_| format == OutputFormat::Text) {
        output.push_newline();
        render_investigation(&mut output, past_investigation);
    }
    Ok(output.print()?)
}
