//! Renders the response of an investigation.

use insights_app::display::{format, messages};
use insights_core::model::finding::Investigation;

use crate::ui::output::{BOLD, DIM, ERROR, TerminalOutput, styled};

pub fn render_investigation(output: &mut TerminalOutput, investigation: &Investigation) {
    let Investigation { agent, created_at, workspace, .. } = investigation;
    let subtitle = format!(
        " · {} · {workspace} · {}",
        agent.kind.title(),
        format::format_date_time(*created_at)
    );
    output.push_paragraph(0, [styled(BOLD, "Investigation"), styled(DIM, subtitle)]);
    output.push_newline();
    for line in investigation.reply.iter().flat_map(|reply| reply.lines()) {
        let text = line.trim_start_matches(' ');
        output.push_paragraph((line.len() - text.len()).min(20), [text.into()]);
    }
    match &investigation.refusal {
        Some(refusal) => output.push_paragraph(0, [styled(ERROR, refusal.to_string())]),
        None => output.push_paragraph(
            0,
            [styled(DIM, "\nThis is the agent's response. It was not validated.")],
        ),
    }
    investigation.usage.into_iter().for_each(|usage| {
        output.push_paragraph(0, [styled(DIM, messages::format_model_usage(usage))])
    });
}
