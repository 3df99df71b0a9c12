//! Renders findings, their evidence and validation errors for the terminal.

use insights_app::display::{format, messages};
use insights_core::base::text::{format_usd, pluralize};
use insights_core::model::finding::{Evidence, Finding, Statistic, ValidationResult};

use crate::ui::output::{
    ACCENT, BOLD, Column, DIM, ERROR, SUCCESS, TerminalOutput, WARNING, styled,
};

/// Renders the accepted findings, followed by any refusal and dropped findings.
pub fn render_validation_result(output: &mut TerminalOutput, verdict: &ValidationResult) {
    for (number, finding) in (1..).zip(&verdict.findings) {
        output.push_newline();
        render_finding(output, number, finding);
    }
    render_validation_errors(output, verdict);
}

pub fn render_validation_errors(output: &mut TerminalOutput, verdict: &ValidationResult) {
    if let Some(refusal) = &verdict.refusal {
        output.push_newline();
        output.push_paragraph(
            0,
            [styled(ERROR, format!("{}: ", refusal.step.name())), (&refusal.reason).into()],
        );
        output.push_paragraph(0, [(&refusal.hint).into()]);
    }
    if verdict.rejected > 0 {
        output.push_newline();
        output.push_paragraph(
            0,
            [styled(WARNING, format!("{} dropped", pluralize(verdict.rejected, "finding")))],
        );
        for dropped in &verdict.dropped {
            output.push_hanging_paragraph(
                "  - ".into(),
                [styled(DIM, format!("finding {}: {}", dropped.position, dropped.reason))],
            );
        }
    }
}

fn render_finding(output: &mut TerminalOutput, number: usize, finding: &Finding) {
    let marker = format!("{number}. ");
    let indent = marker.len();
    output.push_hanging_paragraph(
        styled(ACCENT.bold(), marker),
        [styled(BOLD, &finding.action.lead)],
    );
    output.push_paragraph(indent, [styled(ACCENT, messages::format_tags(finding))]);
    if !finding.action.detail.is_empty() {
        output.push_paragraph(indent, [(&finding.action.detail).into()]);
    }
    output.push_paragraph(indent, [styled(BOLD, "Cause: "), (&finding.cause).into()]);
    render_evidence(output, indent + 2, &finding.evidence);
}

pub fn render_evidence<'a>(
    output: &mut TerminalOutput,
    indent: usize,
    rows: impl IntoIterator<Item = &'a Evidence>,
) {
    let abbreviate_ids = output.is_terminal();
    let rows = rows.into_iter().map(|row| {
        let session_id =
            if abbreviate_ids { format::abbreviate_id(&row.session_id) } else { &row.session_id };
        let is_aggregate = row.stats_key.starts_with("aggregates");
        let session_id = if is_aggregate { "" } else { session_id };
        let subject = row.subject.clone().filter(|_| !is_aggregate).unwrap_or_default();
        let (amount, name) = match &row.value {
            Statistic::Number(_) => (messages::format_evidence_value(row), subject),
            Statistic::Text(text) => (String::new(), text.clone()),
        };
        vec![styled(DIM, session_id), styled(DIM, &row.label), amount.into(), name.into()]
    });
    output.push_table(indent, &[Column::Left, Column::Text, Column::Right, Column::Path], rows);
}

/// Renders a summary of `finding`, numbered unless `number` is 0. Includes its recommendation and
/// ID if `detailed` is set or the output is not a terminal.
pub fn render_finding_summary(
    output: &mut TerminalOutput,
    number: usize,
    finding: &Finding,
    detailed: bool,
) {
    let marker = if number > 0 { format!("{number}. ") } else { String::new() };
    let indent = marker.len();
    output.push_hanging_paragraph(
        styled(ACCENT.bold(), marker),
        [styled(BOLD, &finding.action.lead)],
    );
    if let Some(metrics) = &finding.scan_metrics {
        // The saving can exceed the waste, because a setting also affects sessions that did not
        // have this waste.
        let saving_scope =
            if metrics.saving_usd > metrics.waste.cost_usd { " over all sessions" } else { "" };
        let saving = metrics
            .saving_usd
            .map(|usd| format!(" · would save about {}{saving_scope}", format_usd(usd)));
        let status = messages::format_finding_status(finding);
        output.push_paragraph(
            indent,
            [
                styled(WARNING, messages::format_impact(metrics)),
                styled(SUCCESS, saving.unwrap_or_default()),
                styled(DIM, status),
            ],
        );
    }
    output.push_paragraph(indent, [(&finding.cause).into()]);
    if detailed || !output.is_terminal() {
        output.push_paragraph(indent, [(&finding.action.detail).into()]);
        output.push_paragraph(
            indent,
            [styled(DIM, format!("{} · {} confidence", finding.id, finding.confidence.name()))],
        );
    }
}
