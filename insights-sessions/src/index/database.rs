//! Opens the index file, and reads and writes its rows in transactions.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::entry::{Entry, Row};
use super::error::IndexError;
use super::format1;
use super::migration::migrate_format1;
use super::tables::{self, PAGE_SIZE, create_tables_with_rows};
use crate::io::system_time::now_micros;
use crate::io::transcript_id::TranscriptId;

/// An open index. The file is created by the first write.
pub(crate) struct EventIndex {
    path: PathBuf,
    busy_timeout: Duration,
    /// `None` until the file has tables.
    database: Option<Connection>,
    /// Changes with every write. `None` once another process is known to have written.
    pub revision: Option<i64>,
    /// The error that prevented a migration or repair. If set, `database` is an in-memory copy.
    write_error: Option<String>,
}

impl EventIndex {
    /// Opens the index at `path`, and migrates it if it has format 1.
    pub fn open(path: &Path, busy_timeout: Duration) -> Result<EventIndex, IndexError> {
        let mut index = EventIndex::new(path, busy_timeout);
        if !path.exists() {
            return Ok(index);
        }
        let mut database = index.connect()?;
        match tables::read_version(&database)? {
            0 => return Ok(index),
            1 => match migrate_format1(&mut database) {
                Err(error @ IndexError::Database(_)) => {
                    return EventIndex::open_in_memory(
                        path,
                        &format1::select_rows(&database)?,
                        error,
                    );
                }
                result => result?,
            },
            _ => {}
        }
        (index.revision, index.database) =
            (Some(tables::read_revision(&database)?), Some(database));
        Ok(index)
    }

    pub(super) fn new(path: &Path, busy_timeout: Duration) -> EventIndex {
        let path = path.to_owned();
        EventIndex { path, busy_timeout, database: None, revision: Some(0), write_error: None }
    }

    /// Returns a read-only, in-memory index of `rows`, for a file that could not be rewritten
    /// because of `error`.
    pub(super) fn open_in_memory(
        path: &Path,
        rows: &[Row],
        error: IndexError,
    ) -> Result<EventIndex, IndexError> {
        let database = Connection::open_in_memory()?;
        create_tables_with_rows(&database, rows)?;
        Ok(EventIndex {
            database: Some(database),
            revision: None,
            write_error: Some(error.to_string()),
            ..EventIndex::new(path, Duration::ZERO)
        })
    }

    pub(super) fn connect(&self) -> Result<Connection, IndexError> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database = Connection::open_with_flags(&self.path, flags)?;
        database.busy_timeout(self.busy_timeout)?;
        // A rollback journal, unlike a write-ahead log, allows reads on a full or read-only disk.
        // `secure_delete` zeroes deleted rows, so that a salvage cannot restore them.
        database.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_SIZE}; PRAGMA cache_size = -1024; PRAGMA secure_delete = ON"
        ))?;
        Ok(database)
    }

    /// Returns every entry, by ascending `row_id`.
    pub fn list_entries(&mut self) -> Result<Vec<Entry>, IndexError> {
        self.read(tables::select_all_entries)
    }

    /// Returns the entries of `sources`. Those of one source are in ascending `row_id` order.
    pub fn find_entries(&mut self, sources: &[&TranscriptId]) -> Result<Vec<Entry>, IndexError> {
        self.read(|database| {
            let mut entries = Vec::new();
            for source in sources {
                entries.extend(tables::select_entries(database, source)?);
            }
            Ok(entries)
        })
    }

    /// Returns the rows of each of `groups`, omitting those deleted since the entries were listed.
    pub fn fetch_rows(&mut self, groups: &[&[Entry]]) -> Result<Vec<Vec<Row>>, IndexError> {
        let mut rows = self.read(|database| {
            let select_row = |entry| tables::select_row(database, entry).transpose();
            groups.iter().map(|entries| entries.iter().filter_map(select_row).collect()).collect()
        });
        if let Ok::<Vec<_>, _>(rows) = &mut rows {
            rows.resize_with(groups.len(), Vec::new);
        }
        rows
    }

    /// Inserts `rows` and deletes the rows with `obsolete_ids`, in one transaction.
    ///
    /// A row that another process wrote for the same source is retained until a load has compared
    /// the two.
    pub fn write(&mut self, rows: &[Row], obsolete_ids: &[i64]) -> Result<(), IndexError> {
        if let Some(error) = &self.write_error {
            return Err(IndexError::Database(error.clone().into()));
        }
        if rows.is_empty() && obsolete_ids.is_empty() {
            return Ok(());
        }
        let is_new = self.database.is_none();
        if is_new {
            insights_store::create_private_file(&self.path)?;
        }
        let mut database = self.database.take().map_or_else(|| self.connect(), Ok)?;
        // `fsync` protects existing rows, and a new file has none.
        let is_empty = is_new && tables::read_version(&database)? == 0;
        database.pragma_update(None, "synchronous", if is_empty { "OFF" } else { "FULL" })?;
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if tables::read_version(&transaction)? == 0 {
            tables::create_tables(&transaction)?;
        }
        let is_sole_writer = self.revision.take() == Some(tables::read_revision(&transaction)?);
        let mut added_count = 0;
        for &row_id in obsolete_ids {
            added_count -= tables::delete_row(&transaction, row_id)?;
        }
        for row in rows {
            let is_duplicate = !is_sole_writer
                && (tables::select_entries(&transaction, &row.entry.source)?.pop())
                    .is_some_and(|latest| Entry { row_id: 0, ..latest } == row.entry);
            if !is_duplicate {
                tables::insert_row(&transaction, None, row)?;
                added_count += 1;
            }
        }
        let revision = now_micros();
        tables::update_state(&transaction, revision, added_count)?;
        transaction.commit()?;
        (self.database, self.revision) = (Some(database), is_sole_writer.then_some(revision));
        Ok(())
    }

    /// Deletes the rows with `row_ids`, and shrinks the file.
    pub fn purge_rows(&mut self, row_ids: &[i64]) -> Result<(), IndexError> {
        self.write(&[], row_ids)?;
        Ok(self.database.iter().try_for_each(|database| database.execute_batch("VACUUM"))?)
    }

    /// Runs `query` in one read transaction. Returns `T::default()` if the file has no tables.
    pub(super) fn read<T: Default>(
        &mut self,
        query: impl FnOnce(&Connection) -> Result<T, IndexError>,
    ) -> Result<T, IndexError> {
        let Some(database) = &mut self.database else { return Ok(T::default()) };
        let transaction = database.transaction()?;
        query(&transaction)
    }
}
