//! Defines the result of parsing one transcript: its events and its errors.

use std::path::Path;

use insights_core::base::time::Millis;
use insights_core::model::event::AgentEvents;
use minicbor::{Decode, Encode};
use serde::Serialize;

use super::agent_identity::get_transcript_path;
use super::parse_errors::ParseErrors;
use crate::io::warning::{LoadWarning, WarningKind};

/// The result of parsing a transcript. The index stores it by field number; numbers are never
/// reused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Encode, Decode)]
pub(crate) struct ParsedTranscript {
    #[n(0)]
    pub kind: TranscriptKind,
    /// An entry has an empty `session_id` if the transcript's header is missing.
    #[n(1)]
    pub threads: Vec<AgentEvents>,
    #[n(2)]
    pub parse_errors: ParseErrors,
    /// The number of the last line, if that line is incomplete.
    #[n(3)]
    pub unfinished_line: Option<u32>,
    /// The error that prevented the rest of the file from being decompressed or split into lines.
    #[n(4)]
    pub read_error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Encode, Decode)]
#[cbor(index_only)]
pub(crate) enum TranscriptKind {
    #[default]
    #[n(0)]
    Unknown,
    #[n(1)]
    Events,
    /// Precomputed session records.
    #[n(2)]
    Records,
}

impl ParsedTranscript {
    pub fn has_read_error(&self) -> bool {
        self.read_error.is_some()
    }

    /// Returns the timestamp of the last event, or 0 if there is none.
    pub fn last_event_at(&self) -> Millis {
        self.threads.iter().flat_map(AgentEvents::timestamps).max().unwrap_or_default()
    }

    pub fn warnings(&self, path: &Path) -> impl Iterator<Item = LoadWarning> {
        let unfinished = self.unfinished_line.map(|line| LoadWarning {
            path: path.to_owned(),
            line: Some(line),
            loss: WarningKind::UnfinishedLine,
            reason: "it is unfinished, and may still be being written".to_owned(),
        });
        let read_warning =
            self.read_error.as_ref().map(|reason| LoadWarning::from_file_error(path, reason));
        self.parse_errors.to_warnings(path).chain(unfinished).chain(read_warning)
    }

    pub fn into_threads(mut self) -> Vec<AgentEvents> {
        if let Some(first) = self.threads.first_mut() {
            first.invalid_line_count = self.parse_errors.lines;
        }
        self.threads
    }

    /// Returns the events of a transcript whose file has been overwritten. Their locations get a
    /// nonexistent path, because their offsets now point to other lines.
    pub fn into_overwritten_threads(mut self) -> Vec<AgentEvents> {
        for thread in &mut self.threads {
            let file =
                thread.interner.intern(&format!("{} (overwritten)", get_transcript_path(thread)));
            (thread.requests.iter_mut().map(|request| &mut request.location))
                .chain(thread.calls.iter_mut().map(|call| &mut call.location))
                .chain(thread.prompts.iter_mut().map(|prompt| &mut prompt.location))
                .chain(thread.compactions.iter_mut().map(|compaction| &mut compaction.location))
                .for_each(|location| location.file = file);
        }
        self.threads
    }
}
