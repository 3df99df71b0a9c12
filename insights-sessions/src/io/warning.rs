//! Defines the warnings about input that could not be read.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A warning about input that the totals omit, or about a failed write or a repair of the index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub struct LoadWarning {
    /// The file or directory.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub path: PathBuf,
    /// The first affected line, unless the whole file is affected.
    pub line: Option<u32>,
    /// The kind of warning, which gives the extent of the omitted data.
    pub loss: WarningKind,
    /// The cause.
    pub reason: String,
}

/// The kind of warning, by how much of a file was omitted.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Loss")]
pub enum WarningKind {
    /// The whole file was omitted.
    File,
    /// This many malformed lines were omitted.
    Lines(u32),
    /// The subagent that this line started was omitted.
    Subagent,
    /// The last line was omitted because it is incomplete. It may still be being written.
    UnfinishedLine,
    /// No data was omitted, but the result could not be stored.
    #[serde(rename = "notKept")]
    WriteFailed,
    /// The index was corrupt and has been repaired. Other warnings report any lost data.
    Repaired,
}

impl LoadWarning {
    /// Returns a warning that writing to `path` failed because of `reason`.
    pub fn from_write_error(path: &Path, reason: impl ToString) -> LoadWarning {
        LoadWarning { loss: WarningKind::WriteFailed, ..LoadWarning::from_file_error(path, reason) }
    }

    pub(crate) fn from_file_error(path: &Path, reason: impl ToString) -> LoadWarning {
        LoadWarning {
            path: path.to_owned(),
            line: None,
            loss: WarningKind::File,
            reason: reason.to_string(),
        }
    }
}

impl fmt::Display for LoadWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        match self.loss {
            WarningKind::File => write!(f, ": not read: {}", self.reason),
            WarningKind::WriteFailed => write!(f, ": not updated: {}", self.reason),
            WarningKind::Repaired => write!(f, ": {}", self.reason),
            WarningKind::Subagent => write!(f, ": subagent omitted: {}", self.reason),
            WarningKind::Lines(1) | WarningKind::UnfinishedLine => {
                write!(f, ": line omitted: {}", self.reason)
            }
            WarningKind::Lines(2) => write!(f, ": this and 1 later line omitted: {}", self.reason),
            WarningKind::Lines(count) => {
                write!(f, ": this and {} later lines omitted: {}", count - 1, self.reason)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn omitted_line_count_is_pluralized() {
        let format_warning = |count| {
            let warning = LoadWarning::from_file_error(Path::new("a"), "invalid");
            LoadWarning { loss: WarningKind::Lines(count), line: Some(7), ..warning }.to_string()
        };
        assert_eq!(format_warning(1), "a:7: line omitted: invalid");
        assert_eq!(format_warning(2), "a:7: this and 1 later line omitted: invalid");
        assert_eq!(format_warning(3), "a:7: this and 2 later lines omitted: invalid");
    }
}
