//! Defines the tables of format 2, and the statements that read and write them.
//!
//! `entries` is small, so that it can be scanned on every load. `contents` duplicates each entry,
//! so that if one table is corrupt, the other can still recover or identify the transcript.

use insights_core::base::hash::Hash64;
use rusqlite::{Connection, OptionalExtension};

use super::encoding::{decode, encode, strip_checksum};
use super::entry::{Entry, Row};
use super::error::IndexError;
use crate::io::system_time::now_micros;
use crate::io::transcript_id::TranscriptId;

/// The version of the tables and of the encoding of their blobs.
pub const INDEX_FORMAT: u32 = 2;

/// The SQLite page size of every format version.
pub(super) const PAGE_SIZE: usize = 32768;

const SCHEMA: &str = "
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source_hash INTEGER NOT NULL,
        entry BLOB NOT NULL
    );
    CREATE INDEX entries_by_source ON entries (source_hash);
    CREATE TABLE contents (
        id INTEGER PRIMARY KEY,
        entry BLOB NOT NULL,
        checkpoint BLOB,
        events BLOB NOT NULL
    );
    CREATE TABLE state (revision INTEGER NOT NULL, entry_count INTEGER NOT NULL);
    INSERT INTO state VALUES (0, 0);";

pub(super) fn create_tables(database: &Connection) -> rusqlite::Result<()> {
    database.execute_batch(SCHEMA)?;
    database.pragma_update(None, "user_version", INDEX_FORMAT)
}

/// Creates the tables in `database`, and inserts each of `rows` with its existing `row_id`.
pub(super) fn create_tables_with_rows(database: &Connection, rows: &[Row]) -> rusqlite::Result<()> {
    create_tables(database)?;
    rows.iter().try_for_each(|row| insert_row(database, Some(row.entry.row_id), row))?;
    update_state(database, now_micros(), rows.len() as i64)
}

/// Returns the format version, which is 0 for a file without tables.
pub(super) fn read_version(database: &Connection) -> Result<u32, IndexError> {
    let sql = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    match database.query_row(sql, [], |row| Ok((row.get(0)?, row.get::<_, i64>(1)?)))? {
        (0, table_count) if table_count > 0 => Err(IndexError::Corrupt),
        (version @ ..=INDEX_FORMAT, _) => Ok(version),
        (256.., _) => Err(IndexError::Corrupt),
        (newer_version, _) => Err(IndexError::UnsupportedVersion(newer_version)),
    }
}

pub(super) fn read_revision(database: &Connection) -> rusqlite::Result<i64> {
    database.query_row("SELECT revision FROM state", [], |row| row.get(0))
}

/// Sets the revision, and adds `added_count`, which may be negative, to the count of entries.
pub(super) fn update_state(
    database: &Connection,
    revision: i64,
    added_count: i64,
) -> rusqlite::Result<()> {
    let sql = "UPDATE state SET revision = ?, entry_count = entry_count + ?";
    database.execute(sql, [revision, added_count]).map(drop)
}

/// Returns every entry, by ascending `row_id`. `database` must be in a transaction.
pub(super) fn select_all_entries(database: &Connection) -> Result<Vec<Entry>, IndexError> {
    let entries = query_entries(database, "SELECT id, entry FROM entries ORDER BY id", [])?;
    let expected_count: i64 =
        database.query_row("SELECT entry_count FROM state", [], |row| row.get(0))?;
    if entries.len() as i64 == expected_count { Ok(entries) } else { Err(IndexError::Corrupt) }
}

/// Returns the entries of `source`, by ascending `row_id`.
pub(super) fn select_entries(
    database: &Connection,
    source: &TranscriptId,
) -> Result<Vec<Entry>, IndexError> {
    let sql = "SELECT id, entry FROM entries WHERE source_hash = ? ORDER BY id";
    let mut entries = query_entries(database, sql, [hash_source(source)])?;
    entries.retain(|entry| entry.source.key() == source.key());
    Ok(entries)
}

fn query_entries(
    database: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
) -> Result<Vec<Entry>, IndexError> {
    let mut statement = database.prepare_cached(sql)?;
    let entries = statement.query_and_then(parameters, |row| {
        let entry = row.get_ref(1)?.as_blob().ok().and_then(decode).ok_or(IndexError::Corrupt)?;
        Ok(Entry { row_id: row.get(0)?, ..entry })
    })?;
    entries.collect()
}

/// Returns the row of `entry`, or `None` if another process has deleted it.
pub(super) fn select_row(database: &Connection, entry: &Entry) -> Result<Option<Row>, IndexError> {
    let mut statement = database.prepare_cached(
        "SELECT entries.entry IS contents.entry, events, checkpoint
         FROM entries LEFT JOIN contents USING (id) WHERE id = ?",
    )?;
    let read_columns = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
    let columns: Option<(bool, Vec<u8>, _)> =
        statement.query_row([entry.row_id], read_columns).optional()?;
    match columns {
        Some((true, events, checkpoint)) if strip_checksum(&events).is_some() => {
            Ok(Some(Row { entry: entry.clone(), events, checkpoint }))
        }
        Some(_) => Err(IndexError::Corrupt),
        // A scan also finds a row that corruption hides from a lookup by id.
        None if select_all_entries(database)?.contains(entry) => Err(IndexError::Corrupt),
        None => Ok(None),
    }
}

/// Inserts `row` under `row_id`, or under the next id if that is `None`.
pub(super) fn insert_row(
    database: &Connection,
    row_id: Option<i64>,
    row: &Row,
) -> rusqlite::Result<()> {
    let (entry, source_hash) = (encode(&row.entry), hash_source(&row.entry.source));
    let mut insert_entry = database.prepare_cached("INSERT INTO entries VALUES (?, ?, ?)")?;
    let row_id = insert_entry.insert((row_id, source_hash, &entry))?;
    // Incremental blob I/O is used because binding the events as a parameter would copy them twice.
    database.prepare_cached("INSERT INTO contents VALUES (?, ?, ?, zeroblob(?))")?.execute((
        row_id,
        &entry,
        &row.checkpoint,
        row.events.len() as i64,
    ))?;
    database.blob_open("main", "contents", "events", row_id, false)?.write_at(&row.events, 0)
}

/// Returns the number of rows deleted, which is 0 or 1.
pub(super) fn delete_row(database: &Connection, row_id: i64) -> rusqlite::Result<i64> {
    database.prepare_cached("DELETE FROM contents WHERE id = ?")?.execute([row_id])?;
    Ok(database.prepare_cached("DELETE FROM entries WHERE id = ?")?.execute([row_id])? as i64)
}

fn hash_source(source: &TranscriptId) -> i64 {
    let (path, session) = source.key();
    Hash64::from_bytes(path).combine(Hash64::from_bytes(session)).0 as i64
}
