//! Defines the interface of an engine that stores many sessions in one SQLite database.

use std::io;
use std::path::Path;

use insights_core::base::time::Millis;

use crate::io::fingerprint::FileFingerprint;

/// The functions that read an engine's database as one transcript per session.
pub(crate) struct DatabaseSource {
    /// Lists the sessions in a database, sorted by id. `file_size` is in bytes, and `fingerprint`
    /// covers the file and its write-ahead log.
    pub list_sessions:
        fn(&Path, file_size: u64, fingerprint: FileFingerprint) -> io::Result<Vec<DatabaseSession>>,
    pub open: fn(&Path) -> rusqlite::Result<Box<dyn RowReader>>,
}

/// The id and modification state of a session in a database.
pub(crate) struct DatabaseSession {
    pub id: String,
    pub updated_at: Millis,
    /// Changes when any row of the session does.
    pub fingerprint: FileFingerprint,
}

/// An open database. It is reused across sessions, because opening one parses the whole schema.
pub(crate) trait RowReader {
    /// Passes each row of `session_id` to `visit` as a JSON object, until it returns `false`.
    fn visit_rows(
        &mut self,
        session_id: &str,
        visit: &mut dyn FnMut(&[u8]) -> bool,
    ) -> rusqlite::Result<()>;
}
