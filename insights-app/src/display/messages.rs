//! Formats the text about findings, reports and breakdowns that the terminal, Markdown and HTML
//! share.

use insights_coach::report::{Coaching, ReportStatistics};
use insights_core::analysis::breakdown::{
    Block, Breakdown, Cell, CellStatistic, Dimension, UNKNOWN,
};
use insights_core::base::text::{escape_line, format_integer, format_usd, pluralize};
use insights_core::engine::Engine;
use insights_core::model::finding::{
    Evidence, Finding, FindingSet, FindingStatus, ModelUsage, RunState, Statistic, ValidationResult,
};
use insights_core::model::scan_summary::{Amount, CheckState, Omissions, ScanMetrics, ScanSummary};

use super::format;

/// Formats the number of findings, or the reason that there are none.
pub fn format_title(validation: &ValidationResult) -> String {
    match validation.state {
        RunState::Ok => pluralize(validation.findings.len(), "finding"),
        RunState::Empty if validation.rejected > 0 => "No finding passed the checks".to_owned(),
        RunState::Empty => "No findings".to_owned(),
        RunState::Refused => "Refused".to_owned(),
    }
}

/// Formats the session count, period start and analyst, to append to the title.
pub fn format_subtitle(set: &FindingSet) -> String {
    let window = set.window.map(|window| {
        format!(
            " · {}{}",
            pluralize(window.sessions, "session"),
            format::format_since(window.since_ms)
        )
    });
    let agent =
        set.agent.as_ref().map(|agent| format!(" · {} {}", agent.kind.title(), agent.version));
    window.into_iter().chain(agent).collect()
}

/// Formats a finding's kind, confidence and status.
pub fn format_tags(finding: &Finding) -> String {
    format!(
        "{} · {} confidence{}",
        finding.kind.name(),
        finding.confidence.name(),
        format_finding_status(finding)
    )
}

/// Returns the tag that marks a finding as new or persisting, to append to its other tags.
pub fn format_finding_status(finding: &Finding) -> &'static str {
    match finding.since_last_run {
        Some(FindingStatus::New) => " · new",
        Some(FindingStatus::Still) => " · recurring",
        None => "",
    }
}

/// Formats the value of a cited statistic in its unit.
pub fn format_evidence_value(evidence: &Evidence) -> String {
    let number = match &evidence.value {
        Statistic::Text(text) => return text.clone(),
        Statistic::Number(number) => number,
    };
    let (key, amount) = (&evidence.stats_key, number.as_f64().unwrap_or_default());
    let is_duration =
        key.rsplit('.').next().is_some_and(|field| field == "ms" || field.contains("Ms"));
    match number.as_u64() {
        _ if key.ends_with("Usd") => format_usd(amount),
        Some(timestamp) if key.ends_with("At") => format::format_date_time(timestamp as i64),
        Some(duration_ms @ 1000..) if is_duration => format::format_duration(duration_ms as i64),
        Some(duration_ms) if is_duration => format!("{duration_ms} ms"),
        Some(count) => format_integer(count),
        None => format!("{amount:.2}"),
    }
}

/// Formats a run's footer lines: resolved kinds, model usage, and the run's ID and time.
pub fn format_footer(set: &FindingSet) -> Vec<String> {
    let resolved: Vec<_> = set.resolved_kinds.iter().map(|kind| kind.name()).collect();
    let resolved =
        (!resolved.is_empty()).then(|| format!("No longer reported: {}", resolved.join(", ")));
    let usage = set.usage.map(format_model_usage);
    let run = format!("Run {} · {}", set.run_id, format::format_date_time(set.created_at));
    resolved.into_iter().chain(usage).chain([run]).collect()
}

/// Formats the tokens and cost of the model requests.
pub fn format_model_usage(usage: ModelUsage) -> String {
    let cost = usage.cost_usd.map(|cost| format!(", {} by the CLI's estimate", format_usd(cost)));
    let (prompt, output) = (format_integer(usage.prompt), format_integer(usage.output));
    format!("Used {prompt} prompt and {output} output tokens{}", cost.unwrap_or_default())
}

/// Formats a scan's cost, tokens and session count.
pub fn format_headline(set: &FindingSet, summary: &ScanSummary) -> String {
    let window = set.window.unwrap_or_default();
    let cost = summary.spend.cost_usd.map(|usd| format_usd(usd) + " · ").unwrap_or_default();
    let (tokens, sessions) =
        (format::format_abbreviated(summary.spend.tokens), pluralize(window.sessions, "session"));
    format!("{cost}{tokens} tokens · {sessions}{}", format::format_since(window.since_ms))
}

/// Formats the note that costs are API list prices as of `date`.
pub fn format_price_note(date: &str) -> String {
    format!("Dollars are API list prices of {date}, not what a subscription bills.")
}

/// Formats a finding's cost, session count and project.
pub fn format_impact(metrics: &ScanMetrics) -> String {
    let ScanMetrics { key, sessions, of_sessions: total_sessions, .. } = metrics;
    let project =
        key.project.as_deref().map(|project| format!(" in {}", format::project_name(project)));
    let noun = format!("{} session", key.engine.display_name());
    format!(
        "Cost {} in {sessions} of {}{}",
        format_amount(metrics.waste),
        pluralize(*total_sessions, &noun),
        project.unwrap_or_default()
    )
}

/// Formats the cost if known, otherwise the tokens. Includes the duration if it is at least a
/// minute or the only value.
pub fn format_amount(value: Amount) -> String {
    let tokens =
        || value.tokens.map(|tokens| format!("{} tokens", format::format_abbreviated(tokens)));
    let cost = value.cost_usd.map(format_usd).or_else(tokens);
    let time = value.ms.filter(|&ms| ms >= 60_000 || cost.is_none()).map(format::format_duration);
    cost.into_iter().chain(time).reduce(|a, b| format!("{a} and {b}")).unwrap_or_default()
}

/// Formats notes on resolved kinds, clean checks, unassessed checks and omissions.
pub fn format_notes(set: &FindingSet, summary: &ScanSummary) -> Vec<String> {
    let checks_with_state = |state| summary.checks.iter().filter(move |check| check.state == state);
    let format_list = |label: &str, items: Vec<&str>| {
        (!items.is_empty()).then(|| format!("{label}: {}.", items.join(", ")))
    };
    let clean = format_list(
        "No finding",
        checks_with_state(CheckState::Clean).map(|check| check.kind.name()).collect(),
    );
    let reason = checks_with_state(CheckState::NotAssessed)
        .find_map(|check| check.reason.as_deref())
        .unwrap_or_default();
    let unassessed =
        checks_with_state(CheckState::NotAssessed).map(|check| check.kind.name()).collect();
    let resolved = format_list(
        "No longer reported",
        set.resolved_kinds.iter().map(|kind| kind.name()).collect(),
    );
    let notes = [resolved, clean, format_list(&format!("Not assessed, as {reason}"), unassessed)];
    notes.into_iter().flatten().chain(format_omissions(&summary.omissions)).collect()
}

/// Formats a note for each kind of data that the totals omit.
pub fn format_omissions(omissions: &Omissions) -> Vec<String> {
    let models = omissions
        .unpriced
        .iter()
        .map(|row| format!("{} ({} tokens)", row.model, format_integer(row.tokens)));
    let unpriced = models
        .reduce(|a, b| format!("{a}, {b}"))
        .map(|list| format!("Excluded from costs because they have no price: {list}."));
    let unreadable = [
        (omissions.invalid_line_count, "invalid line"),
        (omissions.unread_files, "missing or unreadable file"),
    ];
    let unreadable = unreadable
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| pluralize(*count, noun));
    let unreadable = unreadable
        .reduce(|a, b| format!("{a} and {b}"))
        .map(|list| format!("The totals omit {list}."));
    let lower_bounds = Some(omissions.lower_bound_requests).filter(|&count| count > 0);
    let lower_bounds = lower_bounds.map(|count| {
        format!(
            "The output token count is a lower bound: {} recorded only part of it.",
            pluralize(count, "request")
        )
    });
    [unpriced, unreadable, lower_bounds].into_iter().flatten().collect()
}

/// Formats a report's session, message and commit counts, and its date range.
pub fn format_report_headline(statistics: &ReportStatistics) -> String {
    let counts = [
        pluralize(statistics.sessions, "session"),
        pluralize(statistics.user_messages, "message"),
        pluralize(statistics.git_commits, "commit"),
    ];
    let dates = statistics.first_at.zip(statistics.last_at).map(|(first, last)| {
        format!("{} to {}", format::format_date(first), format::format_date(last))
    });
    counts.into_iter().chain(dates).collect::<Vec<_>>().join(" · ")
}

/// Formats how many of a report's sessions a model has read.
pub fn format_report_coverage(statistics: &ReportStatistics, coaching: &Coaching) -> String {
    let pending_note = match coaching.pending_count {
        0 => String::new(),
        pending_count => format!(" Run it again for the next 50 of the other {pending_count}."),
    };
    format!(
        "A model has read {} of the {} with at least two messages and a duration of one minute.{pending_note}",
        coaching.facets.sessions,
        pluralize(statistics.substantive_sessions, "session")
    )
}

/// Formats the sessions and sections that are missing from a report, grouped by cause.
pub fn format_report_gaps(coaching: &Coaching) -> Vec<String> {
    let mut by_cause = std::collections::BTreeMap::<&str, (usize, Vec<&str>)>::new();
    coaching.failed.iter().for_each(|failure| by_cause.entry(&failure.reason).or_default().0 += 1);
    for section in coaching.sections.iter().chain([&coaching.overview]) {
        section
            .missing
            .iter()
            .for_each(|cause| by_cause.entry(cause).or_default().1.push(&section.title));
    }
    let format_gap = |(cause, (session_count, titles)): (&str, (usize, Vec<&str>))| {
        let sections = match titles[..] {
            [] => None,
            [title] => Some(format!("“{title}”")),
            _ => Some(pluralize(titles.len(), "section")),
        };
        let missing_parts = (session_count > 0)
            .then(|| pluralize(session_count, "session"))
            .into_iter()
            .chain(sections);
        format!("Missing: {}, as {cause}", missing_parts.collect::<Vec<_>>().join(" and "))
    };
    by_cause.into_iter().map(format_gap).collect()
}

/// Returns the display form of a dimension's `value`.
pub fn format_dimension_value(dimension: Dimension, value: &str) -> &str {
    match dimension {
        Dimension::Engine => value.parse().map_or(value, |engine: Engine| engine.display_name()),
        Dimension::Project => format::project_name(value),
        _ => value,
    }
}

/// Formats a cell's dimension values, such as `shop · claude-opus-5`.
pub fn format_cell_label(cell: &Cell) -> String {
    let format_dimension = |(&dimension, value): (&Dimension, &String)| match &**value {
        UNKNOWN => format!("{} unknown", dimension.name()),
        _ => format_dimension_value(dimension, value).to_owned(),
    };
    cell.dims
        .iter()
        .map(format_dimension)
        .reduce(|a, b| format!("{a} · {b}"))
        .unwrap_or("all sessions".to_owned())
}

/// Formats the baseline that a breakdown's cells are compared with.
pub fn format_baseline(breakdown: &Breakdown) -> String {
    let sessions = pluralize(breakdown.sessions, "session");
    let Some(value) = breakdown.baseline.map(|value| breakdown.unit.format_value(value)) else {
        return format!("unknown in all {sessions}");
    };
    let population = match breakdown.unknown {
        0 => format!("all {sessions}"),
        unknown_count => {
            format!("the {} of {sessions} that record it", breakdown.sessions - unknown_count)
        }
    };
    if breakdown.statistic == CellStatistic::Share {
        format!("{value} of {population}")
    } else {
        format!("a median of {value} over {population}")
    }
}

/// Formats `cell` as the card that is displayed when a session starts.
pub fn format_card(name: &str, breakdown: &Breakdown, cell: &Cell) -> String {
    let mut lines = vec![format!("{name} ({})", format_cell_label(cell))];
    // The leading metric blocks are skipped, because the text block repeats their values.
    for block in cell.blocks.iter().skip_while(|block| matches!(block, Block::Metric { .. })) {
        match block {
            Block::Text { text, .. } => lines[0].extend([": ", text]),
            Block::Badge { text, .. } => {
                lines.push(format!("{text}, which is {}", format_baseline(breakdown)))
            }
            _ => lines.push(block.to_line()),
        }
    }
    lines.iter().map(|line| escape_line(line)).collect::<Vec<_>>().join("\n  ")
}
