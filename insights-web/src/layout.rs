//! The HTML around every page: the head, style sheet and sidebar.

use askama::Template;
use insights_core::base::text::escape_control;

/// The entry of the sidebar that a page belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Overview,
    Findings,
    Pins,
    /// A page with no sidebar, such as a single file.
    None,
}

const SIDEBAR: [(Section, &str, &str); 3] = [
    (Section::Overview, "/", "Overview"),
    (Section::Findings, "/findings", "Findings"),
    (Section::Pins, "/pins", "Pins"),
];

pub fn render_layout(title: &str, section: Section, content: &impl Template) -> String {
    #[derive(Template)]
    #[template(path = "layout.html")]
    struct Layout<'a> {
        title: &'a str,
        section: Section,
        content: String,
    }
    let html = content.render().and_then(|content| Layout { title, section, content }.render());
    // HTML escaping does not remove control characters that reorder or hide text.
    escape_control(&html.expect("writing to a string cannot fail").replace("\r\n", "\n"))
        .into_owned()
}
