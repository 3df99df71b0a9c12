//! `insights report`: writes the HTML report and prints its summary.

use insights_app::display::messages;
use insights_app::{Context, WithWarnings};
use insights_coach::report::CoachingReport;
use insights_core::base::text::pluralize;

use super::options::report::{ReportArgs, SavedReport};
use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::frontend::run_model_job;
use crate::ui::output::{BOLD, DIM, TerminalOutput, WARNING, eprint, print_json, styled};
use crate::ui::views::job_usage::print_job_usage;
use crate::ui::views::no_sessions::print_no_sessions;
use crate::ui::views::warnings::check_warnings;

pub fn run_report(context: &Context, args: ReportArgs, json: bool) -> Result<(), CommandError> {
    let (query, is_dry_run) = (args.query.into_query()?, args.job.agent.dry_run);
    let WithWarnings { value: report, warnings } = match args.local {
        true => context.build_local_report(&query)?,
        false => {
            let value = run_model_job(
                context,
                args.job.into_job_options(),
                async |choice, frontend, cancel| {
                    context.generate_report(&query, choice, frontend, cancel).await
                },
            )?;
            WithWarnings { value, warnings: Vec::new() }
        }
    };
    if is_dry_run && !args.local {
        eprint("Nothing would be sent: every response is cached.");
        return Ok(());
    }
    // Do not save an empty report, because it would overwrite the previous one.
    let save_report = || {
        context.app().home.save_report(
            args.output,
            report.file_name(),
            &insights_web::render_report_file(&report),
        )
    };
    let file = (!report.sessions.is_empty()).then(save_report).transpose()?;
    match &file {
        _ if json => print_json(&SavedReport { file: file.as_deref(), result: &report })?,
        Some(file) => render_report_summary(&report, &file.display().to_string()).print()?,
        None => print_no_sessions(context.resolve_period(&query.or_all_time())?.since),
    }
    if let Some(coaching) = &report.coaching {
        print_job_usage(&coaching.job_usage);
        if let Some(refusal) = &coaching.job_usage.stopped {
            return Err(refusal.clone().into());
        }
        if coaching.job_usage.requests > 0 && !report.has_sections() {
            return Err(CommandError::silent(ExitStatus::Failed));
        }
    }
    check_warnings(&warnings)
}

fn render_report_summary(report: &CoachingReport, file: &str) -> TerminalOutput {
    let (mut output, statistics) = (TerminalOutput::new(), &report.statistics);
    output.push_paragraph(0, [styled(BOLD, messages::format_report_headline(statistics))]);
    let failures = format!(
        "{} of {} failed or denied",
        statistics.tool_errors.total(),
        pluralize(statistics.tools.total(), "tool call")
    );
    let summary_parts = [
        failures,
        pluralize(statistics.interruptions, "interruption"),
        pluralize(statistics.parallel.sessions, "session") + " in parallel",
    ];
    output.push_paragraph(0, [summary_parts.join(" · ").into()]);
    if let Some(coaching) = &report.coaching {
        for item in &coaching.overview.items {
            output.push_newline();
            output.push_paragraph(0, [styled(BOLD, &item.title)]);
            output.push_paragraph(2, [(&item.text).into()]);
        }
        output.push_newline();
        output.push_paragraph(
            0,
            [styled(DIM, messages::format_report_coverage(statistics, coaching))],
        );
        for note in messages::format_report_gaps(coaching) {
            output.push_paragraph(0, [styled(WARNING, note)]);
        }
    }
    output.push_newline();
    output.push_line([styled(DIM, "Full report: "), file.into()]);
    output
}
