//! Defines the error type of the index.

use rusqlite::ErrorCode;

/// An error from opening, reading or writing the index.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// A later release wrote the index, with this format version.
    #[error("index format {0} needs a newer insights")]
    UnsupportedVersion(u32),
    /// SQLite could not read or write the file.
    #[error(transparent)]
    Database(Box<dyn std::error::Error + Send + Sync>),
    /// A page, table or checksum is corrupt.
    #[error("the index is corrupt")]
    Corrupt,
    /// Another process held the lock for longer than the busy timeout.
    #[error("the index is locked by another process")]
    Busy,
    /// A file operation failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<rusqlite::Error> for IndexError {
    /// The statements are fixed, so a missing column or a value of the wrong type is corruption too.
    fn from(error: rusqlite::Error) -> IndexError {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => IndexError::Busy,
            None | Some(DatabaseCorrupt | NotADatabase | Unknown | ConstraintViolation) => {
                IndexError::Corrupt
            }
            Some(_) => IndexError::Database(error.into()),
        }
    }
}
