//! The warnings about unreadable input that accompany a result.

use insights_core::model::scan_summary::Omissions;
use insights_sessions::{LoadWarning, WarningKind};

/// A result, with the warnings from computing it.
#[derive(Clone, Debug, PartialEq)]
pub struct WithWarnings<T> {
    /// The result.
    pub value: T,
    /// The files and lines that could not be read or written.
    pub warnings: Vec<LoadWarning>,
}

impl<T> WithWarnings<T> {
    /// Applies `transform` to `value`, and retains the warnings.
    pub fn map<U>(self, transform: impl FnOnce(T) -> U) -> WithWarnings<U> {
        WithWarnings { value: transform(self.value), warnings: self.warnings }
    }
}

/// Adds the lines and files that `warnings` report as unread to `omissions`.
pub(crate) fn count_omissions(omissions: &mut Omissions, warnings: &[LoadWarning]) {
    for warning in warnings {
        match warning.loss {
            WarningKind::Lines(count) => omissions.invalid_line_count += u64::from(count),
            WarningKind::File | WarningKind::Subagent => omissions.unread_files += 1,
            WarningKind::UnfinishedLine | WarningKind::WriteFailed | WarningKind::Repaired => {}
        }
    }
}
