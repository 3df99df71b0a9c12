//! Counts the malformed lines of a file, and converts them to warnings.

use std::path::Path;

use minicbor::{Decode, Encode};
use serde::Serialize;

use crate::io::warning::{LoadWarning, WarningKind};

/// The malformed lines of one file: the number and error of the first `MAX_LISTED`, and the total
/// count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Encode, Decode)]
pub(crate) struct ParseErrors {
    #[n(0)]
    first: Vec<(u32, String)>,
    #[n(1)]
    pub lines: u32,
}

impl ParseErrors {
    const MAX_LISTED: usize = 4;

    pub fn add(&mut self, line: u32, reason: impl ToString) {
        self.lines = self.lines.saturating_add(1);
        if self.first.len() < ParseErrors::MAX_LISTED {
            self.first.push((line, reason.to_string()));
        }
    }

    /// Returns one warning for each listed line. The last one also counts the unlisted lines.
    pub fn to_warnings(&self, path: &Path) -> impl Iterator<Item = LoadWarning> {
        (1..).zip(&self.first).map(move |(ordinal, (line, reason))| LoadWarning {
            path: path.to_owned(),
            line: Some(*line),
            loss: WarningKind::Lines(if ordinal as usize == ParseErrors::MAX_LISTED {
                self.lines - ordinal + 1
            } else {
                1
            }),
            reason: reason.clone(),
        })
    }
}
