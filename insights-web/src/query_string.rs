//! Parses a URL's query string.

use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use crate::response::HttpError;

/// Parses a URL `query` string. Ignores empty values, because a form also submits its empty fields.
pub(crate) fn parse_query_string<T: DeserializeOwned>(query: &str) -> Result<T, HttpError> {
    let non_empty_pairs: Vec<_> = query.split('&').filter(|pair| !pair.ends_with('=')).collect();
    serde_urlencoded::from_str(&non_empty_pairs.join("&"))
        .map_err(|error| HttpError::new(StatusCode::BAD_REQUEST, error))
}
