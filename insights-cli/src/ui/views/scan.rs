//! Renders a scan for the terminal: total cost, cost by waste kind, and findings in order of
//! priority.

use anstyle::{AnsiColor, Style};
use insights_app::display::{format, messages};
use insights_core::base::text::format_usd;
use insights_core::model::finding::{Finding, FindingSet};
use insights_core::model::scan_summary::{CheckState, KindSpend, ScanSummary};
use insights_core::model::waste_kind::WasteKind;
use insights_store::Fix;

use super::findings::{render_finding_summary, render_validation_errors};
use crate::ui::output::Column::{Left, Right};
use crate::ui::output::{BOLD, DIM, SUCCESS, StyledText, TerminalOutput, styled};

/// The maximum number of findings listed on a terminal without `--all`.
const MAX_TERMINAL_FINDINGS: usize = 3;
const BAR_WIDTH: usize = 72;
/// The glyph and colour of each bar segment. The glyphs distinguish segments on a terminal without
/// colour.
const SEGMENT_STYLES: [(char, AnsiColor); 5] = [
    ('█', AnsiColor::Red),
    ('▓', AnsiColor::Yellow),
    ('▒', AnsiColor::Magenta),
    ('▚', AnsiColor::Blue),
    ('▄', AnsiColor::Cyan),
];

pub fn render_scan(
    set: &FindingSet,
    summary: &ScanSummary,
    show_all: bool,
    fixes: &[Fix],
) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    output.push_paragraph(0, [styled(BOLD, messages::format_headline(set, summary))]);
    if summary.spend.cost_usd.is_some() {
        output.push_paragraph(
            0,
            [styled(DIM, messages::format_price_note(&summary.spend.price_date))],
        );
    }
    output.push_newline();
    render_spend_bar(&mut output, &summary.breakdown);

    let all_findings = &set.verdict.findings;
    let find_active_fix = |finding: &Finding| {
        fixes.iter().find(|fix| fix.id == finding.id && fix.undone_at.is_none())
    };
    let limit =
        if show_all || !output.is_terminal() { all_findings.len() } else { MAX_TERMINAL_FINDINGS };
    for (number, finding) in (1..).zip(all_findings.iter().take(limit)) {
        output.push_newline();
        render_finding_summary(&mut output, number, finding, show_all);
        if let Some(fix) = find_active_fix(finding) {
            let fix_note = format!(
                "Fixed on {}; `insights compare --fix {}` measures the effect.",
                format::format_date(fix.applied_at),
                fix.id
            );
            output.push_paragraph(3, [styled(SUCCESS, fix_note)]);
        } else if let Some(reason) = get_existing_fix(finding) {
            output.push_paragraph(3, [styled(SUCCESS, format!("Already fixed: {reason}."))]);
        }
    }
    output.push_newline();
    if all_findings.is_empty()
        && summary.checks.iter().any(|check| check.state == CheckState::Clean)
    {
        output.push_paragraph(0, [styled(SUCCESS, "No significant waste was found.")]);
    }
    messages::format_notes(set, summary)
        .into_iter()
        .for_each(|note| output.push_paragraph(0, [styled(DIM, note)]));
    if set.verdict.rejected > 0 || set.verdict.refusal.is_some() {
        render_validation_errors(&mut output, &set.verdict);
    }
    let is_unfixed =
        |finding| find_active_fix(finding).is_none() && get_existing_fix(finding).is_none();
    if let Some((next_number, _)) = (1..).zip(all_findings).find(|(_, finding)| is_unfixed(finding))
    {
        let hidden_count = all_findings.len().saturating_sub(limit);
        let show_all_hint = if hidden_count > 0 {
            format!(" · insights scan --all ({hidden_count} more)")
        } else {
            String::new()
        };
        output.push_paragraph(
            0,
            [
                styled(DIM, "Next: "),
                format!(
                    "insights explain {next_number} · insights fix {next_number}{show_all_hint}"
                )
                .into(),
            ],
        );
    }
    output
}

fn get_existing_fix(finding: &Finding) -> Option<&str> {
    finding.scan_metrics.as_ref()?.already_fixed.as_deref()
}

/// Renders `shares` as a stacked bar with a legend, by cost if any share has a cost, and by tokens
/// otherwise.
fn render_spend_bar(output: &mut TerminalOutput, shares: &[KindSpend]) {
    let by_cost = shares.iter().any(|share| share.amount.cost_usd > Some(0.0));
    let share_size = |share: &KindSpend| {
        if by_cost {
            share.amount.cost_usd.unwrap_or(0.0)
        } else {
            share.amount.tokens.unwrap_or(0) as f64
        }
    };
    let total: f64 = shares.iter().map(share_size).sum();
    if total <= 0.0 {
        return;
    }
    let significant_shares = shares
        .iter()
        .filter(|share| share.kind != WasteKind::Other && share_size(share) >= total / 200.0);
    let mut segments: Vec<(char, Style, &str, f64)> = significant_shares
        .zip(SEGMENT_STYLES)
        .map(|(share, (glyph, color))| {
            (glyph, color.on_default(), share.kind.title(), share_size(share))
        })
        .collect();
    segments.push((
        '░',
        DIM,
        WasteKind::Other.title(),
        total - segments.iter().map(|segment| segment.3).sum::<f64>(),
    ));

    let width = output.width().min(BAR_WIDTH) as f64;
    let mut cumulative_size = 0.0;
    let bar = segments.iter().map(|&(glyph, style, _, size)| {
        let to_column = |amount: f64| (amount / total * width).round() as usize;
        let start = to_column(cumulative_size);
        cumulative_size += size;
        styled(style, glyph.to_string().repeat(to_column(cumulative_size).saturating_sub(start)))
    });
    output.push_paragraph(0, bar.collect::<Vec<_>>());
    let legend_cells = |&(glyph, style, title, size): &(char, Style, &str, f64)| {
        let amount =
            if by_cost { format_usd(size) } else { format::format_abbreviated(size as u64) };
        [
            styled(style, glyph),
            title.into(),
            amount.into(),
            styled(DIM, format!("{:.0}%  ", 100.0 * size / total)),
        ]
    };
    let entries_per_row = if output.width() >= BAR_WIDTH { 2 } else { 1 };
    let rows = segments
        .chunks(entries_per_row)
        .map(|pair| pair.iter().flat_map(legend_cells).collect::<Vec<StyledText>>());
    output.push_table(0, &[Left, Left, Right, Right].repeat(entries_per_row), rows);
}
