//! Installs and reads the captured sessions in `fixtures/`.

use std::fs;

use rusqlite::Connection;

use crate::sandbox::{FIXTURES, Sandbox};

/// Creates OpenCode's database from `fixtures/opencode`.
pub fn restore_opencode_database(sandbox: &Sandbox) {
    let path = ".local/share/opencode/opencode.db";
    let sql = fs::read_to_string(format!("{FIXTURES}/opencode/opencode.sql")).unwrap();
    sandbox.write_file(path, "");
    let database = Connection::open(sandbox.path(path)).unwrap();
    database.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA journal_mode = WAL").unwrap();
    database.execute_batch(&sql).unwrap();
}

/// Creates a sandbox with the sessions of every engine.
pub fn install_all_engines() -> Sandbox {
    let sandbox = Sandbox::new();
    for engine in ["claude", "codex", "copilot", "gemini", "kiro"] {
        sandbox.copy_fixture(engine, &format!(".{engine}"));
    }
    restore_opencode_database(&sandbox);
    sandbox
}

/// Returns the captured Claude Code transcript whose session id starts with `id_prefix`.
pub fn read_transcript(id_prefix: &str) -> String {
    let files =
        fs::read_dir(format!("{FIXTURES}/claude/projects/-home-dev-shop")).unwrap().flatten();
    let mut files = files.filter(|file| file.file_name().to_str().unwrap().starts_with(id_prefix));
    files.find_map(|file| fs::read_to_string(file.path()).ok()).unwrap()
}
