//! The page of a session's events around a finding.

use crate::pages::format_item_url;
use askama::Template;
use axum::http::StatusCode;
use insights_app::display::format;
use insights_app::{FindingContext, FreeContext, SessionEvent};
use insights_core::base::text::pluralize;

use crate::layout::Section;
use crate::response::{HttpError, HttpResult, respond_with_page};

#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage {
    context: FindingContext,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EventPosition {
    Start,
    End,
    Inside,
    Outside,
}

impl EventPosition {
    /// Returns the CSS class.
    fn name(self) -> &'static str {
        match self {
            EventPosition::Start => "start",
            EventPosition::End => "end",
            EventPosition::Inside => "inside",
            EventPosition::Outside => "outside",
        }
    }
}

impl SessionPage {
    /// Returns the position of `event` relative to the finding's time range.
    fn classify_event(&self, event: &SessionEvent) -> EventPosition {
        let finding = &self.context.stored_finding.finding;
        match finding.started.as_ref().zip(finding.ended.as_ref()) {
            Some((start, _)) if start.event == event.id => EventPosition::Start,
            Some((_, end)) if end.event == event.id => EventPosition::End,
            Some((start, end)) if (start.at..=end.at).contains(&event.at) => EventPosition::Inside,
            _ => EventPosition::Outside,
        }
    }
}

pub fn render_page(context: &FreeContext, finding_number: &str) -> HttpResult {
    let number = finding_number
        .parse()
        .map_err(|_| HttpError::new(StatusCode::NOT_FOUND, "there is no such finding"))?;
    respond_with_page(
        "Session",
        Section::Findings,
        &SessionPage { context: context.require_license()?.load_finding_context(number)? },
    )
}
