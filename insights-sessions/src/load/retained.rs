//! Identifies the distinct transcripts among the entries that only the index has.

use std::ffi::OsStr;

use foldhash::{HashMap, HashSet};

use super::collect::CollectedEvents;
use super::transcript_set::TranscriptSet;
use crate::assemble;
use crate::index::{self, Entry};
use crate::parse::parsed_transcript::ParsedTranscript;

impl TranscriptSet<'_> {
    /// Returns the `entries` whose events exist nowhere else. A transcript that grew and was then
    /// moved or compressed leaves an entry that is a subset of a later entry with the same name.
    pub(crate) fn select_distinct(
        &mut self,
        entries: &[Entry],
        collected: &CollectedEvents,
    ) -> Vec<Entry> {
        let all_entries = self.with_index(|index| index.list_entries()).unwrap_or_default();
        let latest_by_name: HashMap<_, &Entry> =
            all_entries.iter().map(|entry| (get_stable_name(entry), entry)).collect();
        let mut is_superseded = |entry: &&Entry| {
            let later = latest_by_name
                .get(&get_stable_name(entry))
                .filter(|later| later.source != entry.source);
            let Some(pair) = later.map(|&later| [(*entry).clone(), later.clone()]) else {
                return false;
            };
            let rows = self.with_index(|index| index.fetch_rows(&[&pair])).unwrap_or_default();
            let snapshots: Vec<ParsedTranscript> =
                rows.iter().flatten().filter_map(|row| index::decode(&row.events)).collect();
            let [earlier, later] = &snapshots[..] else { return false };
            assemble::is_subset(&earlier.threads, &later.threads)
        };
        entries
            .iter()
            .filter(|entry| !collected.is_on_disk(entry) && !is_superseded(entry))
            .cloned()
            .collect()
    }
}

/// Counts the transcripts of `entries`. Copies and several snapshots of one file count once.
pub(crate) fn count_transcripts(entries: &[Entry]) -> usize {
    let mut digests = HashSet::default();
    let distinct_entries = entries.iter().filter(|entry| digests.insert(entry.digest));
    distinct_entries.map(|entry| entry.source.key()).collect::<HashSet<_>>().len()
}

/// Returns the parts of `entry.source` that do not change when the file is moved or compressed.
fn get_stable_name(entry: &Entry) -> (Option<&OsStr>, Option<&str>) {
    (entry.source.path.file_prefix(), entry.source.session_id.as_deref())
}
