//! Updates the index, and summarizes its contents.

use std::path::PathBuf;

use insights_core::base::time::Millis;
use serde::Serialize;

use super::retained::count_transcripts;
use super::transcript_set::TranscriptSet;
use crate::index::{self, INDEX_FORMAT};
use crate::io::warning::LoadWarning;

/// A summary of the index of the engines' default directories.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexSummary {
    /// The path of the index file.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub path: PathBuf,
    /// The format version of the index.
    pub format_version: u32,
    /// The file size in bytes.
    pub bytes: u64,
    /// The number of transcripts on disk.
    pub transcripts: usize,
    /// The number of transcripts that were deleted or have lost lines, and so have events that only
    /// the index has.
    #[serde(rename = "vanished")]
    pub deleted_count: usize,
    /// The last activity of the oldest such transcript.
    #[serde(rename = "oldestVanishedAt")]
    pub oldest_deleted_at: Option<Millis>,
    /// The corrupt files that repairs of the index have saved.
    #[serde(rename = "damagedCopies")]
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize_list")]
    pub corrupt_copies: Vec<PathBuf>,
}

impl TranscriptSet<'_> {
    /// Updates the index, and returns its summary and any warnings.
    pub fn update_index(mut self) -> (IndexSummary, Vec<LoadWarning>) {
        let transcript_count = self.files.len();
        let collected = self.synchronize_index();
        let deleted_entries = self.select_distinct(&collected.retained_entries, &collected);
        let path = self.loader.index_path.unwrap_or_default();
        let summary = IndexSummary {
            format_version: INDEX_FORMAT,
            bytes: path.metadata().map_or(0, |metadata| metadata.len()),
            transcripts: transcript_count,
            deleted_count: count_transcripts(&deleted_entries),
            oldest_deleted_at: deleted_entries
                .iter()
                .map(|entry| entry.last_active_at)
                .min()
                .filter(|&timestamp| timestamp < Millis::MAX),
            corrupt_copies: index::list_corrupt_copies(&path),
            path,
        };
        (summary, collected.warnings.into_iter().chain(self.warnings).collect())
    }
}
