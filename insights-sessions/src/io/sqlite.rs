//! Opens the engines' SQLite databases without modifying them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

pub(crate) fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "db" || extension == "sqlite")
}

/// Opens an engine's database read-only, including transactions that are still in its write-ahead
/// log.
pub(crate) fn open_database(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_URI;
    let escaped = percent_encoding::percent_encode(
        path.as_os_str().as_encoded_bytes(),
        percent_encoding::NON_ALPHANUMERIC,
    );
    // Without `immutable`, SQLite would create a WAL file and leave it behind. If there is no WAL
    // file, the engine is not running.
    let options = if wal_path(path).exists() { "" } else { "?immutable=1" };
    let database = Connection::open_with_flags(format!("file:{escaped}{options}"), flags)?;
    database.busy_timeout(Duration::from_secs(5))?;
    Ok(database)
}

/// Returns the path of the write-ahead log for `database_path`.
pub(crate) fn wal_path(database_path: &Path) -> PathBuf {
    let mut name = database_path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}
