//! Prompts the user to approve, modify or skip the instruction change of each pattern.

use std::io;
use std::process::Command;

use insights_app::Context;
use insights_coach::flywheel::{CorrectionReport, Pattern};
use insights_core::base::text::pluralize;
use insights_store::Fix;

use crate::ui::error::CommandError;
use crate::ui::output::{BOLD, DIM, SUCCESS, TerminalOutput, WARNING, eprint, styled};
use crate::ui::prompt::{prompt_key, prompt_line};
use crate::ui::views::diff::render_diff;

pub fn review_patterns(
    context: &Context,
    report: &CorrectionReport,
    patterns: &[Pattern],
) -> Result<(), CommandError> {
    let mut summary = TerminalOutput::for_stderr();
    let (mut applied_count, mut review_result) = (0, Ok(()));
    for (number, pattern) in (1..).zip(patterns) {
        eprint(styled(BOLD, format!("\nChange {number} of {}: {}", patterns.len(), pattern.name)));
        match review_pattern(context, report, pattern.clone()) {
            Ok(ReviewDecision::Approved(fix)) => {
                applied_count += 1;
                summary.push_paragraph(
                    2,
                    [
                        styled(SUCCESS, &fix.action),
                        format!(" in {}", pattern.draft.target.display()).into(),
                    ],
                );
                summary.push_line([styled(DIM, format!("    insights fix undo {}", fix.id))]);
            }
            Ok(ReviewDecision::Skipped) => {}
            quit_or_error => {
                review_result = quit_or_error.map(drop);
                break;
            }
        }
    }
    eprint(styled(
        BOLD,
        format!("\nApplied {} of {}.", applied_count, pluralize(patterns.len(), "change")),
    ));
    summary.eprint();
    Ok(review_result?)
}

enum ReviewDecision {
    Approved(Box<Fix>),
    Skipped,
    Quit,
}

fn review_pattern(
    context: &Context,
    report: &CorrectionReport,
    mut pattern: Pattern,
) -> io::Result<ReviewDecision> {
    loop {
        let proposal = context.propose_pattern(report, &pattern);
        let mut output = TerminalOutput::for_stderr();
        match &proposal {
            Ok((_, change)) => render_diff(&mut output, change),
            Err(error) => output
                .push_paragraph(0, [styled(WARNING, format!("Cannot apply this change: {error}"))]),
        }
        output.eprint();
        let key = match proposal {
            Ok(_) => prompt_key("[a]pprove, [m]odify, [s]kip or [q]uit?", "amsq")?,
            Err(_) => prompt_key("[m]odify, [s]kip or [q]uit?", "msq")?,
        };
        let result = match (key, proposal) {
            (Some('a'), Ok((proposed_edit, change))) => {
                match context.apply_edit(&proposed_edit, &change) {
                    Ok(fix) => return Ok(ReviewDecision::Approved(Box::new(fix))),
                    Err(error) => Err(error.to_string()),
                }
            }
            (Some('m'), _) => match edit_draft(context, &mut pattern.draft.content) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
                edit_result => {
                    edit_result.map_err(|error| format!("Cannot modify the draft: {error}"))
                }
            },
            (Some('s'), _) => return Ok(ReviewDecision::Skipped),
            _ => return Ok(ReviewDecision::Quit),
        };
        result.err().into_iter().for_each(|error| eprint(styled(WARNING, error)));
    }
}

/// Lets the user edit `text` in `$VISUAL` or `$EDITOR`, or at a one-line prompt if neither is set.
fn edit_draft(context: &Context, text: &mut String) -> io::Result<()> {
    let editor_command = ["VISUAL", "EDITOR"]
        .into_iter()
        .flat_map(std::env::var)
        .find(|command_line| !command_line.is_empty());
    let command_line =
        editor_command.and_then(|command_line| shlex::split(&command_line)).unwrap_or_default();
    let Some((editor, arguments)) = command_line.split_first() else {
        let line = prompt_line("Replacement text (set EDITOR to edit several lines):")?;
        *text = if line.is_empty() { text.clone() } else { line };
        return Ok(());
    };
    let file = context
        .app()
        .home
        .write_cache_file(&format!("draft-{}.md", std::process::id()), text)
        .map_err(io::Error::other)?;
    let status = Command::new(editor).args(arguments).arg(&file).status()?;
    if !status.success() {
        return Err(io::Error::other(format!("{editor} failed with {status}")));
    }
    *text = std::fs::read_to_string(&file)?;
    std::fs::remove_file(file)
}
