//! Defines the errors in a line of JSON.

/// The maximum nesting depth of arrays and objects.
pub(super) const MAX_DEPTH: u32 = 256;

/// An error in a line's JSON syntax or content.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("the JSON stops early")]
    Truncated,
    #[error("not valid JSON at column {0}")]
    Syntax(usize),
    #[error("the value at column {0} is not a valid count")]
    NotACount(usize),
    #[error("JSON is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("{0}")]
    Content(&'static str),
}
