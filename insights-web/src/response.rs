//! Builds HTTP responses, and converts errors to them.

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use insights_app::{Error, ErrorKind};
use insights_core::base::text::to_json_line;
use schemars::JsonSchema;
use serde::Serialize;

use crate::layout::{Section, render_layout};

pub(crate) type HttpResult = Result<Response, HttpError>;

/// The error of a failed request.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Fault")]
pub(crate) struct HttpError {
    #[serde(skip)]
    status: StatusCode,
    /// The error message.
    error: String,
}

impl HttpError {
    pub fn new(status: StatusCode, error: impl ToString) -> HttpError {
        HttpError { status, error: error.to_string() }
    }

    pub fn to_json_response(&self) -> Response {
        build_response(self.status, "application/json", to_json_line(self))
    }

    pub fn to_html_response(&self) -> Response {
        #[derive(Template)]
        #[template(path = "error.html")]
        struct ErrorPage<'a> {
            title: &'a str,
            error: &'a str,
        }
        let title = self.status.canonical_reason().unwrap_or_default();
        build_response(
            self.status,
            HTML_CONTENT_TYPE,
            render_layout(title, Section::None, &ErrorPage { title, error: &self.error }),
        )
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> HttpError {
        let status = match error.kind() {
            ErrorKind::NotFound | ErrorKind::ChoiceNeeded => StatusCode::NOT_FOUND,
            ErrorKind::InvalidArgument => StatusCode::BAD_REQUEST,
            ErrorKind::Unlicensed => StatusCode::FORBIDDEN,
            ErrorKind::InvalidPayload
            | ErrorKind::Refused
            | ErrorKind::Cancelled
            | ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        HttpError::new(status, error)
    }
}

const HTML_CONTENT_TYPE: &str = "text/html; charset=utf-8";

pub(crate) fn build_response(
    status: StatusCode,
    content_type: &'static str,
    body: String,
) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'",
        ),
    ];
    (status, headers, body).into_response()
}

pub(crate) fn respond_with_json(value: &impl Serialize) -> HttpResult {
    Ok(build_response(StatusCode::OK, "application/json", to_json_line(value)))
}

pub(crate) fn respond_with_page(
    title: &str,
    section: Section,
    content: &impl Template,
) -> HttpResult {
    Ok(build_response(StatusCode::OK, HTML_CONTENT_TYPE, render_layout(title, section, content)))
}
