//! Renders corrections and their patterns, for the terminal and as Markdown.

use std::collections::HashMap;
use std::path::Path;

use insights_app::display::format;
use insights_coach::flywheel::{AppliedPattern, Correction, CorrectionReport, Evidence, Pattern};
use insights_core::base::text::{collapse_whitespace, escape_control, pluralize, truncate};
use insights_core::base::time::Millis;

use crate::ui::output::{ACCENT, BOLD, DIM, SUCCESS, TerminalOutput, WARNING, styled};
use crate::ui::views::markdown::escape_markdown;

/// The maximum number of corrections listed on a terminal. The newest are listed.
const MAX_TERMINAL_CORRECTIONS: usize = 20;

pub fn render_correction_report(report: &CorrectionReport, file: Option<&Path>) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    let pattern_count = report
        .patterns
        .as_ref()
        .map(|patterns| format!(" · {}", pluralize(patterns.len(), "pattern")));
    let correction_count = pluralize(report.corrections.len(), "correction");
    output.push_paragraph(
        0,
        [styled(
            BOLD,
            format!(
                "{correction_count} in {}{}",
                pluralize(report.sessions.len(), "session"),
                pattern_count.unwrap_or_default()
            ),
        )],
    );
    match report.patterns.as_deref().unwrap_or_default() {
        [] => render_corrections(&mut output, &report.corrections),
        patterns => (1..)
            .zip(patterns)
            .for_each(|(number, pattern)| render_pattern(&mut output, number, pattern)),
    }
    let mut notes = TerminalOutput::new();
    for applied in &report.applied {
        notes.push_paragraph(
            0,
            [styled(
                if applied.recurrences.is_empty() { SUCCESS } else { WARNING },
                format_recurrence(applied),
            )],
        );
    }
    format_omissions(report)
        .iter()
        .for_each(|note| notes.push_paragraph(0, [styled(WARNING, note)]));
    file.inspect(|file| {
        notes.push_line([styled(DIM, "Full report: "), file.display().to_string().into()])
    });
    output.append(notes);
    output
}

fn render_corrections(output: &mut TerminalOutput, corrections: &[Correction]) {
    let skipped_count = if output.is_terminal() {
        corrections.len().saturating_sub(MAX_TERMINAL_CORRECTIONS)
    } else {
        0
    };
    if skipped_count > 0 {
        output.push_paragraph(
            0,
            [styled(DIM, format!("Showing the newest {MAX_TERMINAL_CORRECTIONS}; pipe the output or pass --json to list all."))],
        );
    }
    let excerpt =
        |text: &str, max_chars| truncate(&collapse_whitespace(text), max_chars).into_owned();
    for correction in &corrections[skipped_count..] {
        let metadata = [
            correction.kind.name(),
            &format::format_date(correction.at),
            correction.model.as_ref().unwrap_or(&correction.agent),
        ];
        output.push_newline();
        output.push_line([
            styled(ACCENT, format::abbreviate_id(&correction.session_id)),
            styled(DIM, format!(" · {}", metadata.join(" · "))),
        ]);
        if !correction.agent_did.is_empty() {
            output.push_hanging_paragraph(
                styled(DIM, "  Agent  "),
                [styled(DIM, excerpt(&correction.agent_did, 140))],
            );
        }
        output.push_hanging_paragraph(
            styled(DIM, "  You    "),
            [excerpt(&correction.text, 280).into()],
        );
    }
}

fn render_pattern(output: &mut TerminalOutput, number: usize, pattern: &Pattern) {
    output.push_newline();
    output
        .push_hanging_paragraph(styled(BOLD, format!("{number}. ")), [styled(BOLD, &pattern.name)]);
    output.push_paragraph(
        3,
        [styled(
            DIM,
            [format_frequency(pattern), pattern.class.name().to_owned(), format_models(pattern)]
                .join(" · "),
        )],
    );
    pattern.evidence.iter().take(3).for_each(|evidence| {
        output.push_paragraph(3, [styled(ACCENT, format!("“{}”", evidence.quote))])
    });
    output.push_paragraph(3, [(&pattern.root_cause).into()]);
    output.push_paragraph(
        3,
        [
            styled(DIM, format!("To {}: ", pattern.change)),
            pattern.draft.target.display().to_string().into(),
        ],
    );
}

fn format_frequency(pattern: &Pattern) -> String {
    format!(
        "{} across {}",
        pluralize(pattern.evidence.len(), "occurrence"),
        pluralize(pattern.sessions, "session")
    )
}

fn format_models(pattern: &Pattern) -> String {
    pattern
        .models
        .iter()
        .cloned()
        .reduce(|a, b| format!("{a}, {b}"))
        .unwrap_or("model unknown".to_owned())
}

fn format_recurrence(applied: &AppliedPattern) -> String {
    let session_count = pluralize(applied.sessions_since, "session");
    let status = match applied.recurrences.len() {
        0 if applied.sessions_since == 0 => "has no later sessions to check".to_owned(),
        0 => format!("has not recurred in {session_count} since then"),
        recurrence_count => format!(
            "recurred {} in {session_count} since then",
            pluralize(recurrence_count, "time")
        ),
    };
    format!("“{}”, changed on {}, {status}.", applied.name, format::format_date(applied.applied_at))
}

fn format_omissions(report: &CorrectionReport) -> Vec<String> {
    let deleted_count = report.sessions.iter().filter(|session| !session.is_readable).count();
    let deleted_note = (deleted_count > 0).then(|| {
        format!(
            "Omitted: {} whose main transcript was deleted.",
            pluralize(deleted_count, "session")
        )
    });
    report.dropped.iter().map(|reason| format!("Omitted: {reason}.")).chain(deleted_note).collect()
}

pub fn render_markdown(report: &CorrectionReport, now: Millis) -> String {
    let format_list = |lines: Vec<String>| {
        lines
            .iter()
            .map(|line| format!("- {}", escape_markdown(line)))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let sessions = report.sessions.iter().map(|session| {
        let model = session.model.as_deref().unwrap_or("unknown");
        let count = pluralize(session.corrections, "correction");
        format!(
            "{} ({}, {}/{model}) — {count} found",
            session.title,
            format::format_date(session.started_at),
            session.agent
        )
    });
    let mut blocks = vec![
        format!("# Flywheel Report — {}", format::format_date(now)),
        "## Sessions Analyzed".to_owned(),
        format_list(sessions.collect()),
    ];
    let titles: HashMap<_, _> =
        report.sessions.iter().map(|session| (&session.session_id, &session.title)).collect();
    let format_example = |correction: &Correction, quote: &str| {
        let title = titles.get(&correction.session_id)?;
        Some(format!("In “{title}” you said “{quote}” after: {}", correction.agent_did))
    };
    match &report.patterns {
        None => blocks.extend([
            "## Corrections".to_owned(),
            format_list(
                report
                    .corrections
                    .iter()
                    .filter_map(|correction| format_example(correction, &correction.text))
                    .collect(),
            ),
        ]),
        Some(patterns) if patterns.is_empty() => blocks.push(
            "## Patterns Identified\n\nNo pattern occurs in two or more sessions.".to_owned(),
        ),
        Some(_) => blocks.push("## Patterns Identified".to_owned()),
    }
    for (number, pattern) in (1..).zip(report.patterns.iter().flatten()) {
        let format_field =
            |label: &str, text: &str| format!("**{label}**: {}", escape_markdown(text));
        let examples = pattern.evidence.iter().filter_map(|Evidence { correction, quote }| {
            format_example(report.find_correction(correction)?, quote)
        });
        let fix_fields = [
            ("Type", pattern.class.name()),
            ("Target", &pattern.draft.target.to_string_lossy()),
            ("Change", &pattern.change),
        ];
        blocks.extend([
            format!("### Pattern {number}: {}", escape_markdown(&pattern.name)),
            format_field("Frequency", &format_frequency(pattern)),
            format_field("Model(s)", &format_models(pattern)),
            format!("**Examples**:\n\n{}", format_list(examples.collect())),
            format_field("Principle", &pattern.principle),
            format_field("Root cause", &pattern.root_cause),
            format_field(
                "Existing coverage",
                &pattern.coverage.as_ref().map_or("none".into(), |file| file.to_string_lossy()),
            ),
            format!(
                "**Proposed fix**:\n\n{}",
                fix_fields
                    .map(|(label, text)| format!("- {}", format_field(label, text)))
                    .join("\n")
            ),
        ]);
        for (label, text) in
            [("Replaces", &pattern.draft.replaces), ("Draft content", &pattern.draft.content)]
        {
            let code: Vec<_> =
                text.lines().map(|line| format!("    {}", escape_control(line))).collect();
            blocks
                .extend((!code.is_empty()).then(|| format!("**{label}**:\n\n{}", code.join("\n"))));
        }
    }
    for (title, lines) in [
        ("Earlier Changes", report.applied.iter().map(format_recurrence).collect()),
        ("Notes", format_omissions(report)),
    ] {
        blocks.extend((!lines.is_empty()).then(|| format!("## {title}\n\n{}", format_list(lines))));
    }
    blocks.join("\n\n") + "\n"
}
