//! Reads format 1 of the index, and converts its rows to the current format.
//!
//! Format 1 has the tables `files (id, path, session, root, stamp, modified_at, seen_at, digest)`
//! and `contents (id, bookmark, events)`, with one row in each for a transcript.

mod events;

use std::collections::{BTreeMap, BTreeSet};

use insights_core::base::hash::Hash64;
use rusqlite::Connection;

use super::encoding::{decode, encode, strip_checksum};
use super::entry::{Entry, RecoveredRows, Row, compute_digest};
use super::error::IndexError;
use super::pages::Column::{self, Bytes, Integer, Null};
use crate::io::transcript_id::TranscriptId;
use crate::parse::agent_identity::get_transcript_path;
use crate::parse::parsed_transcript::ParsedTranscript;

/// Returns every row, converted to the current format.
pub(super) fn select_rows(database: &Connection) -> Result<Vec<Row>, IndexError> {
    let integrity: String =
        database.pragma_query_value(None, "integrity_check", |row| row.get(0))?;
    if integrity != "ok" {
        return Err(IndexError::Corrupt);
    }
    let mut statement = database.prepare(
        "SELECT id, path, session, root, modified_at, events
         FROM files LEFT JOIN contents USING (id) ORDER BY id",
    )?;
    let rows = statement.query_and_then([], |row| {
        let (path, session): (Vec<u8>, String) = (row.get(1)?, row.get(2)?);
        let entry = Entry {
            row_id: row.get(0)?,
            source: TranscriptId::from_key(&path, &session),
            root_name: row.get(3)?,
            last_active_at: row.get(4)?,
            ..Entry::default()
        };
        let contents = decode_contents(&row.get::<_, Vec<u8>>(5)?).ok_or(IndexError::Corrupt)?;
        Ok(build_row(entry, &contents))
    })?;
    rows.collect()
}

/// Returns the intact rows among `cells`, which were scanned from a corrupt file.
pub(super) fn recover_rows(cells: &[(i64, Vec<Column>)]) -> RecoveredRows {
    // Freed pages contain stale rows, and ids were reused, so the join key includes the digest.
    let mut entries = BTreeMap::new();
    for (row_id, columns) in cells {
        let [
            Null,
            Bytes(path),
            Bytes(session),
            Bytes(root),
            _,
            Integer(modified_at),
            _,
            Integer(digest),
        ] = &columns[..]
        else {
            continue;
        };
        let entry = Entry {
            source: TranscriptId::from_key(path, &String::from_utf8_lossy(session)),
            root_name: String::from_utf8_lossy(root).into_owned(),
            last_active_at: *modified_at,
            ..Entry::default()
        };
        entries.insert((*row_id, Hash64(*digest as u64)), entry);
    }
    let mut rows = BTreeMap::new();
    for (row_id, columns) in cells {
        let [Null, Null | Bytes(_), Bytes(events)] = &columns[..] else { continue };
        let Some(contents) = decode_contents(events) else { continue };
        let Some(key) = compute_digest(&contents.threads).map(|digest| (*row_id, digest)) else {
            continue;
        };
        let entry = entries.get(&key).cloned().unwrap_or_else(|| {
            let path = get_transcript_path(&contents.threads[0]).into();
            Entry { source: TranscriptId { path, session_id: None }, ..Entry::default() }
        });
        rows.insert(key, build_row(entry, &contents));
    }
    let mut rows: Vec<Row> = rows.into_values().collect();
    (1..).zip(&mut rows).for_each(|(row_id, row)| row.entry.row_id = row_id);
    let recovered_keys: BTreeSet<_> = rows.iter().map(|row| row.entry.source.key()).collect();
    let lost_entries =
        entries.values().filter(|entry| !recovered_keys.contains(&entry.source.key()));
    let lost_paths = lost_entries.map(|entry| entry.source.path.clone()).collect();
    RecoveredRows { rows, lost_paths, expected_count: None }
}

/// Decodes an `events` blob. Returns `None` if it is corrupt.
fn decode_contents(blob: &[u8]) -> Option<ParsedTranscript> {
    let mut format1_contents: events::ParsedTranscript =
        postcard::from_bytes(strip_checksum(blob)?).ok()?;
    format1_contents.mask_programs();
    decode(&encode(&format1_contents))
}

fn build_row(entry: Entry, contents: &ParsedTranscript) -> Row {
    let entry = Entry {
        last_active_at: entry.last_active_at.max(contents.last_event_at()),
        digest: compute_digest(&contents.threads),
        ..entry
    };
    Row { entry, events: encode(contents), checkpoint: None }
}
