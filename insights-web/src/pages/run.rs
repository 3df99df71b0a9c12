//! The page of a run's or scan's findings, in which each number links to its statistic.

use askama::Template;
use insights_app::FreeContext;
use insights_app::display::{format, messages};
use insights_core::base::text::{format_usd, pluralize};
use insights_core::model::finding::{Evidence, Finding, FindingSet, Statistic};
use insights_core::model::scan_summary::KindSpend;
use insights_core::protocol::field_labels;

use super::chart::{Bar, BarChart, select_color};
use crate::layout::{Section, render_layout};
use crate::response::{HttpResult, respond_with_page};

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    set: &'a FindingSet,
    title: String,
    breakdown: Option<BarChart>,
    cards: Vec<FindingCard<'a>>,
    notes: Vec<String>,
}

struct FindingCard<'a> {
    finding: &'a Finding,
    /// The cited evidence, followed by the statistics for the finding's other numbers.
    statistics: Vec<Evidence>,
}

pub fn render_page(context: &FreeContext, id: &str) -> HttpResult {
    let set = context.require_license()?.load_run(Some(id))?.set;
    let page = RunPage::new(&set);
    respond_with_page(&page.title, Section::Overview, &page)
}

/// Renders a run or a scan as a self-contained HTML page.
pub fn render_finding_set_file(set: &FindingSet) -> String {
    let page = RunPage::new(set);
    render_layout(&page.title, Section::None, &page)
}

impl<'a> RunPage<'a> {
    fn new(set: &'a FindingSet) -> RunPage<'a> {
        let is_priced = set.scan.as_ref().is_some_and(|scan| scan.spend.cost_usd.is_some());
        let build_bar = |KindSpend { kind, amount }: &KindSpend| Bar {
            label: kind.title().to_owned(),
            size: if is_priced {
                amount.cost_usd.unwrap_or(0.0)
            } else {
                amount.tokens.unwrap_or(0) as f64
            },
            text: messages::format_amount(*amount),
            color: select_color(*kind),
        };
        let scan = set.scan.as_ref();
        let notes = scan.map(|scan| {
            [
                messages::format_notes(set, scan),
                vec![messages::format_price_note(&scan.spend.price_date)],
            ]
            .concat()
        });
        RunPage {
            set,
            title: messages::format_title(&set.verdict),
            breakdown: scan
                .filter(|scan| scan.spend.tokens > 0)
                .map(|scan| BarChart::new(scan.breakdown.iter().map(build_bar))),
            cards: set.verdict.findings.iter().map(FindingCard::new).collect(),
            notes: notes.unwrap_or_else(|| messages::format_footer(set)),
        }
    }
}

impl<'a> FindingCard<'a> {
    fn new(finding: &'a Finding) -> FindingCard<'a> {
        let mut statistics = finding.evidence.clone();
        for number in &finding.numbers {
            let (row_path, field) = number.stats_key.rsplit_once('.').unwrap_or_default();
            let sibling = finding.evidence.iter().find(|evidence| {
                evidence.stats_key.rsplit_once('.').is_some_and(|(path, _)| path == row_path)
            });
            if let Some(sibling) = sibling.filter(|_| {
                statistics.iter().all(|existing| existing.stats_key != number.stats_key)
            }) {
                statistics.push(Evidence {
                    label: field_labels::label_for_path(row_path, field).to_owned(),
                    stats_key: number.stats_key.clone(),
                    value: Statistic::Number(number.value.clone()),
                    ..sibling.clone()
                });
            }
        }
        FindingCard { finding, statistics }
    }

    fn find_statistic_index(&self, stats_key: &str) -> Option<usize> {
        self.statistics.iter().position(|row| row.stats_key == stats_key)
    }

    /// Returns the index of a scan's aggregate `field`, such as `costUsd`, or 0 if there is none.
    fn find_aggregate_index(&self, field: &str) -> usize {
        let is_match = |row: &Evidence| {
            row.stats_key.starts_with("aggregates") && row.stats_key.ends_with(field)
        };
        self.statistics.iter().position(is_match).unwrap_or(0)
    }

    /// Splits `text` into segments. A segment that is a number has the index of its statistic.
    fn split_at_numbers(&self, text: &'a str) -> Vec<(&'a str, Option<usize>)> {
        let (mut segments, mut remaining) = (Vec::new(), text);
        let is_standalone_number = |remaining: &str, offset: usize, number: &str| {
            let after = &remaining[offset + number.len()..];
            let after = after.strip_prefix(['.', ',']).unwrap_or(after);
            !remaining[..offset].ends_with(|c: char| c.is_alphanumeric() || "._/".contains(c))
                && !after.starts_with(char::is_numeric)
        };
        loop {
            let matches = self.finding.numbers.iter().filter_map(|number| {
                let (offset, _) = remaining
                    .match_indices(&number.text)
                    .find(|(offset, _)| is_standalone_number(remaining, *offset, &number.text))?;
                Some((offset, number))
            });
            let Some((offset, number)) = matches.min_by_key(|(offset, _)| *offset) else { break };
            let (start, end) =
                (remaining[..offset].trim_end_matches('$').len(), offset + number.text.len());
            segments.extend([
                (&remaining[..start], None),
                (&remaining[start..end], self.find_statistic_index(&number.stats_key)),
            ]);
            remaining = &remaining[end..];
        }
        segments.push((remaining, None));
        segments
    }
}
