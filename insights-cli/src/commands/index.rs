//! `insights index`: updates, rebuilds and purges the event index.

use clap::Subcommand;
use insights_app::display::format;
use insights_app::{FreeContext, IndexSummary, Source, WithWarnings};
use insights_core::base::text::{format_integer, pluralize};
use serde_json::json;

use super::options::query::QueryArgs;
use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::output::Column::{Left, Path};
use crate::ui::output::{DIM, TerminalOutput, eprint, print_json, styled};
use crate::ui::prompt::require_confirmation;
use crate::ui::views::warnings::check_warnings;

#[derive(Default, Subcommand)]
pub enum IndexCommand {
    /// Update the index and show its transcript counts, size and path
    #[default]
    Show,
    /// Parse every transcript again; events of deleted transcripts are retained
    Rebuild,
    /// Purge the events of deleted transcripts from the index, optionally filtered by the session
    /// options
    #[command(mut_arg("from", |arg| arg.hide(true)), mut_arg("stats", |arg| arg.hide(true)))]
    Forget {
        /// Purge without confirmation
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        query: QueryArgs,
    },
}

pub fn run_index(
    context: &FreeContext,
    command: IndexCommand,
    json: bool,
) -> Result<(), CommandError> {
    let WithWarnings { value: summary, warnings } = match command {
        IndexCommand::Show => context.update_index()?,
        IndexCommand::Rebuild => context.rebuild_index()?,
        IndexCommand::Forget { yes, query: query_args } => {
            return run_index_forget(context, query_args, yes, json);
        }
    };
    if json {
        print_json(&summary)?
    } else {
        render_index_summary(&summary).print()?
    }
    check_warnings(&warnings)
}

fn render_index_summary(summary: &IndexSummary) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    let oldest = summary
        .oldest_deleted_at
        .map(|timestamp| format!(", oldest from {}", format::format_date(timestamp)));
    let rows = [
        ("On disk", pluralize(summary.transcripts, "transcript")),
        (
            "Deleted, still indexed",
            pluralize(summary.deleted_count, "transcript") + &oldest.unwrap_or_default(),
        ),
        ("Size", format!("{} kB", format_integer(summary.bytes.div_ceil(1000)))),
        ("File", summary.path.display().to_string()),
    ];
    let corrupt_copies =
        summary.corrupt_copies.iter().map(|path| ("Corrupt copy", path.display().to_string()));
    let rows = rows.into_iter().chain(corrupt_copies);
    output.push_table(
        0,
        &[Left, Path],
        rows.map(|(label, value)| vec![styled(DIM, label), value.into()]),
    );
    output.push_newline();
    let note = "Claude Code and Gemini CLI delete transcripts after 30 days. Their statistics remain in the index if \
                insights indexed them before that. To retain the text too, increase `cleanupPeriodDays` in Claude Code's settings.";
    output.push_paragraph(0, [styled(DIM, note)]);
    output
}

fn run_index_forget(
    context: &FreeContext,
    query_args: QueryArgs,
    yes: bool,
    json: bool,
) -> Result<(), CommandError> {
    let query = query_args.into_optional_query()?;
    if query.as_ref().is_some_and(|query| query.source != Source::Engines) {
        let error = CommandError::new(
            "`index forget` does not accept --from or --stats, because only the engines' own directories are indexed",
        );
        return Err(error.with_status(ExitStatus::Usage));
    }
    let deleted = context.find_deleted_transcripts(query.as_ref())?;
    let transcripts = pluralize(deleted.count(), "deleted transcript");
    let targets = [
        (deleted.count() > 0).then(|| format!("the events of {transcripts}")),
        (!deleted.corrupt_copies.is_empty())
            .then(|| pluralize(deleted.corrupt_copies.len(), "corrupt index file")),
    ];
    let targets = targets.into_iter().flatten().collect::<Vec<_>>().join(" and ");
    if !targets.is_empty() {
        require_confirmation(&format!("Permanently delete {targets}?"), yes)?;
        context.forget(&deleted)?;
    }
    if json {
        let result =
            json!({"forgotten": deleted.count(), "damagedCopies": deleted.corrupt_copies.len()});
        return Ok(print_json(&result)?);
    }
    eprint(match targets.is_empty() {
        true => "No deleted transcript in the index matches.".to_owned(),
        false => format!("Deleted {targets}."),
    });
    Ok(())
}
