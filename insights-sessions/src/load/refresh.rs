//! Updates one transcript's events, and decides which of its earlier snapshots to retain.

use std::io;
use std::time::Duration;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::model::event::Request;
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::discovery::{SearchPath, TranscriptFile};
use super::reader::{ReadBuffers, is_append_only};
use crate::assemble;
use crate::index::{self, Entry, Row};
use crate::io::fingerprint::{checksum_prefix, hash_prefix};
use crate::parse::parsed_transcript::ParsedTranscript;
use crate::parse::shell::CommandKey;

/// A smaller file gets no checkpoint, since parsing it again takes under a millisecond.
const MIN_CHECKPOINT_BYTES: u64 = 1 << 20;
/// In non-blocking mode, only the two ends of a longer prefix are compared before parsing resumes.
/// The next blocking load verifies all of it.
const MAX_NON_BLOCKING_CHECKSUM_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Refresher {
    command_key: CommandKey,
    /// A hash of every input, other than the file, that determines the events.
    parser_hash: Hash64,
    /// The time just before the files were listed.
    listed_at: Duration,
    non_blocking: bool,
    /// Whether to encode new snapshots as rows of the index.
    is_indexing: bool,
    /// Whether to parse every file from its start, even if its index entry is up to date.
    pub is_forced: bool,
}

/// The events of one transcript, and the changes that the index needs for it.
#[derive(Default)]
pub(crate) struct RefreshResult {
    /// The snapshot of the file's current contents.
    pub current: ParsedTranscript,
    /// The metadata of `current`.
    pub entry: Entry,
    /// `current` as a row to insert, unless the index has it.
    pub new_row: Option<Row>,
    /// Earlier snapshots with events that `current` lacks.
    pub retained: Vec<(Entry, ParsedTranscript)>,
    /// The rows that `current` replaces.
    pub obsolete_ids: Vec<i64>,
    /// The error from reading the file. If set, `current` is empty, and every snapshot is retained.
    pub error: Option<io::Error>,
}

/// A parser checkpoint, with the data needed to verify that the file has only grown since.
#[derive(Serialize, Deserialize)]
struct StoredCheckpoint {
    /// The size of the file when it was parsed.
    file_size: u64,
    /// The result of [`hash_prefix`] for the parsed prefix.
    prefix_hash: Hash64,
    checkpoint: Checkpoint,
}

impl Refresher {
    pub fn new(
        command_key: CommandKey,
        listed_at: Duration,
        non_blocking: bool,
        is_indexing: bool,
    ) -> Refresher {
        let parser_hash =
            Hash64::from_bytes(env!("PARSER_HASH")).combine(Hash64::from_bytes(command_key.0));
        Refresher {
            command_key,
            parser_hash,
            listed_at,
            non_blocking,
            is_indexing,
            is_forced: false,
        }
    }

    pub fn parser_hash(&self) -> Hash64 {
        self.parser_hash
    }

    /// Returns the fingerprint of `file`, or `None` if a later write could have the same one.
    pub fn get_fingerprint(&self, file: &TranscriptFile) -> Option<Hash64> {
        file.fingerprint
            .filter(|fingerprint| fingerprint.is_stable(self.listed_at))
            .map(|fingerprint| fingerprint.hash)
    }

    /// Returns `true` if parsing `file` would give the events of `entry`.
    pub fn is_current(&self, file: &TranscriptFile, entry: &Entry) -> bool {
        !self.is_forced
            && entry.parser_hash == self.parser_hash
            && self.has_fingerprint(file, entry)
    }

    fn has_fingerprint(&self, file: &TranscriptFile, entry: &Entry) -> bool {
        entry.fingerprint.is_some() && entry.fingerprint == self.get_fingerprint(file)
    }

    /// Reads `file`, which is under `search_path` and has `rows` in the index, oldest first.
    /// `advance_progress` receives each increment of parsed bytes.
    pub fn refresh_transcript(
        &self,
        file: &TranscriptFile,
        search_path: &SearchPath,
        rows: Vec<Row>,
        buffers: &mut ReadBuffers,
        advance_progress: &mut dyn FnMut(u64),
    ) -> RefreshResult {
        // A row that a later release wrote, and that this one cannot decode, is left unchanged.
        let decode_row = |row: Row| Some((row.entry, index::decode(&row.events)?, row.checkpoint));
        let mut snapshots: Vec<(Entry, ParsedTranscript, _)> =
            rows.into_iter().filter_map(decode_row).collect();
        let mut refreshed = match snapshots.pop_if(|(entry, ..)| self.is_current(file, entry)) {
            Some((entry, current, _)) => {
                RefreshResult { current, entry, ..RefreshResult::default() }
            }
            None => self
                .parse_file(file, search_path, &mut snapshots, buffers, advance_progress)
                .unwrap_or_else(|error| RefreshResult {
                    error: Some(error),
                    ..RefreshResult::default()
                }),
        };
        for (entry, earlier, _) in snapshots {
            let is_obsolete = refreshed.error.is_none()
                && (assemble::is_subset(&earlier.threads, &refreshed.current.threads)
                    || entry.parser_hash != self.parser_hash
                        && self.is_reparsed(file, &entry, &earlier, &refreshed.current));
            match is_obsolete {
                true => refreshed.obsolete_ids.push(entry.row_id),
                false => refreshed.retained.push((entry, earlier)),
            }
        }
        refreshed
    }

    /// Parses `file`. If the last of `snapshots` can be resumed, it is removed and extended.
    fn parse_file(
        &self,
        file: &TranscriptFile,
        search_path: &SearchPath,
        snapshots: &mut Vec<(Entry, ParsedTranscript, Option<Vec<u8>>)>,
        buffers: &mut ReadBuffers,
        advance_progress: &mut dyn FnMut(u64),
    ) -> io::Result<RefreshResult> {
        let verified_checkpoint = snapshots
            .last()
            .filter(|_| !self.is_forced)
            .and_then(|(entry, _, blob)| self.verify_checkpoint(file, entry, blob.as_deref()?));
        let resumed_snapshot = snapshots.pop_if(|_| verified_checkpoint.is_some());
        let (resumed_entry, mut current) = resumed_snapshot
            .map(|(entry, transcript, _)| (Some(entry), transcript))
            .unwrap_or_default();
        let mut checkpoint = verified_checkpoint.unwrap_or_default();
        let start_offset = checkpoint.position.offset;
        let result = checkpoint.resume_parsing(
            &mut current,
            &file.source,
            self.command_key,
            buffers,
            advance_progress,
        );
        if let Err(error) = result {
            snapshots.extend(resumed_entry.map(|entry| (entry, current, None)));
            return Err(error);
        }
        let entry = Entry {
            row_id: 0,
            source: file.source.clone(),
            root_name: search_path.root_name.clone(),
            root_created_at: search_path.root_created_at,
            fingerprint: self.get_fingerprint(file).filter(|_| !self.skips_checksum(start_offset)),
            parser_hash: self.parser_hash,
            last_active_at: match current.has_read_error() {
                // The error is reported for every period, since the unread part could contain any
                // event.
                true => Millis::MAX,
                false => file.modified_at.max(current.last_event_at()),
            },
            digest: index::compute_digest(&current.threads),
            parsed_prefix: Some((checkpoint.position.offset, checkpoint.position.checksum)),
        };
        // In non-blocking mode, the index is written only if the events changed.
        let is_unchanged = self.non_blocking
            && resumed_entry.as_ref().is_some_and(|previous| previous.digest == entry.digest);
        let new_row =
            (self.is_indexing && file.fingerprint.is_some() && !is_unchanged).then(|| Row {
                entry: entry.clone(),
                events: index::encode(&current),
                checkpoint: self.encode_checkpoint(file, checkpoint),
            });
        let replaced_entry = resumed_entry.filter(|_| new_row.is_some());
        let obsolete_ids = replaced_entry.iter().map(|entry| entry.row_id).collect();
        Ok(RefreshResult { current, entry, new_row, obsolete_ids, ..RefreshResult::default() })
    }

    /// Returns the checkpoint in `blob`, if `file` still starts with the bytes that were parsed
    /// before it.
    fn verify_checkpoint(
        &self,
        file: &TranscriptFile,
        entry: &Entry,
        blob: &[u8],
    ) -> Option<Checkpoint> {
        let StoredCheckpoint { file_size, prefix_hash: expected_hash, checkpoint } =
            index::decode_checkpoint(blob, self.parser_hash)?;
        // At the same size, a fingerprint that differs means a rewrite.
        let may_have_grown =
            file.size > file_size || file.size == file_size && entry.fingerprint.is_none();
        let prefix_length = checkpoint.position.offset;
        let is_intact = may_have_grown
            && hash_prefix(&file.source.path, prefix_length).ok() == Some(expected_hash)
            && (self.skips_checksum(prefix_length) || has_prefix(file, entry));
        is_intact.then_some(checkpoint)
    }

    fn skips_checksum(&self, prefix_length: u64) -> bool {
        self.non_blocking && prefix_length > MAX_NON_BLOCKING_CHECKSUM_BYTES
    }

    fn encode_checkpoint(&self, file: &TranscriptFile, checkpoint: Checkpoint) -> Option<Vec<u8>> {
        let prefix_length = checkpoint.position.offset;
        if prefix_length < MIN_CHECKPOINT_BYTES
            || !checkpoint.is_resumable
            || !is_append_only(&file.source)
        {
            return None;
        }
        let prefix_hash = hash_prefix(&file.source.path, prefix_length).ok()?;
        let stored = StoredCheckpoint { file_size: file.size, prefix_hash, checkpoint };
        Some(index::encode_checkpoint(&stored, self.parser_hash))
    }

    /// Returns `true` if `current` was parsed from all the bytes that produced `earlier`. Any event
    /// that only `earlier` has is then due to a bug in the earlier parser.
    fn is_reparsed(
        &self,
        file: &TranscriptFile,
        entry: &Entry,
        earlier: &ParsedTranscript,
        current: &ParsedTranscript,
    ) -> bool {
        if current.threads.is_empty() || current.has_read_error() {
            return false;
        }
        if entry.parsed_prefix.is_some() {
            return self.has_fingerprint(file, entry)
                || is_append_only(&file.source) && has_prefix(file, entry);
        }
        // Without a checksum, check that every request still has the same offset and timestamp.
        let list_locations = |transcript: &ParsedTranscript| -> foldhash::HashSet<_> {
            let requests = transcript.threads.iter().flat_map(|thread| &thread.requests);
            requests.map(|request: &Request| (request.location.offset, request.timestamp)).collect()
        };
        list_locations(earlier).is_subset(&list_locations(current))
    }
}

/// Returns `true` if `file` starts with the bytes that were parsed for `entry`.
fn has_prefix(file: &TranscriptFile, entry: &Entry) -> bool {
    entry.parsed_prefix.is_some_and(|(prefix_length, checksum)| {
        file.size >= prefix_length
            && checksum_prefix(&file.source.path, prefix_length).ok() == Some(checksum)
    })
}
