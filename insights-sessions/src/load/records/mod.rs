//! Reads precomputed records: Agent Deck's store, and the output of `insights stats --json`.

mod validation;

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use insights_core::model::record::Record;

use self::validation::parse_record;
use super::result::LoadResult;
use crate::io::lines::{LineReader, Position, describe_line_limit};
use crate::io::warning::LoadWarning;
use crate::parse::parse_errors::ParseErrors;

/// A set of records in which a newer record replaces an older one of the same session.
#[derive(Default)]
struct RecordSet {
    by_session: HashMap<String, Record>,
}

impl RecordSet {
    /// Adds the records in `lines`, and returns warnings about the input that was skipped.
    pub fn read_file(&mut self, path: &Path, lines: io::Result<LineReader>) -> Vec<LoadWarning> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_store_file = name.starts_with("stats-") && name.contains("-W");
        let (mut parse_errors, mut has_record) = (ParseErrors::default(), false);
        let result = lines.and_then(|mut lines| {
            while let Some(line) = lines.next_line()? {
                if line.is_too_long {
                    parse_errors.add(line.start.line_number(), describe_line_limit());
                    continue;
                }
                match (!line.json.bytes.is_empty())
                    .then(|| parse_record(line.json.bytes, is_store_file))
                {
                    Some(Ok(record)) => {
                        self.insert(record);
                        has_record = true;
                    }
                    Some(Err(reason)) => parse_errors.add(line.start.line_number(), reason),
                    None => {}
                }
            }
            match has_record || parse_errors.lines == 0 {
                true => Ok(()),
                false => Err(io::Error::other("the file contains no valid statistics record")),
            }
        });
        parse_errors
            .to_warnings(path)
            .chain(result.err().map(|error| LoadWarning::from_file_error(path, error)))
            .collect()
    }

    fn insert(&mut self, record: Record) {
        // Agent Deck keys records by session id alone, and its ids are unique across engines in
        // practice.
        let key = match record.insights_version {
            Some(_) if record.derived_at.is_none() => {
                format!("{}:{}", record.engine.id(), record.session_id)
            }
            _ => record.session_id.clone(),
        };
        if self
            .by_session
            .get(&key)
            .is_none_or(|existing| get_update_time(existing) <= get_update_time(&record))
        {
            self.by_session.insert(key, record);
        }
    }

    /// Returns one record for each session, sorted by engine and session id.
    pub fn into_vec(self) -> Vec<Record> {
        let mut records: Vec<_> = self.by_session.into_values().collect();
        records.sort_by_cached_key(|r| (r.engine, r.session_id.clone(), r.derived_at.is_some()));
        records.dedup_by(|a, b| (a.engine, &a.session_id) == (b.engine, &b.session_id));
        records
    }
}

fn get_update_time(record: &Record) -> i64 {
    record.derived_at.unwrap_or(record.last_activity())
}

/// Loads precomputed records from `paths` and then `stdin`, without opening any transcript. For a
/// directory, it reads the `.jsonl` files directly inside it.
pub fn load_records(paths: &[PathBuf], stdin: Option<&[u8]>) -> LoadResult {
    let mut warnings = Vec::new();
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        // Users may also pass the extension's directory, which contains the store.
        let directory =
            Some(path.join("stats")).filter(|store_dir| store_dir.is_dir()).unwrap_or(path.clone());
        match std::fs::read_dir(&directory)
            .and_then(|entries| entries.collect::<Result<Vec<_>, _>>())
        {
            Ok(entries) => {
                let start_index = files.len();
                let entry_paths = entries.iter().map(std::fs::DirEntry::path);
                files.extend(
                    entry_paths.filter(|file| {
                        file.extension().is_some_and(|extension| extension == "jsonl")
                    }),
                );
                files[start_index..].sort();
            }
            Err(error) => warnings.push(LoadWarning::from_file_error(&directory, error)),
        }
    }
    let records = read_record_files(&files, stdin, &mut warnings);
    LoadResult { records, warnings, ..LoadResult::default() }
}

pub(crate) fn read_record_files(
    files: &[PathBuf],
    stdin: Option<&[u8]>,
    warnings: &mut Vec<LoadWarning>,
) -> Vec<Record> {
    let (mut records, mut buffer) = (RecordSet::default(), Vec::new());
    for path in files {
        warnings.extend(
            records.read_file(path, LineReader::open(path, Position::default(), &mut buffer)),
        );
    }
    if let Some(stdin) = stdin {
        warnings
            .extend(records.read_file(Path::new("stdin"), Ok(LineReader::new(stdin, &mut buffer))));
    }
    records.into_vec()
}
