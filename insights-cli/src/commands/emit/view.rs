//! Renders the outcome of a finding, and the instructions for submitting it again.

use insights_app::display::format;
use insights_app::{EmitOutcome, SessionEvent};
use insights_core::base::text::{collapse_whitespace, escape_line, pluralize, truncate};
use insights_ledger::ReportedFinding;
use serde_json::json;

use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Text};
use crate::ui::output::{
    ACCENT, BOLD, DIM, StyledText, TerminalOutput, eprint, print_json, styled,
};

/// Retry instructions, printed as the last three lines: at index 0 for command-line options, and at
/// index 1 for the JSON keys of a batch.
pub const LINK_INSTRUCTIONS: [[&str; 3]; 2] = [
    [
        "Nothing was stored. Run the same command again with one of these options:",
        "  --problem ID --link-reason TEXT   if it is one of the problems above (repeat --problem for several)",
        "  --new                             if it is none of them",
    ],
    [
        "The findings above were not stored. Add one of these keys to each, and run the batch again:",
        r#"  "problems": ["ID"], "linkReason": "TEXT"   if it is one of the problems listed"#,
        r#"  "new": true                                if it is none of them"#,
    ],
];

pub const TIMING_INSTRUCTIONS: [[&str; 3]; 2] = [
    [
        "Nothing was stored. Run the same command again with one of these options:",
        "  --started-at EVENT   the event at which the problem began (--find TEXT lists older ones)",
        "  --untimed            if it cost no time in this session",
    ],
    [
        "The findings above were not stored. Add one of these keys to each, and run the batch again:",
        r#"  "startedAt": "EVENT"   the event at which it began (`emit finding --find TEXT` lists older ones)"#,
        r#"  "untimed": true        if it cost no time in this session"#,
    ],
];

/// Renders `outcome` to `stored_output` if the finding was stored, and to `pending_output` if it
/// needs more input.
pub fn render_outcome(
    outcome: &EmitOutcome,
    stored_output: &mut TerminalOutput,
    pending_output: &mut TerminalOutput,
) {
    match outcome {
        EmitOutcome::Stored { finding: stored_finding, replaced, previous } => {
            let time_lost =
                stored_finding.minutes_lost.map_or("no time lost".to_owned(), |minutes| {
                    format::format_minutes(Some(minutes)) + " lost"
                });
            let (verb, finding) =
                (if *replaced { "Replaced" } else { "Recorded" }, &stored_finding.finding);
            stored_output.push_line([
                styled(BOLD, format!("{verb} {}", finding.id)),
                format!(" on {}, with {time_lost}", finding.item).into(),
            ]);
            if let Some(ReportedFinding { description, recorded_at, .. }) = previous.as_deref() {
                let date = format::format_date(*recorded_at);
                stored_output.push_line([format!(
                    "  It replaces “{}”, recorded on {date}.",
                    description.title
                )
                .into()]);
            }
            for link in &stored_finding.problems {
                stored_output.push_line([
                    styled(ACCENT, format!("  {} ", link.id)),
                    (&link.title).into(),
                    styled(DIM, format!(" ({})", link.decision.describe())),
                ]);
            }
        }
        EmitOutcome::ChoiceNeeded { id, candidates, .. } => {
            pending_output.push_line([styled(BOLD, format!("{id} may be one of these problems:"))]);
            for candidate in candidates {
                let finding_count = format!(" ({})", pluralize(candidate.findings, "finding"));
                pending_output.push_line([
                    styled(ACCENT, format!("  {} ", candidate.id)),
                    (&candidate.title).into(),
                    styled(DIM, finding_count),
                ]);
                for sample in &candidate.samples {
                    let cause = sample
                        .cause
                        .as_deref()
                        .map(|cause| format!(" Cause: {}", truncate(cause, 200)));
                    pending_output.push_hanging_paragraph(
                        "    - ".into(),
                        [styled(
                            DIM,
                            escape_line(&(sample.title.clone() + &cause.unwrap_or_default())),
                        )],
                    );
                }
            }
            pending_output.push_newline();
        }
        EmitOutcome::TimeNeeded { id, reason, events } => {
            pending_output.push_line([styled(
                BOLD,
                format!("Cannot compute the time lost for {id}: {reason}. Recent events:"),
            )]);
            render_events(pending_output, events);
        }
    }
}

pub fn print_matching_events(events: &[SessionEvent], json: bool) -> Result<(), CommandError> {
    if json {
        return Ok(print_json(&json!({"events": events}))?);
    }
    if events.is_empty() {
        eprint("No event in the session contains the --find text.");
    }
    let mut output = TerminalOutput::new();
    render_events(&mut output, events);
    Ok(output.print()?)
}

fn render_events(output: &mut TerminalOutput, events: &[SessionEvent]) {
    let build_row = |event: &SessionEvent| -> Vec<StyledText> {
        let event_label = event
            .tool
            .as_ref()
            .map_or(event.kind.name().to_owned(), |tool| format!("{tool} {}", event.kind.name()));
        let text = collapse_whitespace(&event.text);
        vec![
            styled(ACCENT, &event.id),
            styled(DIM, format::format_date_time(event.at)),
            event_label.into(),
            text.into(),
        ]
    };
    output.push_table(2, &[Left, Left, Left, Text], events.iter().map(build_row));
}
