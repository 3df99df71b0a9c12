//! `insights flywheel`: finds repeated corrections, and prompts the user to review the proposed
//! instruction changes.

mod review;
mod view;

use insights_app::{Context, WithWarnings};

use self::review::review_patterns;
use self::view::{render_correction_report, render_markdown};
use super::options::report::{ReportArgs, SavedReport};
use crate::ui::error::CommandError;
use crate::ui::frontend::run_model_job;
use crate::ui::output::{eprint, print_json};
use crate::ui::prompt::is_interactive;
use crate::ui::views::job_usage::print_job_usage;
use crate::ui::views::no_sessions::print_no_sessions;
use crate::ui::views::warnings::check_warnings;

pub fn run_flywheel(context: &Context, args: ReportArgs, json: bool) -> Result<(), CommandError> {
    let (query, is_dry_run) = (args.query.into_query()?, args.job.agent.dry_run);
    let WithWarnings { value: report, warnings } = match args.local {
        true => context.find_corrections(&query)?,
        false => {
            let value = run_model_job(
                context,
                args.job.into_job_options(),
                async |choice, frontend, cancel| {
                    context.find_correction_patterns(&query, choice, frontend, cancel).await
                },
            )?;
            WithWarnings { value, warnings: Vec::new() }
        }
    };
    // Without `--output`, a local report must not overwrite a report that cost model requests.
    let should_save = !is_dry_run && (args.output.is_some() || report.has_consulted_model);
    let save_report = || {
        context.app().home.save_report(
            args.output,
            "flywheel-report.md",
            &render_markdown(&report, context.now()),
        )
    };
    let file = should_save.then(save_report).transpose()?;
    if json {
        print_json(&SavedReport { file: file.as_deref(), result: &report })?;
    } else if report.sessions.is_empty() {
        print_no_sessions(context.resolve_period(&query.or_all_time())?.since);
    } else {
        render_correction_report(&report, file.as_deref()).print()?;
    }
    print_job_usage(&report.job_usage);
    match report.patterns.as_deref().unwrap_or_default() {
        [] => {}
        patterns if is_interactive() && !is_dry_run => review_patterns(context, &report, patterns)?,
        _ => eprint(
            "No file was changed. Run this command in a terminal to review each change; the cached model responses are reused.",
        ),
    }
    check_warnings(&warnings)
}
