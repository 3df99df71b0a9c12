//! `insights session`: charts one session's context size and lists its waste events.

use clap::Args;
use insights_app::display::{format, messages};
use insights_app::{Context, SessionSelector, WithWarnings};
use insights_core::analysis::timeline::{Timeline, TimelineEvent, TimelinePoint};
use insights_core::base::text::{format_usd, pluralize};
use insights_core::model::scan_summary::Amount;
use insights_core::model::session::MAIN_AGENT;
use insights_core::model::waste_kind::WasteKind;

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Path, Right};
use crate::ui::output::{
    ACCENT, BOLD, DIM, StyledText, TerminalOutput, WARNING, header_row, print_json, styled,
};
use crate::ui::views::warnings::print_warnings;

#[derive(Args)]
pub struct SessionArgs {
    /// Session ID or ID prefix [default: the latest session in the current directory]
    id: Option<String>,
    #[command(flatten)]
    query: QueryArgs,
}

const CHART_HEIGHT: usize = 8;
const AXIS_WIDTH: usize = 8;
const BAR_GLYPHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MAX_TERMINAL_EVENTS: usize = 12;

pub fn run_session(
    context: &Context,
    SessionArgs { id, query: query_args }: SessionArgs,
    json: bool,
) -> Result<(), CommandError> {
    let id = match id {
        Some(id) => id,
        None => {
            context
                .find_session(
                    &SessionSelector::NewestIn(std::env::current_dir()?),
                    &query_args.from,
                )?
                .id
        }
    };
    let WithWarnings { value: timeline, warnings } =
        context.build_timeline(&id, query_args.into_optional_query()?.as_ref())?;
    if json {
        print_json(&timeline)?
    } else {
        render_timeline(&timeline).print()?
    }
    print_warnings(&warnings);
    Ok(())
}

fn render_timeline(Timeline { session, points, events }: &Timeline) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    let project = format::project_name(session.project_name());
    output.push_paragraph(
        0,
        [
            styled(BOLD, &session.session_id),
            styled(DIM, format!(" · {} · {project}", session.engine.display_name())),
        ],
    );
    let totals = &session.totals;
    let summary_parts = [
        totals.cost_usd.map(|usd| format_usd(usd) + " at list prices"),
        totals.requests.map(|count| pluralize(count, "request")),
        (totals.subagents > 0).then(|| pluralize(totals.subagents, "subagent")),
        session.timing.wall_ms.map(format::format_duration),
    ];
    output.push_paragraph(
        0,
        [summary_parts.into_iter().flatten().collect::<Vec<_>>().join(" · ").into()],
    );

    let main_agent_points: Vec<&TimelinePoint> =
        points.iter().take_while(|point| point.agent_id == points[0].agent_id).collect();
    if !main_agent_points.is_empty() {
        output.push_newline();
        output.push_paragraph(0, [styled(DIM, "Context size per request, in tokens")]);
        render_chart(&mut output, &main_agent_points, events);
    }
    let mut waste_by_kind: Vec<_> = (WasteKind::ALL.into_iter())
        .map(|kind| {
            (kind, Amount::from_rows(session.waste.iter().flatten().filter(|row| row.kind == kind)))
        })
        .filter(|(_, amount)| *amount != Amount::default())
        .collect();
    waste_by_kind.sort_by_key(|(_, amount)| amount.sort_key());
    output.push_newline();
    let rows = waste_by_kind.iter().map(|&(kind, amount)| {
        vec![
            styled(WARNING, event_marker(Some(kind))),
            kind.title().into(),
            messages::format_amount(amount).into(),
        ]
    });
    output.push_table(0, &[Left, Left, Right], rows);
    render_waste_events(&mut output, events);
    output
}

/// Returns the character that marks an event of `kind` on the chart's axis. `None` is a user
/// prompt.
fn event_marker(kind: Option<WasteKind>) -> char {
    match kind {
        None => '›',
        Some(kind) => kind.timeline_marker().unwrap_or(' '),
    }
}

fn render_chart(output: &mut TerminalOutput, points: &[&TimelinePoint], events: &[TimelineEvent]) {
    let available_width = output.width() - AXIS_WIDTH;
    let column_count = if points.len() > available_width {
        available_width
    } else {
        points.len() * (available_width / points.len()).min(6)
    };
    let to_column = |index: usize| index * column_count / points.len();
    let sizes: Vec<u64> = (0..column_count)
        .map(|column| {
            let start = column * points.len() / column_count;
            let end = ((column + 1) * points.len() / column_count).max(start + 1);
            points[start..end].iter().map(|point| point.context_tokens).max().unwrap_or(0)
        })
        .collect();
    let peak = sizes.iter().copied().max().unwrap_or(0).max(1);
    for level in (0..CHART_HEIGHT).rev() {
        let label = if level % 4 == 3 {
            format::format_abbreviated(peak * (level as u64 + 1) / CHART_HEIGHT as u64)
        } else {
            String::new()
        };
        let bar_glyph = |size: &u64| {
            BAR_GLYPHS[((size * 8 * CHART_HEIGHT as u64).div_ceil(peak) as usize)
                .saturating_sub(8 * level)
                .min(8)]
        };
        let bars: String = sizes.iter().map(bar_glyph).collect();
        output.push_line([styled(DIM, format!("{label:>6} │")), styled(ACCENT, bars.trim_end())]);
    }
    let mut markers = vec![None::<&TimelineEvent>; column_count];
    for event in events.iter().filter(|event| event.agent_id == points[0].agent_id) {
        let slot = &mut markers
            [to_column(points.partition_point(|point| point.at < event.at).min(points.len() - 1))];
        let priority = |event: &TimelineEvent| {
            (
                matches!(event.kind, Some(WasteKind::CacheMiss | WasteKind::Compaction)),
                event.kind.is_some(),
            )
        };
        *slot = slot.filter(|existing| priority(existing) >= priority(event)).or(Some(event));
    }
    let markers = markers.iter().map(|event| match event {
        Some(event) => {
            styled(if event.kind.is_some() { WARNING } else { DIM }, event_marker(event.kind))
        }
        None => styled(DIM, '─'),
    });
    output.push_line([styled(DIM, format!("{:>6} └", 0))].into_iter().chain(markers));
    let (start_time, end_time) = (
        format::format_date_time(points[0].at),
        format::format_date_time(points[points.len() - 1].at),
    );
    output.push_paragraph(
        AXIS_WIDTH,
        [styled(DIM, format!("{start_time} to {end_time}; › marks a user prompt"))],
    );
}

fn render_waste_events(output: &mut TerminalOutput, events: &[TimelineEvent]) {
    let waste_events: Vec<&TimelineEvent> =
        events.iter().filter(|event| event.kind.is_some()).collect();
    // Consecutive events with the same kind, subject and file share one row.
    let groups: Vec<_> = waste_events
        .chunk_by(|a, b| (a.kind, &a.subject, &a.file) == (b.kind, &b.subject, &b.file))
        .collect();
    if groups.is_empty() {
        return;
    }
    let limit = if output.is_terminal() { MAX_TERMINAL_EVENTS } else { usize::MAX };
    let build_row = |group: &&[&TimelineEvent]| -> Vec<StyledText> {
        let event = group[0];
        let repeat_suffix =
            if group.len() > 1 { format!(" ×{}", group.len()) } else { String::new() };
        let agent =
            if event.agent_id == MAIN_AGENT { "" } else { format::abbreviate_id(&event.agent_id) };
        let event_label = event.kind.unwrap_or_default().title().to_owned() + &repeat_suffix;
        let subject = event.subject.clone().unwrap_or_default();
        vec![
            styled(DIM, format::format_date_time(event.at)),
            event.line.to_string().into(),
            event_label.into(),
            subject.into(),
            styled(DIM, agent),
        ]
    };
    output.push_newline();
    let rows = [header_row(["Time", "Line", "Event"])]
        .into_iter()
        .chain(groups.iter().take(limit).map(build_row));
    output.push_table(0, &[Left, Right, Left, Path, Left], rows);
    if groups.len() > limit {
        output.push_paragraph(
            0,
            [styled(
                DIM,
                format!(
                    "{} more; pipe the output or pass --json to list all.",
                    groups.len() - limit
                ),
            )],
        );
    }
    if let Some(main_agent_event) = events.iter().find(|event| event.agent_id == MAIN_AGENT) {
        output.push_line([styled(DIM, &main_agent_event.file)]);
    }
}
