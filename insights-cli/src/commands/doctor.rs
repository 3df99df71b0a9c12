//! `insights doctor`: shows the detected session directories, agent CLIs, licence and data files.

use insights_app::display::format;
use insights_app::{DirectoryStatus, DoctorReport, FreeContext};
use insights_core::base::text::pluralize;
use insights_core::engine::Engine;

use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::output::Column::{Left, Path};
use crate::ui::output::{BOLD, DIM, ERROR, StyledText, TerminalOutput, print_json, styled};
use crate::ui::runtime::run_interruptible;
use crate::ui::views::agents::render_agents;
use crate::ui::views::license::format_license_status;
use crate::ui::views::warnings::print_warnings;

pub fn run_doctor(context: &FreeContext, json: bool) -> Result<(), CommandError> {
    let report = run_interruptible(context.run_diagnostics())??;
    if json {
        print_json(&report)?
    } else {
        render_doctor_report(&report).print()?
    }
    print_warnings(&report.warnings);
    if report.settings_error.is_some() {
        Err(CommandError::silent(ExitStatus::Failed))
    } else {
        Ok(())
    }
}

fn render_doctor_report(report: &DoctorReport) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    output.push_paragraph(0, [styled(BOLD, "Sessions")]);
    // Omit a missing default directory, unless it is the engine's first candidate and none of its
    // candidates exists.
    let should_list = |directory: &&DirectoryStatus| {
        let mut same_engine =
            report.directories.iter().filter(|other| other.engine == directory.engine);
        directory.exists
            || directory.is_added
            || same_engine.clone().next() == Some(directory)
                && !same_engine.any(|other| other.exists)
    };
    let build_row = |directory: &DirectoryStatus| -> Vec<StyledText> {
        let session_summary = match directory.last_activity_at {
            Some(timestamp) => format!(
                "{}, last active {}",
                pluralize(directory.sessions, "session"),
                format::format_date(timestamp)
            )
            .into(),
            None => styled(DIM, if directory.exists { "no sessions" } else { "not found" }),
        };
        vec![
            directory
                .engine
                .map_or(
                    if directory.is_added { "Custom" } else { "Agent Deck" },
                    Engine::display_name,
                )
                .into(),
            session_summary,
            directory.path.display().to_string().into(),
        ]
    };
    output.push_table(
        2,
        &[Left, Left, Path],
        report.directories.iter().filter(should_list).map(build_row),
    );
    output.push_newline();
    output.push_paragraph(0, [styled(BOLD, "Agent CLIs")]);
    render_agents(&mut output, 2, &report.agents);
    output.push_newline();
    output.push_paragraph(0, [styled(BOLD, "Licence")]);
    output.push_paragraph(2, [format_license_status(&report.license).into()]);
    output.push_newline();
    output.push_paragraph(0, [styled(BOLD, "Files")]);
    let files = [("Settings", &report.settings_file), ("Data", &report.data_dir)];
    output.push_table(
        2,
        &[Left, Path],
        files.map(|(label, path)| vec![label.into(), path.display().to_string().into()]),
    );
    report.settings_error.iter().for_each(|error| output.push_paragraph(2, [styled(ERROR, error)]));
    output
}
