//! The Findings page: every problem, ranked.

use askama::Template;
use insights_app::display::format;
use insights_app::{FreeContext, ProblemQuery, defaults};
use insights_core::base::text::pluralize;
use insights_ledger::{Category, ProblemList, SortOrder};
use serde::{Deserialize, Serialize};

use super::PERIODS;
use super::drawer::Drawer;
use crate::layout::Section;
use crate::query_string::parse_query_string;
use crate::response::{HttpResult, respond_with_page};

/// The sort options. This page calls findings "reports", whereas the API's `reports` counts work
/// items.
const SORT_OPTIONS: [(SortOrder, &str, &str); 3] = [
    (SortOrder::MinutesLost, "minutesLost", "Most time lost"),
    (SortOrder::Findings, "findings", "Most reports"),
    (SortOrder::LastSeen, "lastSeen", "Last seen"),
];

/// The page's URL query parameters.
#[derive(Clone, Deserialize, Serialize)]
struct PageParameters {
    sort: Option<SortOrder>,
    kind: Option<Category>,
    period: Option<String>,
    search: Option<String>,
    limit: Option<usize>,
    #[serde(skip_serializing)]
    problem: Option<String>,
    #[serde(default, skip_serializing)]
    skip: usize,
}

impl PageParameters {
    fn to_url(&self) -> String {
        let query_string = serde_urlencoded::to_string(self).unwrap_or_default();
        format!("/findings?{query_string}{}", if query_string.is_empty() { "" } else { "&" })
    }
}

#[derive(Template)]
#[template(path = "problems.html")]
struct ProblemsPage {
    query: ProblemQuery,
    list: ProblemList,
    is_ledger_empty: bool,
    page_url: String,
    load_more_url: String,
    drawer: Option<Drawer>,
}

pub fn render_page(context: &FreeContext, query_string: &str) -> HttpResult {
    let parameters: PageParameters = parse_query_string(query_string)?;
    let query = ProblemQuery {
        since: parameters.period.clone().or(Some(defaults::DASHBOARD_SINCE.to_string())),
        sort: parameters.sort.unwrap_or(defaults::DASHBOARD_PROBLEM_SORT),
        category: parameters.kind,
        search: parameters.search.clone(),
        limit: parameters.limit,
        ..ProblemQuery::default()
    };
    let resolved_query = context.resolve_problem_query(&query)?;
    let context = &context.require_license()?;
    let (list, page_url) = (context.list_problems(&resolved_query)?, parameters.to_url());
    let page = ProblemsPage {
        is_ledger_empty: list.problems.is_empty()
            && context.summarize_findings(&Default::default())?.findings == 0,
        drawer: Drawer::load(context, parameters.problem.as_deref(), &page_url, parameters.skip)?,
        load_more_url: PageParameters {
            limit: Some(list.problems.len() + defaults::PROBLEM_PAGE_SIZE),
            ..parameters
        }
        .to_url(),
        query,
        list,
        page_url,
    };
    respond_with_page("Findings", Section::Findings, &page)
}
