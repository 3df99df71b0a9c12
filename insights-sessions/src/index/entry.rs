//! Defines the rows of the index. Each row is a snapshot: the events from one parse of one
//! transcript.

use std::collections::BTreeSet;
use std::path::PathBuf;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::model::event::AgentEvents;
use minicbor::{Decode, Encode};

use crate::io::transcript_id::TranscriptId;
use crate::parse::agent_identity::get_agent_id;

/// The metadata of one snapshot.
///
/// A transcript has several entries if it lost events between two parses. The entry with the
/// highest `row_id` is the latest.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Entry {
    /// Assigned by SQLite on insertion, and never reused.
    #[cbor(skip)]
    pub row_id: i64,
    #[n(0)]
    pub source: TranscriptId,
    /// The [name](crate::Root::name) of the root in which the transcript was found.
    #[n(1)]
    pub root_name: String,
    /// The fingerprint of the file when it was parsed. `None` makes the next load check the file
    /// again.
    #[n(2)]
    pub fingerprint: Option<Hash64>,
    /// The hash of the parsers and command key that produced the events.
    #[n(3)]
    pub parser_hash: Hash64,
    /// The later of the file's modification time and its last event.
    #[n(4)]
    pub last_active_at: Millis,
    /// The result of [`compute_digest`].
    #[n(5)]
    pub digest: Option<Hash64>,
    /// The length and CRC-32 of the bytes that were parsed. Format 1 did not record them.
    #[n(6)]
    pub parsed_prefix: Option<(u64, u32)>,
    /// The creation time of the root directory, which distinguishes it from a later one at the same
    /// path.
    #[n(7)]
    pub root_created_at: Option<Millis>,
}

/// An entry with its encoded contents.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub entry: Entry,
    /// An encoded [`ParsedTranscript`](crate::parse::parsed_transcript::ParsedTranscript).
    pub events: Vec<u8>,
    /// The result of [`encode_checkpoint`](super::encode_checkpoint), if parsing can resume.
    pub checkpoint: Option<Vec<u8>>,
}

/// The data recovered from a corrupt index file.
#[derive(Default)]
pub(super) struct RecoveredRows {
    /// The intact rows, by ascending `row_id`.
    pub rows: Vec<Row>,
    /// The transcripts whose entry is readable, but whose events are not.
    pub lost_paths: BTreeSet<PathBuf>,
    /// The number of rows that the file had, if that is readable.
    pub expected_count: Option<usize>,
}

/// Returns a hash that is equal for a transcript and its moved or compressed copy, or `None` if
/// `agents` is empty. Format 1 stored the same hash.
pub(crate) fn compute_digest(agents: &[AgentEvents]) -> Option<Hash64> {
    let hash_agent = |agent: &AgentEvents| {
        let request_hashes = agent
            .requests
            .iter()
            .map(|request| request.identity().0 ^ request.usage.total_tokens());
        let call_hashes = agent.calls.iter().map(|call| call.id.0 ^ call.outcome as u64);
        let event_hashes =
            request_hashes.chain(call_hashes).chain(agent.prompts.iter().map(|prompt| prompt.id.0));
        Hash64::from_bytes(&agent.session_id)
            .combine(Hash64::from_bytes(get_agent_id(agent)))
            .combine(Hash64(event_hashes.fold(0, u64::wrapping_add)))
    };
    agents.iter().map(hash_agent).reduce(Hash64::combine)
}
