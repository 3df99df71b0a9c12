//! Opens the ledger's database, and runs transactions and queries on it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::error::{Error, file_error};
use crate::schema::{self, LEDGER_FORMAT};

/// The timeout for another process to release the database lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// An open ledger.
#[derive(Debug)]
pub struct Ledger {
    database: Connection,
    path: PathBuf,
}

impl Ledger {
    /// Opens the ledger at `path` for reading. If the file does not exist, returns an empty ledger
    /// without creating it.
    pub fn open(path: &Path) -> Result<Ledger, Error> {
        match path.try_exists() {
            Ok(false) => Ledger::from_connection(path, Connection::open_in_memory()),
            _ => Ledger::open_or_create(path),
        }
    }

    /// Opens the ledger at `path`, and creates the file if it does not exist.
    pub fn open_or_create(path: &Path) -> Result<Ledger, Error> {
        insights_store::create_private_file(path).map_err(|error| file_error(path, error))?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Ledger::from_connection(path, Connection::open_with_flags(path, flags))
    }

    fn from_connection(
        path: &Path,
        database: rusqlite::Result<Connection>,
    ) -> Result<Ledger, Error> {
        let migrated = database.and_then(|mut database| {
            database.busy_timeout(BUSY_TIMEOUT)?;
            Ok((schema::migrate(&mut database)?, database))
        });
        match migrated.map_err(|error| file_error(path, error))? {
            (LEDGER_FORMAT, database) => Ok(Ledger { database, path: path.to_owned() }),
            (newer_version, _) => Err(file_error(
                path,
                format!("ledger format {newer_version} needs a newer insights"),
            )),
        }
    }

    /// Runs `operation` in a read transaction, so that it does not see concurrent writes.
    pub(crate) fn read<T>(
        &self,
        operation: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let result =
            self.database.unchecked_transaction().and_then(|transaction| operation(&transaction));
        result.map_err(|error| file_error(&self.path, error))
    }

    /// Runs `operation` in a write transaction, which commits only if it succeeds.
    pub(crate) fn write<T>(
        &mut self,
        operation: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let begin_result =
            self.database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate);
        let result = begin_result.and_then(|transaction| {
            operation(&transaction).and_then(|value| transaction.commit().map(|()| value))
        });
        result.map_err(|error| file_error(&self.path, error))
    }
}

/// Deserializes the JSON text in column `column_index` of `row`.
pub(crate) fn parse_json_column<T: serde::de::DeserializeOwned>(
    row: &rusqlite::Row,
    column_index: usize,
) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column_index)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(
            column_index,
            rusqlite::types::Type::Text,
            error.into(),
        )
    })
}

/// Runs `sql` with `parameters`, and returns the result of `map_row` for each row.
pub(crate) fn query_rows<T>(
    database: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    map_row: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    database.prepare_cached(sql)?.query_map(parameters, map_row)?.collect()
}
