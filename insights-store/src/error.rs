//! The error type of this crate.

use std::path::{Path, PathBuf};

/// An error from reading or writing a file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An I/O operation failed.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The underlying error.
        source: std::io::Error,
    },
    /// The file's content is invalid.
    #[error("{}:{line}: {reason}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The 1-based line number.
        line: usize,
        /// The reason that the line is invalid.
        reason: String,
    },
    /// The file, or a line of it, has a newer format version than this release supports.
    #[error("{}: format {version} needs a newer insights", path.display())]
    UnsupportedVersion {
        /// The file.
        path: PathBuf,
        /// The format version.
        version: u64,
    },
    /// An edit to a user's file could not be applied. The file is unchanged.
    #[error("{} was not changed: {reason}", path.display())]
    Edit {
        /// The file.
        path: PathBuf,
        /// The reason for the failure.
        reason: String,
    },
    /// A setting's key is unknown, or its value is invalid.
    #[error("{0}")]
    Setting(String),
}

/// Returns a function that converts an I/O error into [`Error::Io`] with `path`.
pub(crate) fn io_error_at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Io { path: path.to_owned(), source }
}
