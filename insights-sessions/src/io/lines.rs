//! Streams the lines of a plain or compressed file in bounded memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::json::{Json, StructuralIndex};

/// The maximum line length. Real lines with embedded images reach tens of megabytes.
pub(crate) const MAX_LINE_BYTES: usize = 256 << 20;
/// Transcripts compress about tenfold, so a file above this ratio is not a transcript.
const MAX_COMPRESSION_RATIO: u64 = 2000;
const MIN_DECOMPRESSED_BYTE_LIMIT: u64 = 512 << 20;
/// A real line has a unique timestamp or id, so it compresses to more than one byte.
const MAX_LINES_PER_COMPRESSED_BYTE: u64 = 2;
const BASE_DECOMPRESSED_LINE_LIMIT: u64 = 100_000;
/// The read size, small enough for a chunk to stay in the CPU cache until it is parsed.
pub(crate) const CHUNK_BYTES: usize = 128 << 10;

/// The position of the start of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub offset: u64,
    pub lines_before: u32,
    /// The CRC-32 of the bytes before `offset`.
    pub checksum: u32,
}

impl Position {
    pub fn line_number(self) -> u32 {
        self.lines_before.saturating_add(1)
    }

    /// Adds `bytes` to the offset and the checksum. Does not update `lines_before`.
    fn advance(&mut self, bytes: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.checksum);
        hasher.update(bytes);
        (self.offset, self.checksum) = (self.offset + bytes.len() as u64, hasher.finalize());
    }
}

pub(crate) struct Line<'a> {
    /// The line without surrounding whitespace or a byte order mark. May be empty.
    pub json: Json<'a>,
    pub start: Position,
    /// The position of the next line.
    pub end: Position,
    /// Whether the line ends in a line feed, which means that it has been fully written.
    pub is_complete: bool,
    /// Whether the line exceeds [`MAX_LINE_BYTES`]. If so, `json` holds only its last part.
    pub is_too_long: bool,
}

impl<'a> Line<'a> {
    /// Returns a complete line for a JSON value from a database row or a document.
    pub fn from_value(bytes: &'a [u8], start: Position, end: Position) -> Line<'a> {
        Line { json: bytes.into(), start, end, is_complete: true, is_too_long: false }
    }
}

/// Returns the reason that is reported for a line with `is_too_long`.
pub(crate) fn describe_line_limit() -> String {
    format!("it is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20)
}

pub(crate) struct LineReader<'b> {
    source: Box<dyn Read + 'b>,
    buffer: &'b mut Vec<u8>,
    structural_index: StructuralIndex,
    start: usize,
    filled: usize,
    position: Position,
    max_offset: u64,
    max_line_count: u64,
}

/// Strips a byte order mark and surrounding whitespace from `bytes`.
pub(crate) fn trim_bom_and_whitespace(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii()
}

pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

impl<'b> LineReader<'b> {
    /// Opens `path` and seeks to `start`. `buffer` is borrowed so that the caller can reuse it.
    pub fn open(
        path: &Path,
        start: Position,
        buffer: &'b mut Vec<u8>,
    ) -> io::Result<LineReader<'b>> {
        let mut file = File::open(path)?;
        if !is_compressed(path) {
            if start.offset > 0 {
                file.seek(SeekFrom::Start(start.offset))?;
            }
            return Ok(LineReader { position: start, ..LineReader::new(file, buffer) });
        }
        let compressed_size = file.metadata()?.len();
        let max_offset = (compressed_size * MAX_COMPRESSION_RATIO).max(MIN_DECOMPRESSED_BYTE_LIMIT);
        let max_line_count =
            compressed_size * MAX_LINES_PER_COMPRESSED_BYTE + BASE_DECOMPRESSED_LINE_LIMIT;
        let mut decoder = zstd::Decoder::new(file)?;
        io::copy(&mut decoder.by_ref().take(start.offset), &mut io::sink())?;
        Ok(LineReader {
            position: start,
            max_offset,
            max_line_count,
            ..LineReader::new(decoder, buffer)
        })
    }

    pub fn new(source: impl Read + 'b, buffer: &'b mut Vec<u8>) -> LineReader<'b> {
        buffer.resize(CHUNK_BYTES, 0);
        buffer.shrink_to(4 * CHUNK_BYTES);
        LineReader {
            source: Box::new(source),
            buffer,
            structural_index: StructuralIndex::default(),
            start: 0,
            filled: 0,
            position: Position::default(),
            max_offset: u64::MAX,
            max_line_count: u64::MAX,
        }
    }

    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        let (start, mut searched_bytes, mut is_too_long) = (self.position, 0, false);
        let (length, is_complete) = loop {
            if let Some(line_feed_offset) =
                self.structural_index.find_line_feed(self.start + searched_bytes)
            {
                break (line_feed_offset + 1 - self.start, true);
            }
            searched_bytes = self.filled - self.start;
            if searched_bytes > MAX_LINE_BYTES || is_too_long {
                self.position.advance(&self.buffer[self.start..self.filled]);
                (self.start, searched_bytes, is_too_long) = (self.filled, 0, true);
            }
            if !self.refill()? {
                break (searched_bytes, false);
            }
        };
        let line = self.buffer[self.start..self.start + length].trim_ascii_end();
        let text = &self.buffer[..self.start + line.len()];
        let json = Json {
            bytes: trim_bom_and_whitespace(line),
            indexed_buffer: Some((text, &self.structural_index)),
        };
        self.position.advance(&self.buffer[self.start..self.start + length]);
        self.start += length;
        self.position.lines_before = start.lines_before.saturating_add(is_complete.into());
        let end = self.position;
        Ok((end.offset > start.offset).then_some(Line {
            json,
            start,
            end,
            is_complete,
            is_too_long,
        }))
    }

    /// Appends the next chunk to the partial line in the buffer. Returns `false` at the end of the
    /// file.
    fn refill(&mut self) -> io::Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.filled, 0);
            self.filled -= std::mem::take(&mut self.start);
            self.structural_index.clear();
        }
        if u64::from(self.position.lines_before) > self.max_line_count {
            let message =
                format!("it expands past the limit of {} lines for its size", self.max_line_count);
            return Err(io::Error::other(message));
        }
        if self.position.offset > self.max_offset {
            let message =
                format!("it expands past the limit of {MAX_COMPRESSION_RATIO} times its size");
            return Err(io::Error::other(message));
        }
        if self.buffer.len() < self.filled + CHUNK_BYTES / 2 {
            self.buffer.try_reserve(CHUNK_BYTES)?;
            self.buffer.resize(self.filled + CHUNK_BYTES, 0);
        }
        let end = self.buffer.len().min(self.filled + CHUNK_BYTES);
        let bytes_read = self.source.read(&mut self.buffer[self.filled..end])?;
        self.filled += bytes_read;
        self.structural_index.extend(&self.buffer[..self.filled]);
        Ok(bytes_read > 0)
    }
}
