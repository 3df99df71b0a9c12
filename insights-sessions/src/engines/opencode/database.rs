//! Reads OpenCode's SQLite database as one transcript per session.
//!
//! The database also holds credentials, so only the session, message and part tables are queried.

use std::io;
use std::path::Path;

use insights_core::base::hash::Hash64;
use insights_core::base::time::{DAY, Millis};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};
use serde_json::json;

use crate::engines::database_source::{DatabaseSession, RowReader};
use crate::io::fingerprint::FileFingerprint;
use crate::io::sqlite::open_database;

/// Every session in a database up to this size is parsed again after any change to the database.
const SMALL_DATABASE_BYTES: u64 = 32 << 20;

/// The table and column names of one major version of OpenCode.
struct Schema {
    session_table: &'static str,
    message_table: &'static str,
    part_table: &'static str,
    /// The SQL expression for a message's type. It is an empty string if the type is in the
    /// message's data.
    type_expression: &'static str,
    message_order: &'static str,
    part_order: &'static str,
}

/// The known schemas, newest first, because a migrated session exists in both.
const SCHEMAS: [Schema; 2] = [
    Schema {
        session_table: "session_v2",
        message_table: "session_message",
        part_table: "session_part",
        type_expression: "type",
        message_order: "seq",
        part_order: "ordinal",
    },
    Schema {
        session_table: "session",
        message_table: "message",
        part_table: "part",
        type_expression: "''",
        message_order: "time_created, id",
        part_order: "id",
    },
];

fn has_table(database: &Connection, name: &str) -> rusqlite::Result<bool> {
    database.table_exists(None, name)
}

fn detect_schemas(database: &Connection) -> rusqlite::Result<Vec<&'static Schema>> {
    let mut present = Vec::new();
    for schema in &SCHEMAS {
        if has_table(database, schema.session_table)? && has_table(database, schema.message_table)?
        {
            present.push(schema);
        }
    }
    Ok(present)
}

/// Lists all sessions in the database at `path`, sorted by id.
pub(super) fn list_sessions(
    path: &Path,
    file_size: u64,
    file_fingerprint: FileFingerprint,
) -> io::Result<Vec<DatabaseSession>> {
    let mut sessions = query_sessions(path)?;
    let latest_update = sessions.iter().map(|session| session.updated_at).max().unwrap_or(0);
    for session in &mut sessions {
        // An active session can update a message part without updating any message.
        if file_size <= SMALL_DATABASE_BYTES
            || session.updated_at > latest_update.saturating_sub(DAY)
        {
            session.fingerprint = session.fingerprint.combine(file_fingerprint);
        }
    }
    Ok(sessions)
}

/// Lists the sessions with fingerprints that cover only the session and message rows.
fn query_sessions(path: &Path) -> io::Result<Vec<DatabaseSession>> {
    let list = || {
        let database = open_database(path)?;
        let (schemas, mut entries) = (detect_schemas(&database)?, Vec::new());
        for Schema { session_table, message_table, message_order, .. } in &schemas {
            let newest_first = message_order.replace(',', " DESC,") + " DESC";
            let mut query = database.prepare(&format!(
                "SELECT id, time_updated,
                    (SELECT count(*) FROM {message_table} WHERE session_id = s.id),
                    (SELECT time_updated FROM {message_table} WHERE session_id = s.id ORDER BY {newest_first} LIMIT 1)
                 FROM {session_table} AS s"
            ))?;
            for row in query.query_map([], |row| {
                let (updated_at, message_count): (Millis, i64) = (row.get(1)?, row.get(2)?);
                let updated_at = updated_at.max(row.get::<_, Option<Millis>>(3)?.unwrap_or(0));
                Ok(DatabaseSession {
                    id: row.get(0)?,
                    updated_at,
                    fingerprint: Hash64(updated_at as u64)
                        .combine(Hash64(message_count as u64))
                        .into(),
                })
            })? {
                entries.push(row?);
            }
        }
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        entries.dedup_by(|older, newer| older.id == newer.id);
        Ok::<_, rusqlite::Error>((!schemas.is_empty()).then_some(entries))
    };
    let unknown_schema_error =
        || io::Error::other("its tables are not those of a known version of OpenCode");
    list().map_err(io::Error::other)?.ok_or_else(unknown_schema_error)
}

/// Reads the rows of sessions.
pub(super) struct OpenCodeReader {
    database: Connection,
    /// The schemas that the database has, each with whether its part table exists.
    schemas: Vec<(&'static Schema, bool)>,
}

impl OpenCodeReader {
    pub fn open(path: &Path) -> rusqlite::Result<Box<dyn RowReader>> {
        let database = open_database(path)?;
        let with_parts =
            |schema: &'static Schema| Ok((schema, has_table(&database, schema.part_table)?));
        let schemas = detect_schemas(&database)?
            .into_iter()
            .map(with_parts)
            .collect::<rusqlite::Result<_>>()?;
        Ok(Box::new(OpenCodeReader { database, schemas }))
    }
}

impl RowReader for OpenCodeReader {
    /// Passes the session, then each message followed by its parts, to `visit` as JSON objects,
    /// until it returns `false`. All rows are read in one transaction, so concurrent writes by
    /// OpenCode are not visible.
    fn visit_rows(
        &mut self,
        session_id: &str,
        visit: &mut dyn FnMut(&[u8]) -> bool,
    ) -> rusqlite::Result<()> {
        let snapshot = self.database.transaction()?;
        for (
            Schema {
                session_table,
                message_table,
                part_table,
                type_expression,
                message_order,
                part_order,
            },
            has_parts,
        ) in &self.schemas
        {
            let mut query =
                snapshot.prepare_cached(&format!("SELECT * FROM {session_table} WHERE id = ?"))?;
            let Some(header) =
                query.query_row([session_id], |row| Ok(build_header(row))).optional()?
            else {
                continue;
            };
            let mut should_continue = visit(header.as_bytes());
            let mut query = snapshot.prepare_cached(&format!(
                "SELECT id, {type_expression}, time_created, data FROM {message_table} WHERE session_id = ? ORDER BY {message_order}"
            ))?;
            let sql =
                format!("SELECT data FROM {part_table} WHERE message_id = ? ORDER BY {part_order}");
            let mut part_query = has_parts.then(|| snapshot.prepare_cached(&sql)).transpose()?;
            let (mut rows, mut buffer) = (query.query([session_id])?, Vec::new());
            while let Some(row) = rows.next()?.filter(|_| should_continue) {
                let (id, message_type, created): (String, String, Millis) =
                    (row.get(0)?, row.get(1)?, row.get(2)?);
                let prefix = format!(
                    r#""id":{},"type":{},"created":{created},"message""#,
                    json!(id),
                    json!(message_type)
                );
                should_continue = visit(wrap_in_object(&mut buffer, &prefix, row.get_ref(3)?));
                let Some(part_query) = &mut part_query else { continue };
                let mut rows = part_query.query([id])?;
                while let Some(row) = rows.next()?.filter(|_| should_continue) {
                    should_continue =
                        visit(wrap_in_object(&mut buffer, r#""part""#, row.get_ref(0)?));
                }
            }
            break;
        }
        Ok(())
    }
}

/// Converts a session row to a JSON header. The available columns differ between versions.
fn build_header(row: &rusqlite::Row) -> String {
    let text = |column| row.get::<_, String>(column).ok();
    json!({"opencodeSession": {
        "id": text("id"),
        "parent": text("parent_id"),
        "directory": text("directory"),
        "agent": text("agent"),
        "version": text("version"),
        "created": row.get::<_, Millis>("time_created").ok(),
    }})
    .to_string()
}

/// Writes `{<prefix>:<data>}` to `buffer` and returns it. `prefix` ends with the key for `data`.
fn wrap_in_object<'e>(buffer: &'e mut Vec<u8>, prefix: &str, data: ValueRef) -> &'e [u8] {
    buffer.clear();
    buffer.extend_from_slice(b"{");
    buffer.extend_from_slice(prefix.as_bytes());
    buffer.extend_from_slice(b":");
    buffer.extend_from_slice(data.as_bytes().unwrap_or_default());
    buffer.extend_from_slice(b"}");
    buffer
}
