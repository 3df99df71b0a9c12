//! Describes one page of a list.

use schemars::JsonSchema;
use serde::Serialize;

/// The position of a page in its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pagination {
    /// The number of elements in the full list.
    pub total: usize,
    /// Whether more elements follow this page.
    pub truncated: bool,
    /// The `offset` of the next page.
    pub next_offset: Option<usize>,
}

impl Pagination {
    pub(crate) fn new(total: usize, offset: usize, limit: usize) -> Pagination {
        let next_offset = Some(offset.saturating_add(limit)).filter(|&next| next < total);
        Pagination { total, truncated: next_offset.is_some(), next_offset }
    }
}
