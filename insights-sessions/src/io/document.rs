//! Reads a transcript that is a single JSON document as a sequence of lines.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use super::json::{Error, RawValue};
use super::lines::{Line, MAX_LINE_BYTES, Position, trim_bom_and_whitespace};

/// Returns the messages in a JSON document, in order, as slices of it.
pub(crate) type ListMessagesFn = fn(&[u8]) -> Result<Vec<RawValue<'_>>, Error>;

/// Calls `visit` for the whole document, which serves as the header, and then for each message.
pub(crate) fn read_json_document(
    path: &Path,
    list_messages: ListMessagesFn,
    mut visit: impl FnMut(Line) -> ControlFlow<()>,
) -> io::Result<()> {
    if path.metadata()?.len() > MAX_LINE_BYTES as u64 {
        let limit = MAX_LINE_BYTES >> 20;
        let reason = format!("it is one document larger than the limit of {limit} MiB");
        return Err(io::Error::other(reason));
    }
    let bytes = std::fs::read(path)?;
    let text = trim_bom_and_whitespace(&bytes);
    let messages = list_messages(text).map_err(io::Error::other)?;
    let mut start = Position::default();
    let _ = [RawValue(text)].into_iter().chain(messages).try_for_each(|RawValue(entry)| {
        let offset = entry.as_ptr() as usize - bytes.as_ptr() as usize;
        let line_count = memchr::memchr_iter(b'\n', &bytes[start.offset as usize..offset]).count();
        start = Position {
            offset: offset as u64,
            lines_before: start.lines_before + line_count as u32,
            ..start
        };
        visit(Line::from_value(entry, start, start))
    });
    Ok(())
}
