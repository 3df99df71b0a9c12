//! Defines the ledger's tables and migrations.

use rusqlite::{Connection, TransactionBehavior};

/// The schema version.
pub const LEDGER_FORMAT: u32 = MIGRATIONS.len() as u32;

/// The SQL that upgrades each schema version to the next. A released migration is never changed.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE problems (id INTEGER PRIMARY KEY, title TEXT NOT NULL, lower_title TEXT NOT NULL);
    CREATE TABLE strict_keys (key TEXT PRIMARY KEY, problem INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX strict_keys_of_problem ON strict_keys (problem);
    CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = 'porter unicode61');

    CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE findings (
        id INTEGER PRIMARY KEY,
        item INTEGER NOT NULL,
        name TEXT NOT NULL,
        json TEXT NOT NULL,
        UNIQUE (item, name)
    );
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        finding INTEGER NOT NULL,
        problem INTEGER NOT NULL,
        session TEXT,
        json TEXT NOT NULL,
        UNIQUE (finding, problem)
    );
    CREATE INDEX decisions_of_problem ON decisions (problem, finding, session);

    -- What lists count and filter, apart from the long texts and in the order that they read it.
    CREATE TABLE figures (
        problem INTEGER NOT NULL,
        item INTEGER NOT NULL,
        finding INTEGER NOT NULL,
        recorded_at INTEGER NOT NULL,
        ms INTEGER,
        category INTEGER NOT NULL,
        is_first INTEGER NOT NULL,
        lower_command TEXT,
        file TEXT NOT NULL,
        rule_path TEXT,
        PRIMARY KEY (problem, item, finding)
    ) WITHOUT ROWID;

    CREATE TABLE access_keys (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, json TEXT NOT NULL);
"];

/// Applies the pending migrations, and returns the resulting version, which exceeds `LEDGER_FORMAT`
/// if a later release wrote the file.
pub(crate) fn migrate(database: &mut Connection) -> rusqlite::Result<u32> {
    let read_version = |database: &Connection| {
        database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    if let current_version @ LEDGER_FORMAT.. = read_version(database)? {
        return Ok(current_version);
    }
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated it while this one waited for the lock.
    let initial_version = read_version(&transaction)?;
    MIGRATIONS
        .iter()
        .skip(initial_version as usize)
        .try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", initial_version.max(LEDGER_FORMAT))?;
    transaction.commit().map(|()| initial_version.max(LEDGER_FORMAT))
}
