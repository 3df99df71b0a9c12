//! Parses one transcript, and resumes from a checkpoint when the file has grown.

use std::io;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::detection::DetectingParser;
use super::reader::{ReadBuffers, read_transcript};
use crate::io::json::Error;
use crate::io::lines::{Position, describe_line_limit};
use crate::io::transcript_id::TranscriptId;
use crate::parse::event_builder::{EventBuilder, LineContext};
use crate::parse::parsed_transcript::ParsedTranscript;
use crate::parse::shell::CommandKey;

const PROGRESS_STEP_BYTES: u64 = 8 << 20;

/// The position at which parsing stopped, and the parser's state at that position.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    parser: DetectingParser,
    pub position: Position,
    /// `position` follows a line feed, so the last line that was parsed cannot grow.
    pub is_resumable: bool,
}

impl Checkpoint {
    /// Parses `source` from this checkpoint and adds the events to `transcript`, which must be the
    /// result up to the checkpoint. In a large file, calls `on_progress` with the number of bytes
    /// read since the last call.
    ///
    /// A permanent error is recorded in `transcript`. A transient error is returned, and
    /// `transcript` then has the events before it.
    pub fn resume_parsing(
        &mut self,
        transcript: &mut ParsedTranscript,
        source: &TranscriptId,
        command_key: CommandKey,
        buffers: &mut ReadBuffers,
        on_progress: &mut dyn FnMut(u64),
    ) -> io::Result<()> {
        for (builder, thread) in
            self.parser.builders().into_iter().zip(transcript.threads.drain(..))
        {
            builder.thread = thread;
        }
        transcript.unfinished_line = None;
        let (path, mut reported_offset) = (source.path.to_string_lossy(), self.position.offset);
        let result = read_transcript(source, self.position, buffers, |line| {
            let context = LineContext { path: &path, position: line.start, command_key };
            let error =
                match (!line.is_too_long).then(|| self.parser.parse_line(line.json, context)) {
                    Some(Ok(())) => None,
                    Some(Err(Error::Truncated)) if !line.is_complete => {
                        transcript.unfinished_line = Some(line.start.line_number());
                        return ControlFlow::Break(());
                    }
                    Some(Err(error)) => Some(error.to_string()),
                    None => Some(describe_line_limit()),
                };
            match (error, &source.session_id) {
                (Some(error), Some(session)) => transcript
                    .parse_errors
                    .add(line.start.line_number(), format!("{error}, in session {session}")),
                (Some(error), None) => transcript.parse_errors.add(line.start.line_number(), error),
                (None, _) => {}
            }
            (self.position, self.is_resumable) = (line.end, line.is_complete);
            if line.end.offset > reported_offset + PROGRESS_STEP_BYTES {
                on_progress(
                    line.end.offset - std::mem::replace(&mut reported_offset, line.end.offset),
                );
            }
            match self.parser {
                DetectingParser::Records => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        transcript.kind = self.parser.finish(&source.path);
        transcript.threads =
            self.parser.builders().into_iter().map(EventBuilder::take_thread).collect();
        transcript.threads.shrink_to_fit();
        let is_transient = |error: &io::Error| {
            source.session_id.is_some()
                || error.raw_os_error().is_some()
                || error.kind() == io::ErrorKind::OutOfMemory
        };
        match result {
            Err(error) if !is_transient(&error) => {
                self.is_resumable = false;
                transcript.read_error = Some(match transcript.threads.is_empty() {
                    true => error.to_string(),
                    false => format!("{error}, after line {}", self.position.lines_before),
                });
                Ok(())
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::index::{decode, encode};
    use crate::load::discovery::{SearchPath, TranscriptFile, discover_files};
    use crate::tests::seeded_config;

    fn discover_fixtures() -> Vec<TranscriptFile> {
        let to_search_path = |name| SearchPath {
            path: format!("../fixtures/{name}").into(),
            max_depth: 9,
            root_name: String::new(),
            root_created_at: None,
        };
        let names = ["claude/projects", "codex/sessions", "copilot", "gemini", "kiro"];
        discover_files(&names.map(to_search_path), false, &mut Vec::new())
    }

    /// Parses `source` from `checkpoint`, and returns the new state as the index would restore it.
    fn resume(
        source: &TranscriptId,
        (mut checkpoint, mut transcript): (Checkpoint, ParsedTranscript),
    ) -> (Checkpoint, ParsedTranscript) {
        let (command_key, buffers) = (CommandKey::default(), &mut ReadBuffers::default());
        checkpoint
            .resume_parsing(&mut transcript, source, command_key, buffers, &mut drop)
            .unwrap();
        let checkpoint = postcard::from_bytes(&postcard::to_vec(&checkpoint).unwrap()).unwrap();
        (checkpoint, decode(&encode(&transcript)).unwrap())
    }

    proptest! {
        #![proptest_config(seeded_config(3))]

        #[test]
        fn resuming_from_serialized_checkpoint_equals_single_pass(
            split_points in prop::collection::vec(any::<(prop::sample::Index, bool)>(), 4..10),
        ) {
            let (files, temp_dir) = (discover_fixtures(), tempfile::tempdir().unwrap());
            assert!(files.len() > 30);
            let path = temp_dir.path().join("growing.jsonl");
            let source = TranscriptId { path, session_id: None };
            for file in files {
                let text = std::fs::read(&file.source.path).unwrap();
                let to_length = |&(index, ends_line): &(prop::sample::Index, bool)| {
                    let length = index.index(text.len());
                    let line_feed = memchr::memchr(b'\n', &text[length..]).filter(|_| ends_line);
                    line_feed.map_or(length, |offset| length + offset + 1)
                };
                let mut lengths: Vec<usize> = split_points.iter().map(to_length).collect();
                lengths.sort_unstable();
                let mut state = Default::default();
                for length in lengths {
                    std::fs::write(&source.path, &text[..length]).unwrap();
                    state = resume(&source, state);
                    if !state.0.is_resumable {
                        state = Default::default();
                    }
                }
                std::fs::write(&source.path, &text).unwrap();
                let expected = resume(&source, Default::default()).1;
                assert_eq!(resume(&source, state).1, expected, "{:?}", file.source.path);
            }
        }
    }
}
