//! Prints the warnings about unreadable transcripts and data files.

use insights_app::{LoadWarning, WarningKind};
use insights_core::base::text::pluralize;

use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::output::{TerminalOutput, WARNING, styled};

const MAX_TERMINAL_WARNINGS: usize = 5;

/// Prints `warnings` to stderr. On a terminal, at most `MAX_TERMINAL_WARNINGS` are listed.
pub fn print_warnings(warnings: &[LoadWarning]) {
    let mut output = TerminalOutput::for_stderr();
    let limit = if output.is_terminal() { MAX_TERMINAL_WARNINGS } else { usize::MAX };
    // Warnings about missing subagent transcripts are frequent and contain long paths, so a
    // terminal shows only their count.
    let (subagent_warnings, warnings): (Vec<_>, Vec<_>) = warnings
        .iter()
        .partition(|warning| output.is_terminal() && warning.loss == WarningKind::Subagent);
    if !subagent_warnings.is_empty() {
        let text = format!(
            "{} omitted because of missing transcripts; redirect stderr to a file to see the paths",
            pluralize(subagent_warnings.len(), "subagent")
        );
        output.push_paragraph(0, [styled(WARNING, "warning: "), text.into()]);
    }
    for warning in warnings.iter().take(limit) {
        let text = insights_core::base::text::escape_line(&warning.to_string()).into_owned();
        output.push_paragraph(0, [styled(WARNING, "warning: "), text.into()]);
    }
    if warnings.len() > limit {
        let remaining = pluralize(warnings.len() - limit, "more warning");
        output.push_paragraph(
            0,
            [
                styled(WARNING, "warning: "),
                format!("{remaining}; redirect stderr to a file to see all").into(),
            ],
        );
    }
    output.eprint();
}

/// Prints a warning to stderr for each unreadable entry in a data file, such as the history.
pub fn print_store_warnings(errors: &[insights_store::Error]) {
    let mut output = TerminalOutput::for_stderr();
    errors.iter().for_each(|error| {
        output.push_paragraph(0, [styled(WARNING, "warning: "), error.to_string().into()])
    });
    output.eprint();
}

/// Prints `warnings`, and fails if any of them reports that a whole file was unreadable.
pub fn check_warnings(warnings: &[LoadWarning]) -> Result<(), CommandError> {
    print_warnings(warnings);
    let has_unreadable_file = warnings.iter().any(|warning| warning.loss == WarningKind::File);
    if has_unreadable_file { Err(CommandError::silent(ExitStatus::Failed)) } else { Ok(()) }
}
