//! `insights init`: adds the integration to the configuration of Claude Code and Codex, or removes
//! it.

use std::io;
use std::path::PathBuf;

use clap::Args;
use insights_app::{Context, ProposedEdit};
use insights_core::engine::Engine;
use insights_store::Fix;
use serde_json::json;

use super::fix::confirm_undo;
use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::output::{BOLD, DIM, TerminalOutput, WARNING, eprint, print_json, styled};
use crate::ui::prompt::{is_interactive, prompt_key};
use crate::ui::views::diff::render_diff;

#[derive(Args)]
pub struct InitArgs {
    /// Configure only this engine: claude or codex [default: each one that is installed]
    #[arg(long)]
    pub engine: Option<Engine>,
    /// Revert all changes made by `init`
    #[arg(long)]
    pub undo: bool,
    /// Apply every change without confirmation
    #[arg(long, short)]
    pub yes: bool,
}

pub fn run_init(context: &Context, args: &InitArgs, json: bool) -> Result<(), CommandError> {
    let proposed_edits =
        context.propose_init_edits(&resolve_program_path(context)?, args.engine)?;
    let (mut completed_fixes, mut has_failed) = (Vec::new(), false);
    if args.undo {
        let is_active_init_fix = |fix: &Fix| {
            fix.undone_at.is_none()
                && proposed_edits.iter().any(|proposed_edit| proposed_edit.id == fix.id)
        };
        for applied_fix in context.list_fixes()?.0.into_iter().filter(is_active_init_fix) {
            // If one fix cannot be reverted, continue with the others.
            match context.propose_undo(Some(&applied_fix.id)) {
                Ok(undo_plan) => completed_fixes.push(confirm_undo(context, undo_plan, args.yes)?),
                Err(error) => {
                    has_failed = true;
                    eprint(styled(
                        WARNING,
                        format!("{}: {error}; remove it manually.", applied_fix.action),
                    ));
                }
            }
        }
    }
    for proposed_edit in proposed_edits.iter().filter(|_| !args.undo) {
        // If one file cannot be changed, continue with the others.
        match review_edit(context, proposed_edit, args.yes)? {
            Ok(fix) => completed_fixes.extend(fix),
            Err(error) => {
                has_failed = true;
                eprint(styled(WARNING, format!("{}: {error}", proposed_edit.title)));
            }
        }
    }
    if json {
        print_json(&json!({"fixes": completed_fixes}))?;
    }
    if !args.undo && !args.yes && !is_interactive() {
        return Err(CommandError::new(
            "cannot prompt for confirmation without a terminal, so nothing was changed",
        )
        .with_hint("Pass --yes to confirm.")
        .with_status(ExitStatus::ChoiceNeeded));
    }
    match (completed_fixes.is_empty(), args.undo) {
        (true, _) => eprint("Nothing was changed."),
        (_, false) => eprint(
            "Done. The changes take effect in new sessions. `insights init --undo` reverts them.",
        ),
        (_, true) => {}
    }
    if has_failed { Err(CommandError::silent(ExitStatus::Failed)) } else { Ok(()) }
}

/// Prints the diff of `proposed_edit` and applies it if approved. The outer error means that the
/// prompt failed or was interrupted. The inner error affects only this edit.
fn review_edit(
    context: &Context,
    proposed_edit: &ProposedEdit,
    yes: bool,
) -> io::Result<Result<Option<Fix>, insights_app::Error>> {
    let change = match proposed_edit.compute_change() {
        Ok(Some(change)) => change,
        Ok(None) => {
            eprint(styled(
                DIM,
                format!("{}: already configured, so not changed.", proposed_edit.title),
            ));
            return Ok(Ok(None));
        }
        Err(error) => return Ok(Err(error)),
    };
    let mut output = TerminalOutput::for_stderr();
    output.push_paragraph(0, [styled(BOLD, &proposed_edit.title)]);
    render_diff(&mut output, &change);
    output.eprint();
    let is_approved =
        yes || is_interactive() && prompt_key("Apply this change? [y/N]", "yn")? == Some('y');
    Ok(is_approved.then(|| context.apply_edit(proposed_edit, &change)).transpose())
}

/// Returns `insights` if `PATH` resolves that name to the current executable, because the name
/// remains valid after an upgrade. Otherwise returns the path of the executable.
fn resolve_program_path(context: &Context) -> Result<PathBuf, CommandError> {
    let current_exe = std::env::current_exe()?;
    let path_match = which::which_in("insights", Some(&context.app().search_path), "/")
        .ok()
        .and_then(|path| path.canonicalize().ok());
    Ok(if path_match == current_exe.canonicalize().ok() { "insights".into() } else { current_exe })
}
