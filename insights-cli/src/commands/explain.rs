//! `insights explain`: shows the sessions and transcript lines behind a finding.

use clap::Args;
use insights_app::display::{format, messages};
use insights_app::{Context, Explanation, SessionShare, WithWarnings};
use insights_core::base::text::{format_integer, pluralize};
use insights_core::model::scan_summary::Amount;
use insights_core::model::session::MAIN_AGENT;

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::{ACCENT, BOLD, DIM, TerminalOutput, print_json, styled};
use crate::ui::views::findings::{render_evidence, render_finding_summary};
use crate::ui::views::warnings::check_warnings;

#[derive(Args)]
pub struct ExplainArgs {
    /// Finding number from the latest scan, or finding ID
    finding: String,
    #[command(flatten)]
    query: QueryArgs,
}

/// The limits of `explain` on a terminal: sessions, rows per session, and transcript locations per
/// row.
const TERMINAL_LIMITS: (usize, usize, usize) = (5, 3, 2);

pub fn run_explain(context: &Context, args: ExplainArgs, json: bool) -> Result<(), CommandError> {
    let WithWarnings { value: explanation, warnings } =
        context.explain(&args.finding, args.query.into_optional_query()?.as_ref())?;
    if json {
        print_json(&explanation)?
    } else {
        render_explanation(&explanation).print()?
    }
    check_warnings(&warnings)
}

fn render_explanation(Explanation { finding, sessions }: &Explanation) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    render_finding_summary(&mut output, 0, finding, true);
    output.push_newline();
    render_evidence(
        &mut output,
        2,
        finding.evidence.iter().filter(|row| row.stats_key.starts_with("aggregates")),
    );
    let limits =
        if output.is_terminal() { TERMINAL_LIMITS } else { (usize::MAX, usize::MAX, usize::MAX) };
    for session in sessions.iter().take(limits.0) {
        output.push_newline();
        render_session_waste(&mut output, session, limits);
    }
    output.push_newline();
    if sessions.len() > limits.0 {
        output.push_paragraph(
            0,
            [styled(
                DIM,
                format!(
                    "{}; pipe the output or pass --json to list all.",
                    pluralize(sessions.len() - limits.0, "more session")
                ),
            )],
        );
    }
    let first_session_id =
        sessions.first().map_or("", |session| format::abbreviate_id(&session.session_id));
    output.push_paragraph(
        0,
        [
            styled(DIM, "Next: "),
            format!("insights fix {} · insights session {first_session_id}", finding.id).into(),
        ],
    );
    output
}

fn render_session_waste(
    output: &mut TerminalOutput,
    session: &SessionShare,
    (_, max_rows, max_locations): (usize, usize, usize),
) {
    let id = if output.is_terminal() {
        format::abbreviate_id(&session.session_id)
    } else {
        &session.session_id
    };
    let subtitle = format!(
        " · {} · {} · ",
        format::project_name(&session.project),
        format::format_date(session.started_at)
    );
    output.push_line([
        styled(ACCENT, id),
        styled(DIM, subtitle),
        styled(BOLD, messages::format_amount(session.waste)),
    ]);
    for traced_row in session.rows.iter().take(max_rows) {
        let row = &traced_row.row;
        let size = row.size_tokens.map(|size| format!("up to {} tokens", format_integer(size)));
        let agent = (row.agent_id != MAIN_AGENT).then(|| format!("subagent {}", row.agent_id));
        let subject = traced_row.command.as_deref().or(row.subject()).map(str::to_owned);
        let details = [
            Some(pluralize(row.count, "time")),
            Some(messages::format_amount(Amount::from_rows([row]))),
            size,
            agent,
            subject,
        ];
        let details: Vec<_> =
            details.into_iter().flatten().filter(|detail| !detail.is_empty()).collect();
        output.push_paragraph(
            2,
            [insights_core::base::text::escape_line(&details.join(" · ")).into()],
        );
        for location in traced_row.locations.iter().take(max_locations) {
            // Do not wrap the line, so that a terminal can open the path as a link.
            output.push_line([styled(DIM, format!("    {}:{}", location.file, location.line))]);
        }
    }
}
