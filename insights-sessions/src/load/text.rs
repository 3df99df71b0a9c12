//! Reads the transcript text of an agent's events on demand.

use std::io;
use std::ops::ControlFlow;

use insights_core::base::hash::Hash64;
use insights_core::model::event::{AgentEvents, SourceLocation, Symbol};
use insights_core::model::transcript_text::{TranscriptText, TranscriptTextKind};

use super::reader::{ReadBuffers, read_transcript};
use crate::engines;
use crate::io::lines::Position;
use crate::io::transcript_id::TranscriptId;
use crate::parse::agent_identity::get_agent_id;
use crate::parse::text_collector::{ByteLimitFn, TextCollector, list_own_locations};

/// Reads the texts of the non-inherited events of `thread`, in order. If `start` is set, reads only
/// its file, from that line on. Fails if none of the transcripts can be read.
pub fn read_texts(
    thread: &AgentEvents,
    start: Option<SourceLocation>,
    byte_limit: ByteLimitFn,
) -> io::Result<Vec<TranscriptText>> {
    let mut files: Vec<Symbol> = list_own_locations(thread).map(|location| location.file).collect();
    files.sort_unstable();
    files.dedup();
    let mut collector = TextCollector::new(thread, byte_limit);
    files.retain(|file| start.is_none_or(|start| start.file == *file));
    let offset = start.map_or(0, |start| start.offset);
    let mut errors: Vec<_> = files
        .iter()
        .filter_map(|&file| {
            read_file(thread, file, offset, ControlFlow::Continue(()), &mut collector).err()
        })
        .collect();
    let is_unreadable = errors.len() == files.len();
    errors.pop_if(|_| is_unreadable).map_or(Ok(collector.texts), Err)
}

/// Reads the command or input of the call `call_id`. Returns `None` if its transcript was modified
/// or deleted.
pub fn read_call_text(thread: &AgentEvents, call_id: Hash64) -> Option<String> {
    let call_index = thread.calls.iter().position(|call| call.id == call_id)?;
    let byte_limit =
        |kind| if kind == TranscriptTextKind::Call(call_index) { usize::MAX } else { 0 };
    Some(read_line_texts(thread, thread.calls[call_index].location, &byte_limit).ok()?.pop()?.text)
}

/// Reads the texts on the single line at `location`.
pub fn read_line_texts(
    thread: &AgentEvents,
    location: SourceLocation,
    byte_limit: ByteLimitFn,
) -> io::Result<Vec<TranscriptText>> {
    let mut collector = TextCollector::new(thread, byte_limit);
    read_file(thread, location.file, location.offset, ControlFlow::Break(()), &mut collector)?;
    Ok(collector.texts)
}

/// Passes the text of `file`, from `offset` on, to `collector`. If `after_line` is `Break`, reads
/// only one line.
fn read_file(
    thread: &AgentEvents,
    file: Symbol,
    offset: u64,
    after_line: ControlFlow<()>,
    collector: &mut TextCollector,
) -> io::Result<()> {
    let adapter = engines::get_adapter(thread.engine);
    let session_id = adapter.database.is_some().then(|| get_agent_id(thread).to_owned());
    let source = TranscriptId { path: thread.interner[file].into(), session_id };
    let start = Position { offset, ..Position::default() };
    collector.start_file(file);
    read_transcript(&source, start, &mut ReadBuffers::default(), |line| {
        collector.line_offset = line.start.offset;
        // Parse errors were already reported when the events were loaded.
        let _ = (adapter.extract_text)(line.json, collector);
        after_line
    })
}
