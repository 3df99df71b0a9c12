//! The error type of this crate.

use std::path::{Path, PathBuf};

/// An error from a ledger operation. The ledger is unchanged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened, read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The path of the ledger.
        path: PathBuf,
        /// The error message from the operating system or SQLite.
        cause: String,
    },
    /// A field has an invalid value.
    #[error("{0}")]
    Invalid(String),
    /// No problem, finding or API key has the requested id.
    #[error("{0}")]
    NotFound(String),
}

pub(crate) fn file_error(path: &Path, cause: impl ToString) -> Error {
    Error::File { path: path.to_owned(), cause: cause.to_string() }
}
