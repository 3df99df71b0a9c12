//! Rewrites an index of an earlier format in the current format.

use rusqlite::{Connection, TransactionBehavior};

use super::error::IndexError;
use super::format1;
use super::tables::{self, create_tables_with_rows};

/// Rewrites `database` in the current format, in one transaction. An interrupted migration leaves
/// format 1 intact.
pub(super) fn migrate_format1(database: &mut Connection) -> Result<(), IndexError> {
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated it while this one waited for the lock.
    if tables::read_version(&transaction)? != 1 {
        return Ok(());
    }
    let rows = format1::select_rows(&transaction)?;
    transaction.execute_batch("DROP TABLE files; DROP TABLE contents; DROP TABLE revision")?;
    create_tables_with_rows(&transaction, &rows)?;
    transaction.commit()?;
    // Format 1 did not zero the pages that it freed. The migration is committed even if this fails.
    let _ = database.execute_batch("VACUUM");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::Duration;

    use serde_json::{Value, json};

    use crate::index::{EventIndex, Row, decode};
    use crate::io::transcript_id::TranscriptId;
    use crate::parse::parsed_transcript::ParsedTranscript;

    fn read_fixture(name: &str) -> Vec<u8> {
        zstd::decode_all(File::open(format!("../fixtures/stored/{name}.zst")).unwrap()).unwrap()
    }

    /// Asserts that `actual` has every field of `expected`. Fields added since format 1 are ignored.
    fn assert_includes(actual: &Value, expected: &Value, path: &str) {
        match expected {
            Value::Object(members) => members.iter().for_each(|(key, member)| {
                assert_includes(&actual[key], member, &format!("{path}.{key}"))
            }),
            Value::Array(items) => {
                assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{path}");
                for (index, item) in items.iter().enumerate() {
                    assert_includes(&actual[index], item, &format!("{path}[{index}]"));
                }
            }
            _ => assert_eq!(actual, expected, "{path}"),
        }
    }

    /// Each `.json` fixture contains its database's rows, as decoded by the release that wrote
    /// them. The keys follow the present field names.
    #[test]
    fn migration_preserves_every_field() {
        for name in ["events-1", "events-1-fields"] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("events.db");
            fs::write(&path, read_fixture(&format!("{name}.db"))).unwrap();
            let mut index = EventIndex::open(&path, Duration::ZERO).unwrap();
            let entries = index.list_entries().unwrap();
            let to_json = |Row { entry, events, .. }: &Row| {
                let (TranscriptId { path, session_id: session }, root) =
                    (&entry.source, &entry.root_name);
                let (digest, contents) =
                    (entry.digest, decode::<ParsedTranscript>(events).unwrap());
                json!({"path": path, "session": session, "root": root, "digest": digest, "contents": contents})
            };
            let rows = index.fetch_rows(&[&entries]).unwrap().concat();
            let expected = String::from_utf8(read_fixture(&format!("{name}.json"))).unwrap();
            // The only value that must change is a password that was stored as a program name.
            let expected = serde_json::from_str(&expected.replace("hunter2", "masked-7")).unwrap();
            assert!(!fs::read(&path).unwrap().windows(7).any(|bytes| bytes == b"hunter2"));
            assert_includes(&rows.iter().map(to_json).collect(), &expected, name);
        }
    }
}
