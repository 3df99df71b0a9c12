//! `insights fix`: applies, lists and reverts fixes.

use clap::{Args, Subcommand};
use insights_app::display::format;
use insights_app::{Context, UndoPlan};
use insights_store::Fix;
use serde_json::json;

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Path};
use crate::ui::output::{
    BOLD, DIM, SUCCESS, StyledText, TerminalOutput, WARNING, eprint, header_row, print_json, styled,
};
use crate::ui::prompt::require_confirmation;
use crate::ui::views::diff::render_diff;
use crate::ui::views::findings::render_finding_summary;
use crate::ui::views::warnings::print_store_warnings;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct FixArgs {
    #[command(subcommand)]
    pub action: Option<FixCommand>,
    /// Finding number from the latest scan, or finding ID; if omitted, applied fixes are listed
    pub finding: Option<String>,
    /// Apply the fix without confirmation
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub query: QueryArgs,
}

#[derive(Subcommand)]
pub enum FixCommand {
    /// List applied fixes
    List,
    /// Revert an applied fix
    Undo {
        /// Fix ID or ID prefix [default: the latest fix]
        id: Option<String>,
        /// Revert the fix without confirmation
        #[arg(long, short)]
        yes: bool,
    },
}

pub fn run_fix(context: &Context, args: FixArgs, json: bool) -> Result<(), CommandError> {
    match (args.action, args.finding) {
        (Some(FixCommand::Undo { id, yes }), _) => {
            let fix = confirm_undo(context, context.propose_undo(id.as_deref())?, yes)?;
            if json { Ok(print_json(&fix)?) } else { Ok(()) }
        }
        (Some(FixCommand::List), _) | (None, None) => list_fixes(context, json),
        (None, Some(finding)) => {
            let plan = context.propose_fix(&finding, args.query.into_optional_query()?.as_ref())?;
            let mut output = TerminalOutput::for_stderr();
            render_finding_summary(&mut output, 0, &plan.finding, true);
            output.push_newline();
            let prompt = match &plan.change {
                Some(change) => {
                    render_diff(&mut output, change);
                    for override_description in &plan.overrides {
                        output.push_paragraph(
                            0,
                            [styled(
                                WARNING,
                                format!(
                                    "Some sessions will not be affected: {override_description}."
                                ),
                            )],
                        );
                    }
                    "Apply this change?"
                }
                None => {
                    output.push_paragraph(
                        0,
                        ["No setting or file edit fixes this finding; it requires a manual workflow change.".into()],
                    );
                    "Record that you made this change today?"
                }
            };
            output.eprint();
            require_confirmation(prompt, args.yes)?;
            let fix = context.apply_fix(plan)?;
            let status = if fix.edit.is_some() {
                "Applied; it takes effect in new sessions."
            } else {
                "Recorded."
            };
            eprint(format!(
                "{status}\nMeasure the effect: insights compare --fix {0}\nRevert the fix:     insights fix undo {0}",
                fix.id
            ));
            if json { Ok(print_json(&fix)?) } else { Ok(()) }
        }
    }
}

/// Prints the diff of `undo_plan`, prompts for confirmation unless `yes` is set, and applies it.
pub fn confirm_undo(
    context: &Context,
    undo_plan: UndoPlan,
    yes: bool,
) -> Result<Fix, CommandError> {
    let mut output = TerminalOutput::for_stderr();
    output.push_paragraph(0, [styled(BOLD, format!("Undo: {}", undo_plan.fix.action))]);
    undo_plan.change.iter().for_each(|change| render_diff(&mut output, change));
    output.eprint();
    require_confirmation("Undo this fix?", yes)?;
    let fix = context.apply_undo(undo_plan)?;
    eprint("Undone.");
    Ok(fix)
}

fn list_fixes(context: &Context, json: bool) -> Result<(), CommandError> {
    let (fixes, read_errors) = context.list_fixes()?;
    print_store_warnings(&read_errors);
    if json {
        return Ok(print_json(&json!({"fixes": fixes}))?);
    }
    if fixes.is_empty() {
        eprint(
            "No fix has been applied. `insights scan` lists findings, and `insights fix 1` fixes the first.",
        );
        return Ok(());
    }
    let build_row = |fix: &Fix| -> Vec<StyledText> {
        let state =
            if fix.undone_at.is_some() { styled(DIM, "undone") } else { styled(SUCCESS, "active") };
        let target = fix
            .edit
            .as_ref()
            .map_or("none (manual change)".to_owned(), |edit| edit.target.display().to_string());
        vec![(&fix.id).into(), format::format_date(fix.applied_at).into(), state, target.into()]
    };
    let mut output = TerminalOutput::new();
    output.push_table(
        0,
        &[Left, Left, Left, Path],
        [header_row(["Fix", "Applied", "State", "File"])]
            .into_iter()
            .chain(fixes.iter().map(build_row)),
    );
    Ok(output.print()?)
}
