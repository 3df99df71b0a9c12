//! A temporary home directory from which sessions are loaded.

use std::fs;
use std::path::{Path, PathBuf};

use insights_core::analysis::statistics::build_record;
use insights_core::base::time::Millis;
use insights_core::price::Prices;
use insights_sessions::{LoadResult, Loader, Root, TranscriptSet};
use rusqlite::Connection;
use serde_json::{Value, json};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures");
pub const INDEX_FILE: &str = "events.db";
pub const OPENCODE_DATABASE: &str = ".local/share/opencode/opencode.db";

/// 2028-01-01, when no session of any test is live.
const NOW: Millis = 1_830_297_600_000;

pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Home {
        Home(tempfile::tempdir().unwrap())
    }

    /// Creates a home with `fixtures/{engine}` in that engine's default directory.
    pub fn with_fixture(engine: &str) -> Home {
        let home = Home::new();
        home.copy_fixture(engine, &format!(".{engine}"));
        home
    }

    /// Creates a home with a Claude Code transcript for each file stem and content.
    pub fn with_claude_files(files: &[(&str, String)]) -> Home {
        Home::with_files(".claude/projects/p", files)
    }

    /// Creates a home with a Codex rollout for each file stem and content.
    pub fn with_codex_files(files: &[(&str, String)]) -> Home {
        Home::with_files(".codex/sessions", files)
    }

    fn with_files(directory: &str, files: &[(&str, String)]) -> Home {
        let home = Home::new();
        for (stem, content) in files {
            home.write_file(&format!("{directory}/{stem}.jsonl"), content);
        }
        home
    }

    pub fn path(&self, relative_path: &str) -> PathBuf {
        self.0.path().join(relative_path)
    }

    pub fn write_file(&self, relative_path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative_path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Copies the directory `fixtures/{fixture}` to `destination`.
    pub fn copy_fixture(&self, fixture: &str, destination: &str) {
        let directory = Path::new(FIXTURES).join(fixture);
        for path in list_files(&directory) {
            let relative_path = path.strip_prefix(&directory).unwrap().display();
            self.write_file(&format!("{destination}/{relative_path}"), fs::read(&path).unwrap());
        }
    }

    /// Creates a SQLite database in WAL mode, and executes `sql` in it.
    pub fn create_database(&self, relative_path: &str, sql: &str) -> Connection {
        self.write_file(relative_path, "");
        let database = Connection::open(self.path(relative_path)).unwrap();
        database.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA journal_mode = WAL").unwrap();
        database.execute_batch(sql).unwrap();
        database
    }

    /// Creates OpenCode's database from `fixtures/opencode`.
    pub fn restore_opencode_database(&self) {
        self.create_database(OPENCODE_DATABASE, &read_fixture("opencode/opencode.sql"));
    }

    /// Discovers the transcripts in the default roots, with the index `INDEX_FILE`.
    pub fn discover_transcripts(&self) -> TranscriptSet<'static> {
        Loader { index_path: Some(self.path(INDEX_FILE)), ..Loader::default() }
            .discover_roots(&Root::list_defaults(self.0.path(), &|_| None))
    }

    pub fn load(&self) -> LoadResult {
        self.discover_transcripts().load(0)
    }

    /// Returns the JSON record of each session. Panics on any warning.
    #[track_caller]
    pub fn load_records(&self) -> Vec<Value> {
        let result = self.load();
        assert_eq!(result.warnings, []);
        build_records(&result)
    }

    /// Returns the sums of requests, prompt tokens and output tokens. Panics on any warning.
    #[track_caller]
    pub fn load_totals(&self) -> [u64; 3] {
        sum_totals(&self.load_records())
    }
}

/// Loads the file or directory at `path`, without an index.
pub fn load_path(path: impl Into<PathBuf>) -> LoadResult {
    Loader::default().discover_paths(&[path.into()], None).load(0)
}

/// Returns the JSON record of each session in `fixtures/{fixture}`. Panics on any warning.
pub fn load_fixture_records(fixture: &str) -> Vec<Value> {
    let result = load_path(format!("{FIXTURES}/{fixture}"));
    assert_eq!(result.warnings, []);
    build_records(&result)
}

/// Returns the JSON record of each session in `result`, at the built-in prices.
pub fn build_records(result: &LoadResult) -> Vec<Value> {
    let prices = Prices::default();
    result.sessions.iter().map(|session| json!(build_record(session, &prices, NOW))).collect()
}

/// Returns the sums of requests, prompt tokens and output tokens in `records`.
pub fn sum_totals(records: &[Value]) -> [u64; 3] {
    ["requests", "prompt", "output"]
        .map(|key| records.iter().map(|record| record["totals"][key].as_u64().unwrap()).sum())
}

/// Asserts that the text of one of the warnings in `result` contains `expected`.
#[track_caller]
pub fn assert_warning_contains(result: &LoadResult, expected: &str) {
    let has_match = result.warnings.iter().any(|warning| warning.to_string().contains(expected));
    assert!(has_match, "no warning contains `{expected}`: {:#?}", result.warnings);
}

pub fn read_fixture(relative_path: &str) -> String {
    fs::read_to_string(format!("{FIXTURES}/{relative_path}")).unwrap()
}

/// Returns the usage that the API reported while `fixtures/{engine}` was captured.
pub fn read_ground_truth(engine: &str) -> Value {
    serde_json::from_str(&read_fixture(&format!("{engine}/truth.json"))).unwrap()
}

/// Returns the decompressed content of `fixtures/stored/{name}.zst`.
pub fn read_stored_fixture(name: &str) -> Vec<u8> {
    zstd::decode_all(fs::File::open(format!("{FIXTURES}/stored/{name}.zst")).unwrap()).unwrap()
}

/// Returns the sorted paths of the files at or below `path`.
pub fn list_files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.to_owned()] };
    let mut paths: Vec<_> = entries.flat_map(|entry| list_files(&entry.unwrap().path())).collect();
    paths.sort();
    paths
}

/// Returns the path and content of each `.jsonl` file below `directory`.
pub fn read_transcripts(directory: &Path) -> Vec<(PathBuf, String)> {
    (list_files(directory).into_iter())
        .filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}
