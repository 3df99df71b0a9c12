//! Finds transcripts on disk. It opens no file except a database.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use insights_core::base::time::Millis;
use rayon::prelude::*;

use crate::engines::{self, ADAPTERS, DatabaseSource};
use crate::io::fingerprint::FileFingerprint;
use crate::io::sqlite::{is_database, wal_path};
use crate::io::system_time::duration_since_epoch;
use crate::io::transcript_id::TranscriptId;
use crate::io::warning::LoadWarning;

const JSON_LINES_SUFFIXES: &[&str] = &[".jsonl", ".jsonl.zst"];

/// A file or directory to search for transcripts.
#[derive(Clone, Debug)]
pub(crate) struct SearchPath {
    pub path: PathBuf,
    /// The maximum number of directory levels to descend.
    pub max_depth: usize,
    /// The name of the root that equals or contains `path`.
    pub root_name: String,
    /// The creation time of the root directory, if the file system records it.
    pub root_created_at: Option<Millis>,
}

/// A transcript that may contain sessions.
#[derive(Clone, Debug, Default)]
pub(crate) struct TranscriptFile {
    pub source: TranscriptId,
    /// The index of the search path under which it was found.
    pub search_path_index: usize,
    pub size: u64,
    pub modified_at: Millis,
    /// The later of `modified_at` and the time of the last status change, which no program can set.
    pub changed_at: Millis,
    /// `None` for a pipe, which can be read only once.
    pub fingerprint: Option<FileFingerprint>,
    /// Whether the user specified this file explicitly. If so, it is an error if it contains no
    /// sessions.
    pub is_explicit: bool,
}

enum WalkEntry {
    File(TranscriptFile),
    Symlink(PathBuf, usize),
    Warning(LoadWarning),
}

/// Returns every transcript at or below `search_paths`, sorted and deduplicated across symlinks. If
/// `allow_missing` is `true`, a search path that does not exist adds no warning.
pub(crate) fn discover_files(
    search_paths: &[SearchPath],
    allow_missing: bool,
    warnings: &mut Vec<LoadWarning>,
) -> Vec<TranscriptFile> {
    let (mut files, mut visited_dirs) = (Vec::new(), HashSet::default());
    // Symlinks are queued behind the search paths, and are then walked from their canonical paths.
    let mut queue: VecDeque<_> = (0..)
        .zip(search_paths)
        .map(|(index, search_path)| (index, search_path.path.clone(), search_path.max_depth, true))
        .collect();
    while let Some((search_path_index, path, depth, is_explicit)) = queue.pop_front() {
        let walk_result = path.metadata().and_then(|metadata| {
            if !metadata.is_file() && !metadata.is_dir() {
                let source = TranscriptId { path: path.clone(), session_id: None };
                let pipe = TranscriptFile {
                    source,
                    modified_at: Millis::MAX,
                    changed_at: Millis::MAX,
                    is_explicit,
                    ..TranscriptFile::default()
                };
                return Ok(is_explicit.then_some(WalkEntry::File(pipe)).into_iter().collect());
            }
            let canonical_path = dunce::canonicalize(&path)?;
            Ok(if metadata.is_dir() {
                if visited_dirs.insert(canonical_path.clone()) {
                    walk_directory(&canonical_path, depth)
                } else {
                    Vec::new()
                }
            } else if is_explicit || is_candidate(&path) || is_candidate(&canonical_path) {
                inspect_file(canonical_path, &metadata, is_explicit)
            } else {
                Vec::new()
            })
        });
        let handle_error = |error| match allow_missing && is_explicit {
            true => warn_unless_not_found(&path, error),
            false => vec![WalkEntry::Warning(LoadWarning::from_file_error(&path, error))],
        };
        for entry in walk_result.unwrap_or_else(handle_error) {
            match entry {
                WalkEntry::File(file) => files.push(TranscriptFile { search_path_index, ..file }),
                WalkEntry::Symlink(link, depth) => {
                    queue.push_back((search_path_index, link, depth, false))
                }
                WalkEntry::Warning(warning) => warnings.push(warning),
            }
        }
    }
    files.sort_by(|a, b| {
        a.source.key().cmp(&b.source.key()).then(b.is_explicit.cmp(&a.is_explicit))
    });
    files.dedup_by(|later, first| later.source.key() == first.source.key());
    warnings.sort();
    warnings.dedup();
    files
}

fn walk_directory(path: &Path, depth: usize) -> Vec<WalkEntry> {
    let entries: Vec<DirEntry> = match fs::read_dir(path).and_then(Iterator::collect) {
        Ok(entries) => entries,
        Err(error) => return warn_unless_not_found(path, error),
    };
    let try_visit_entry = |entry: &DirEntry| {
        let (file_type, name) = (entry.file_type()?, entry.file_name());
        Ok(if file_type.is_dir() && depth > 0 && !is_excluded_dir(&name) {
            walk_directory(&path.join(name), depth - 1)
        } else if let Some(path) =
            file_type.is_file().then(|| entry.path()).filter(|path| is_candidate(path))
        {
            inspect_file(path, &entry.metadata()?, false)
        } else if file_type.is_symlink() {
            let link = path.join(name);
            // A dangling symlink is followed, and so reported, if it could have pointed to a
            // project directory.
            let should_follow = is_candidate(&link)
                || depth > 0 && link.is_dir()
                || depth == usize::MAX && !link.exists();
            should_follow
                .then(|| WalkEntry::Symlink(link, depth.saturating_sub(1)))
                .into_iter()
                .collect()
        } else {
            Vec::new()
        })
    };
    let visit_entry = |entry| {
        try_visit_entry(entry).unwrap_or_else(|error| warn_unless_not_found(&entry.path(), error))
    };
    // Small directories are not split across threads.
    entries.par_iter().with_min_len(4).flat_map_iter(visit_entry).collect()
}

/// Returns a warning for `error`, unless it is `NotFound`: engines can delete files at any time.
fn warn_unless_not_found(path: &Path, error: io::Error) -> Vec<WalkEntry> {
    let should_warn = error.kind() != io::ErrorKind::NotFound;
    should_warn
        .then(|| WalkEntry::Warning(LoadWarning::from_file_error(path, error)))
        .into_iter()
        .collect()
}

/// Returns one entry for the transcript at `path`, or one for each session if it is a database.
fn inspect_file(path: PathBuf, metadata: &Metadata, is_explicit: bool) -> Vec<WalkEntry> {
    let read_fingerprint = |path: &Path| {
        path.metadata().ok().map(|metadata| FileFingerprint::from_metadata(&metadata))
    };
    if is_database(&path)
        && let Some(database) = engines::find_database_source(&path)
    {
        let wal_fingerprint = read_fingerprint(&wal_path(&path)).unwrap_or_default();
        let fingerprint = FileFingerprint::from_metadata(metadata).combine(wal_fingerprint);
        return list_database_sessions(database, &path, metadata.len(), fingerprint)
            .unwrap_or_else(|error| warn_unless_not_found(&path, error));
    }
    let sidecar_paths =
        ADAPTERS.into_iter().filter_map(|adapter| (adapter.get_sidecar_path)(&path));
    let sidecar_fingerprints = sidecar_paths.filter_map(|path| match is_database(&path) {
        // All sessions share a database, and a session's rows change only when its transcript does.
        true => path.exists().then(FileFingerprint::default),
        false => read_fingerprint(&path),
    });
    let (fingerprint, modified_at) =
        (FileFingerprint::from_metadata(metadata), duration_since_epoch(metadata.modified()));
    let combined_fingerprint = sidecar_fingerprints.fold(fingerprint, FileFingerprint::combine);
    vec![WalkEntry::File(TranscriptFile {
        source: TranscriptId { path, session_id: None },
        search_path_index: 0,
        size: metadata.len(),
        modified_at: modified_at.as_millis() as Millis,
        changed_at: modified_at.max(fingerprint.changed_at).as_millis() as Millis,
        fingerprint: Some(combined_fingerprint),
        is_explicit,
    })]
}

fn list_database_sessions(
    database: &DatabaseSource,
    path: &Path,
    size: u64,
    fingerprint: FileFingerprint,
) -> io::Result<Vec<WalkEntry>> {
    let sessions = (database.list_sessions)(path, size, fingerprint)?;
    let size_per_session = size / sessions.len().max(1) as u64;
    let entries = sessions.into_iter().map(|session| {
        WalkEntry::File(TranscriptFile {
            source: TranscriptId { path: path.to_owned(), session_id: Some(session.id) },
            size: size_per_session,
            modified_at: session.updated_at,
            changed_at: session.updated_at,
            fingerprint: Some(session.fingerprint),
            ..TranscriptFile::default()
        })
    });
    Ok(entries.collect())
}

fn is_candidate(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    JSON_LINES_SUFFIXES.iter().any(|suffix| name.ends_with(suffix.as_bytes()))
        || ADAPTERS.iter().any(|adapter| (adapter.matches_path)(path))
}

fn is_excluded_dir(name: &OsStr) -> bool {
    ADAPTERS.iter().flat_map(|adapter| adapter.excluded_dirs).any(|excluded| name == *excluded)
}
