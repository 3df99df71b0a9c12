//! The error type of all commands, and its classification.

use std::path::PathBuf;

use insights_core::model::step_error::StepError;
use insights_spawn::JobError;

/// The error of a failed command. [`Error::kind`] classifies it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The licence check failed.
    #[error(transparent)]
    License(#[from] insights_license::Error),
    /// A settings or data file could not be read or written.
    #[error(transparent)]
    Store(#[from] insights_store::Error),
    /// A ledger operation failed.
    #[error(transparent)]
    Ledger(#[from] insights_ledger::Error),
    /// The period is invalid.
    #[error(transparent)]
    Period(#[from] insights_core::base::time::TimeError),
    /// A breakdown's definition is invalid, such as with an unknown metric or dimension.
    #[error(transparent)]
    Definition(#[from] insights_core::analysis::breakdown::DefinitionError),
    /// A model job was refused or cancelled, or needs a choice.
    #[error(transparent)]
    Job(#[from] JobError),
    /// The input is not a valid payload.
    #[error(transparent)]
    Payload(#[from] insights_validate::InvalidPayload),
    /// A file or directory in the query cannot be opened.
    #[error("{}: {source}", path.display())]
    Source {
        /// The file or directory.
        path: PathBuf,
        /// The underlying I/O error.
        source: std::io::Error,
    },
    /// The index could not be modified.
    #[error("{}: {source}", path.display())]
    Index {
        /// The index file.
        path: PathBuf,
        /// The cause.
        source: insights_sessions::IndexError,
    },
    /// The index could not be opened.
    #[error("{0}")]
    UnreadableIndex(insights_sessions::LoadWarning),
    /// The given name or ID has several matches.
    #[error("{0}")]
    Ambiguous(String),
    /// The given name or ID has no match.
    #[error("{0}")]
    NotFound(String),
    /// The query's source is records, but the command needs conversation text.
    #[error(
        "records contain no conversation text; pass transcripts with --from instead of --stats"
    )]
    NoConversation,
    /// A change to an instruction file failed validation.
    #[error("the change {0}")]
    Draft(String),
    /// The configuration already has a finding's fix, or a stricter value.
    #[error("this is already fixed: {0}")]
    AlreadyFixed(String),
    /// A value that `fix` does not edit would override a finding's fix.
    #[error("the fix would have no effect, because {0}")]
    FixBlocked(String),
    /// An argument is outside its range.
    #[error("{0}")]
    InvalidArgument(String),
    /// The user has no directory for settings and data.
    #[error("there is no home directory; set HOME or INSIGHTS_HOME")]
    NoHome,
    /// This build has no issuer to check a key against.
    #[error("this build needs no licence key, and has no issuer to check one against")]
    NoIssuer,
    /// The system keychain failed.
    #[error("the system keychain failed: {0}")]
    Keychain(String),
}

/// The class of an [`Error`]. Exit codes, HTTP statuses and C result codes depend only on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument is malformed or outside its range.
    InvalidArgument,
    /// The text given as a payload is not one.
    InvalidPayload,
    /// The given name or ID has no match.
    NotFound,
    /// The caller must choose among several matches, or confirm a preview.
    ChoiceNeeded,
    /// The policy requires a valid licence key.
    Unlicensed,
    /// A step of a model job failed.
    Refused,
    /// A model job was cancelled.
    Cancelled,
    /// Any other operation failed, such as reading or writing a file.
    Failed,
}

impl Error {
    /// Returns the class of this error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Error::InvalidArgument(_)
            | Error::Period(_)
            | Error::Definition(_)
            | Error::Ledger(insights_ledger::Error::Invalid(_))
            | Error::Store(insights_store::Error::Setting(_)) => ErrorKind::InvalidArgument,
            Error::Payload(_) => ErrorKind::InvalidPayload,
            Error::NotFound(_) | Error::Ledger(insights_ledger::Error::NotFound(_)) => {
                ErrorKind::NotFound
            }
            Error::Ambiguous(_) | Error::Job(JobError::ChoiceNeeded(_)) => ErrorKind::ChoiceNeeded,
            Error::License(_) => ErrorKind::Unlicensed,
            Error::Job(JobError::Refused(_)) => ErrorKind::Refused,
            Error::Job(JobError::Cancelled) => ErrorKind::Cancelled,
            Error::Store(_)
            | Error::Ledger(_)
            | Error::Source { .. }
            | Error::Index { .. }
            | Error::UnreadableIndex(_)
            | Error::NoConversation
            | Error::Draft(_)
            | Error::AlreadyFixed(_)
            | Error::FixBlocked(_)
            | Error::NoHome
            | Error::NoIssuer
            | Error::Keychain(_) => ErrorKind::Failed,
        }
    }

    /// Returns the pipeline step that failed, with its reason and hint, if one did.
    pub fn refusal(&self) -> Option<&StepError> {
        match self {
            Error::Job(JobError::Refused(refusal) | JobError::ChoiceNeeded(refusal)) => {
                Some(refusal)
            }
            _ => None,
        }
    }
}

impl From<StepError> for Error {
    fn from(refusal: StepError) -> Error {
        Error::Job(refusal.into())
    }
}
