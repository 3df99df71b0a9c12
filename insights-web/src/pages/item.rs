//! The page of one work item's findings, with a row for each problem.

use crate::pages::format_item_url;
use askama::Template;
use insights_app::display::format;
use insights_app::{FindingQuery, FreeContext};
use insights_core::base::text::pluralize;
use insights_ledger::{Category, StoredFinding};
use serde::Deserialize;

use super::drawer::Drawer;
use crate::auth::AccessScope;
use crate::layout::Section;
use crate::query_string::parse_query_string;
use crate::response::{HttpResult, respond_with_page};

#[derive(Deserialize)]
struct PageParameters {
    problem: Option<String>,
    #[serde(default)]
    skip: usize,
}

#[derive(Template)]
#[template(path = "item.html")]
struct ItemPage<'a> {
    item: &'a str,
    rows: Vec<ProblemRow>,
    /// The number of older findings that are not displayed.
    omitted_count: usize,
    /// Whether to link to other pages, which a key restricted to one item cannot open.
    has_full_access: bool,
    drawer: Option<Drawer>,
}

struct ProblemRow {
    /// The reports in descending order of time lost. The first supplies the row's summary.
    reports: Vec<StoredFinding>,
    minutes_lost: Option<f64>,
    problem_id: String,
    item_count: u32,
}

pub fn render_page(
    context: &FreeContext,
    item: &str,
    query_string: &str,
    access_scope: &AccessScope,
) -> HttpResult {
    let (parameters, has_full_access) =
        (parse_query_string::<PageParameters>(query_string)?, *access_scope == AccessScope::All);
    let context = &context.require_license()?;
    let mut item_findings = context.list_item_findings(item, &FindingQuery::default())?;
    let omitted_count = item_findings.pagination.total - item_findings.findings.len();
    item_findings.findings.sort_by_key(|report| std::cmp::Reverse(report.finding.duration_ms()));
    let mut rows = Vec::<ProblemRow>::new();
    for report in item_findings.findings {
        let problem_id = report.problems.first().map(|link| link.id.clone()).unwrap_or_default();
        let row = match rows.iter().position(|row| row.problem_id == problem_id) {
            Some(index) => &mut rows[index],
            None => rows.push_mut(ProblemRow {
                reports: Vec::new(),
                minutes_lost: None,
                problem_id,
                item_count: 0,
            }),
        };
        row.minutes_lost =
            row.minutes_lost.into_iter().chain(report.minutes_lost).reduce(|a, b| a + b);
        row.reports.push(report);
    }
    let item_counts = context
        .count_reporting_items(&rows.iter().map(|row| &*row.problem_id).collect::<Vec<_>>())?;
    rows.iter_mut().zip(item_counts).for_each(|(row, item_count)| row.item_count = item_count);
    rows.sort_by(|a, b| b.minutes_lost.unwrap_or(-1.0).total_cmp(&a.minutes_lost.unwrap_or(-1.0)));
    let problem_id = parameters.problem.as_deref().filter(|_| has_full_access);
    let drawer =
        Drawer::load(context, problem_id, &(format_item_url(item) + "?"), parameters.skip)?;
    let section = if has_full_access { Section::Findings } else { Section::None };
    respond_with_page(
        item,
        section,
        &ItemPage { item, rows, omitted_count, has_full_access, drawer },
    )
}
