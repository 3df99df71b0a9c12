//! Reads a transcript as a sequence of JSON objects, whether it is a file of lines, a document or a
//! session in a database.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::engines::{self, DatabaseSource, RowReader};
use crate::io::document::read_json_document;
use crate::io::lines::{Line, LineReader, Position, is_compressed};
use crate::io::transcript_id::TranscriptId;

/// The buffer and database connection that a worker thread reuses across transcripts.
#[derive(Default)]
pub(crate) struct ReadBuffers {
    buffer: Vec<u8>,
    database: Option<(PathBuf, Box<dyn RowReader>)>,
}

/// Returns `true` if `source` is uncompressed JSON Lines, so that parsing can resume at an offset.
pub(crate) fn is_append_only(source: &TranscriptId) -> bool {
    source.session_id.is_none()
        && engines::find_document_format(&source.path).is_none()
        && !is_compressed(&source.path)
}

/// Calls `visit` for each line, row or message of `source` at or after `start`.
pub(crate) fn read_transcript(
    source: &TranscriptId,
    start: Position,
    buffers: &mut ReadBuffers,
    mut visit: impl FnMut(Line) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut visit_from_start = |line: Line| {
        if line.start.offset < start.offset { ControlFlow::Continue(()) } else { visit(line) }
    };
    let path = &source.path;
    if let Some(session_id) = &source.session_id
        && let Some(database) = engines::find_database_source(path)
    {
        return read_rows(database, path, session_id, buffers, visit_from_start)
            .map_err(io::Error::other);
    }
    if let Some(list_messages) = engines::find_document_format(path) {
        return read_json_document(path, list_messages, visit_from_start);
    }
    let mut lines = LineReader::open(path, start, &mut buffers.buffer)?;
    while lines.next_line()?.is_some_and(|line| visit_from_start(line).is_continue()) {}
    Ok(())
}

/// Calls `visit` for each row of `session_id`. A row's index in the session serves as its offset.
fn read_rows(
    database: &DatabaseSource,
    path: &Path,
    session_id: &str,
    buffers: &mut ReadBuffers,
    mut visit: impl FnMut(Line) -> ControlFlow<()>,
) -> rusqlite::Result<()> {
    let (_, row_reader) = match &mut buffers.database {
        Some(cached) if cached.0 == path => cached,
        other => other.insert((path.to_owned(), (database.open)(path)?)),
    };
    let mut start = Position::default();
    row_reader.visit_rows(session_id, &mut |bytes| {
        let end = Position { offset: start.offset + 1, lines_before: start.line_number(), ..start };
        visit(Line::from_value(bytes, std::mem::replace(&mut start, end), end)).is_continue()
    })
}
