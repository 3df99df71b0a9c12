//! The side panel that displays one problem and its reports, over the page that opened it.

use crate::pages::format_item_url;
use askama::Template;
use askama::filters::HtmlSafe;
use insights_app::display::format;
use insights_app::{Context, FindingQuery};
use insights_core::base::text::pluralize;
use insights_ledger::ProblemDetail;

use crate::response::HttpError;

#[derive(Template)]
#[template(path = "drawer.html")]
pub struct Drawer {
    detail: ProblemDetail,
    /// The URL of the page that opened the drawer, ending in `?` or `&`.
    page_url: String,
    /// The offset of the first displayed report.
    offset: usize,
}

impl HtmlSafe for Drawer {}

impl Drawer {
    pub fn load(
        context: &Context,
        problem_id: Option<&str>,
        page_url: &str,
        offset: usize,
    ) -> Result<Option<Drawer>, HttpError> {
        let detail = problem_id
            .map(|id| context.load_problem(id, &FindingQuery { offset, ..FindingQuery::default() }))
            .transpose()?;
        Ok(detail.map(|detail| Drawer { detail, page_url: page_url.to_owned(), offset }))
    }
}
