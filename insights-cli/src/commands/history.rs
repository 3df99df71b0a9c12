//! `insights history`: lists, shows and deletes stored runs.

use clap::Subcommand;
use insights_app::display::format;
use insights_app::{Context, RunSummary};
use insights_core::base::text::{escape_control, pluralize};
use serde_json::json;

use super::options::format::FormatArgs;
use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Text};
use crate::ui::output::{
    StyledText, TerminalOutput, WARNING, eprint, header_row, print_json, print_raw, styled,
};
use crate::ui::prompt::require_confirmation;
use crate::ui::views::finding_set::print_finding_set;
use crate::ui::views::warnings::print_store_warnings;

#[derive(Default, Subcommand)]
pub enum HistoryCommand {
    /// List stored runs, newest first
    #[default]
    List,
    /// Show a run's findings
    Show {
        /// Run ID, or a prefix or suffix of it [default: the latest run]
        run: Option<String>,
        #[command(flatten)]
        format: FormatArgs,
    },
    /// Print the raw output of the agent CLI for a run
    Raw {
        /// Run ID, or a prefix or suffix of it [default: the latest run]
        run: Option<String>,
        /// Print the request that was sent instead
        #[arg(long)]
        payload: bool,
        /// Print the raw output of the run's latest investigation instead
        #[arg(long, conflicts_with = "payload")]
        investigation: bool,
    },
    /// Delete all stored runs and cached model responses
    Clear {
        /// Delete without confirmation
        #[arg(long, short)]
        yes: bool,
    },
}

pub fn run_history(
    context: &Context,
    command: HistoryCommand,
    json: bool,
) -> Result<(), CommandError> {
    match command {
        HistoryCommand::List => list_history(context, json),
        HistoryCommand::Show { run, format } => {
            print_finding_set(&context.load_run(run.as_deref())?.set, format.resolve(json))
        }
        HistoryCommand::Raw { run, payload, investigation } => {
            let mut run = context.load_run(run.as_deref())?;
            if investigation {
                run.raw_output =
                    run.set.investigations.first().map(|newest| newest.raw_output.clone());
            }
            let id = &run.set.run_id;
            if json {
                return Ok(print_json(
                    &json!({"runId": id, "rawOutput": run.raw_output, "payload": run.payload}),
                )?);
            }
            let (text, description) = if payload {
                (run.payload, "payload")
            } else {
                (run.raw_output, "output from an agent CLI")
            };
            let text =
                text.ok_or_else(|| CommandError::new(format!("run {id} has no {description}")))?;
            Ok(print_raw(&escape_control(&text))?)
        }
        HistoryCommand::Clear { yes } => {
            let run_count = context.list_runs()?.runs.len();
            require_confirmation(
                &format!(
                    "Permanently delete {} and all cached model responses?",
                    pluralize(run_count, "stored run")
                ),
                yes,
            )?;
            context.clear_history()?;
            eprint(format!("Deleted {}.", pluralize(run_count, "run")));
            if json { Ok(print_json(&json!({"deleted": run_count}))?) } else { Ok(()) }
        }
    }
}

fn list_history(context: &Context, json: bool) -> Result<(), CommandError> {
    let history = context.list_runs()?;
    print_store_warnings(&history.warnings);
    if json {
        return Ok(print_json(&history)?);
    }
    if history.runs.is_empty() {
        eprint("The history is empty.");
        return Ok(());
    }
    let build_row = |run: &RunSummary| -> Vec<StyledText> {
        let result = match &run.refusal {
            Some(refusal) => styled(WARNING, refusal.to_string()),
            None => pluralize(run.findings, "finding").into(),
        };
        let agent_name = run.agent_kind.map_or("", |kind| kind.title());
        vec![
            (&run.run_id).into(),
            format::format_date_time(run.created_at).into(),
            agent_name.into(),
            result,
        ]
    };
    let mut output = TerminalOutput::new();
    let titles = header_row(["Run", "Created", "Analysed by", "Result"]);
    output.push_table(
        0,
        &[Left, Left, Left, Text],
        [titles].into_iter().chain(history.runs.iter().map(build_row)),
    );
    Ok(output.print()?)
}
