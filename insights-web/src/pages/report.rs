//! Renders the coaching report as a standalone HTML file.

use askama::Template;
use insights_app::display::{format, messages};
use insights_coach::report::{CoachingReport, Counter, ItemKind};
use insights_core::base::text::{format_integer, pluralize};

use super::chart::{Bar, BarChart, Color};
use crate::layout::{Section, render_layout};

const MAX_BARS: usize = 8;

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    report: &'a CoachingReport,
    totals: [(&'static str, String); 8],
    measured_charts: Vec<Chart>,
    assessed_charts: Vec<Chart>,
}

struct Chart {
    title: &'static str,
    /// Describes the total that the bars are part of.
    caption: String,
    bars: BarChart,
}

/// Renders `report` as a self-contained HTML page.
pub fn render_report_file(report: &CoachingReport) -> String {
    let statistics = &report.statistics;
    let sessions = pluralize(statistics.sessions, "session");
    let calls = pluralize(statistics.tools.total(), "call");
    let measured_charts = [
        build_chart("Tools", &statistics.tools, format!("of {calls}"), Color::Violet),
        build_chart(
            "Languages",
            &statistics.languages,
            format!(
                "of {} to a file of code or text",
                pluralize(statistics.languages.total(), "call")
            ),
            Color::Blue,
        ),
        build_chart(
            "Tool errors",
            &statistics.tool_errors,
            format!("{} of {calls}", format_integer(statistics.tool_errors.total())),
            Color::Rose,
        ),
        build_chart(
            "Sessions that used",
            &statistics.features,
            format!("of {sessions}"),
            Color::Teal,
        ),
        build_chart("Agents", &statistics.engines, format!("of {sessions}"), Color::Amber)
            .filter(|_| statistics.engines.ranked().len() > 1),
    ];
    let assessed_charts =
        report.coaching.iter().map(|coaching| &coaching.facets).flat_map(|facets| {
            let sessions = pluralize(facets.sessions, "session");
            let format_quoted_caption = |counter: &Counter| {
                format!("{} in {sessions}, each with a quotation", format_integer(counter.total()))
            };
            let format_assessed_caption = || format!("of {sessions}, as the model judged them");
            [
                build_chart(
                    "What you asked for",
                    &facets.requests,
                    format_quoted_caption(&facets.requests),
                    Color::Violet,
                ),
                build_chart(
                    "What went wrong",
                    &facets.frictions,
                    format_quoted_caption(&facets.frictions),
                    Color::Rose,
                ),
                build_chart(
                    "How you reacted",
                    &facets.reactions,
                    format_quoted_caption(&facets.reactions),
                    Color::Amber,
                ),
                build_chart("Outcomes", &facets.outcomes, format_assessed_caption(), Color::Teal),
                build_chart(
                    "Types of session",
                    &facets.session_types,
                    format_assessed_caption(),
                    Color::Blue,
                ),
                build_chart(
                    "What went best",
                    &facets.successes,
                    format_assessed_caption(),
                    Color::Olive,
                ),
            ]
        });
    let totals = [
        ("Your messages", format_integer(statistics.user_messages)),
        ("Agent replies", format_integer(statistics.assistant_messages)),
        ("Active time", format::format_duration(statistics.active_ms)),
        ("Tokens", format::format_abbreviated(statistics.input_tokens + statistics.output_tokens)),
        ("Commits", format_integer(statistics.git_commits)),
        ("Pushes", format_integer(statistics.git_pushes)),
        ("Interruptions", format_integer(statistics.interruptions)),
        ("Sessions in parallel", format_integer(statistics.parallel.sessions as u64)),
    ];
    let page = ReportPage {
        report,
        totals,
        measured_charts: measured_charts.into_iter().flatten().collect(),
        assessed_charts: assessed_charts.flatten().collect(),
    };
    render_layout("Report", Section::None, &page)
}

fn build_chart(
    title: &'static str,
    counter: &Counter,
    caption: String,
    color: Color,
) -> Option<Chart> {
    let ranked = counter.ranked();
    let remainder: u64 = ranked.iter().skip(MAX_BARS).map(|(_, count)| count).sum();
    let build_bar = |label: &str, count: u64, color| Bar {
        label: label.to_owned(),
        size: count as f64,
        text: format_integer(count),
        color,
    };
    let bars = ranked.iter().take(MAX_BARS).map(|&(name, count)| build_bar(name, count, color));
    let bars = BarChart::new(
        bars.chain((remainder > 0).then(|| build_bar("The rest", remainder, Color::Remainder))),
    );
    (counter.total() > 0).then_some(Chart { title, caption, bars })
}

fn item_kind_label(kind: ItemKind) -> Option<&'static str> {
    match kind {
        ItemKind::Point => None,
        ItemKind::Instruction => Some("For your instructions file"),
        ItemKind::Feature => Some("Feature"),
        ItemKind::Habit => Some("Habit"),
    }
}
