//! Replaces a corrupt index with a new one that contains every row that is still readable.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::database::EventIndex;
use super::encoding::{decode, strip_checksum};
use super::entry::{Entry, RecoveredRows, Row};
use super::error::IndexError;
use super::format1;
use super::pages::Column::{self, Bytes, Integer, Null};
use super::pages::scan_rows;
use super::tables::create_tables_with_rows;
use crate::io::system_time::now_micros;
use crate::io::warning::{LoadWarning, WarningKind};

/// The text after the index's file stem in the name of each corrupt copy.
const COPY_INFIX: &str = "damaged-";

/// Repairs the index at `path`, and returns it with warnings that describe the lost data.
///
/// The corrupt file is copied first, and then replaced by one rename, so an interruption loses
/// nothing. If the disk is not writable, the recovered rows are served from memory.
pub(crate) fn salvage_index(
    path: &Path,
    busy_timeout: Duration,
) -> Result<(EventIndex, Vec<LoadWarning>), IndexError> {
    let _lock = insights_store::lock_file(&path.with_extension("lock"));
    // Another process may have repaired it while this one waited for the lock.
    match open_verified(path, busy_timeout) {
        Err(IndexError::Corrupt) => {}
        result => return Ok((result?, Vec::new())),
    }
    let bytes = fs::read(path)?;
    let recovered = recover_rows(&bytes);
    let copy_path = path.with_extension(format!("{COPY_INFIX}{}.db", now_micros()));
    let (index, copy_path) = match replace_file(path, &recovered.rows, &copy_path, &bytes) {
        Ok(()) => (EventIndex::open(path, busy_timeout)?, copy_path),
        Err(error) => (EventIndex::open_in_memory(path, &recovered.rows, error)?, path.to_owned()),
    };
    Ok((index, build_salvage_warnings(&recovered, path, &copy_path)))
}

/// Returns the paths of the corrupt copies that earlier repairs of the index at `path` saved.
pub(crate) fn list_corrupt_copies(path: &Path) -> Vec<PathBuf> {
    let prefix = path.with_extension(COPY_INFIX);
    let siblings = path.parent().and_then(|directory| fs::read_dir(directory).ok());
    let is_copy = |sibling: &PathBuf| {
        sibling.as_os_str().as_encoded_bytes().starts_with(prefix.as_os_str().as_encoded_bytes())
    };
    siblings.into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_copy).collect()
}

/// Opens the index, and checks every page and checksum.
fn open_verified(path: &Path, busy_timeout: Duration) -> Result<EventIndex, IndexError> {
    let mut index = EventIndex::open(path, busy_timeout)?;
    index.read(|database| {
        let result: String =
            database.pragma_query_value(None, "integrity_check", |row| row.get(0))?;
        if result == "ok" { Ok(()) } else { Err(IndexError::Corrupt) }
    })?;
    let entries = index.list_entries()?;
    index.fetch_rows(&[&entries])?;
    Ok(index)
}

fn recover_rows(file: &[u8]) -> RecoveredRows {
    let cells: Vec<(i64, Vec<Column>)> = scan_rows(file).collect();
    let (mut entries, mut expected_count) = (BTreeMap::<i64, Entry>::new(), None);
    for (row_id, columns) in &cells {
        match &columns[..] {
            [Null, Integer(_), Bytes(entry)] => entries.extend(decode(entry).map(|e| (*row_id, e))),
            [Integer(_), Integer(count)] => expected_count = usize::try_from(*count).ok(),
            _ => {}
        }
    }
    let (mut rows, mut lost_paths) = (BTreeMap::new(), BTreeSet::new());
    for (row_id, columns) in &cells {
        let [Null, Bytes(entry), _, Bytes(events)] = &columns[..] else { continue };
        let Some(entry) = decode(entry).or_else(|| entries.get(row_id).cloned()) else { continue };
        if strip_checksum(events).is_none() {
            lost_paths.insert(entry.source.path);
            continue;
        }
        // A corrupt row id can equal another row's.
        let unused_id = (*row_id..i64::MAX).find(|id| {
            rows.get(id)
                .is_none_or(|row: &Row| (&row.entry.source, &row.events) == (&entry.source, events))
        });
        let entry = Entry { row_id: unused_id.unwrap_or_default(), ..entry };
        rows.insert(entry.row_id, Row { entry, events: events.clone(), checkpoint: None });
    }
    if entries.is_empty() && rows.is_empty() {
        return format1::recover_rows(&cells);
    }
    let recovered_keys: BTreeSet<_> =
        rows.values().map(|row| (row.entry.source.key(), row.entry.digest)).collect();
    let is_lost = |entry: &&Entry| !recovered_keys.contains(&(entry.source.key(), entry.digest));
    lost_paths.extend(entries.values().filter(is_lost).map(|entry| entry.source.path.clone()));
    RecoveredRows { rows: rows.into_values().collect(), lost_paths, expected_count }
}

/// Saves `corrupt_bytes` at `copy_path`, and then replaces `path` with an index of `rows`.
fn replace_file(
    path: &Path,
    rows: &[Row],
    copy_path: &Path,
    corrupt_bytes: &[u8],
) -> Result<(), IndexError> {
    let new_path = path.with_extension(format!("{COPY_INFIX}{}.new", now_micros()));
    let write_files = || {
        insights_store::create_private_file(&new_path)?;
        let mut database = EventIndex::new(&new_path, Duration::ZERO).connect()?;
        let transaction = database.transaction()?;
        create_tables_with_rows(&transaction, rows)?;
        transaction.commit()?;
        drop(database);
        insights_store::write_private_file(copy_path, corrupt_bytes).map_err(io::Error::other)?;
        Ok(fs::rename(&new_path, path)?)
    };
    write_files().inspect_err(|_| _ = fs::remove_file(&new_path))
}

/// Returns a warning for each deleted transcript whose events were lost, and one that summarizes
/// the repair.
fn build_salvage_warnings(
    recovered: &RecoveredRows,
    path: &Path,
    copy_path: &Path,
) -> Vec<LoadWarning> {
    let (recovered_count, lost_count) = (recovered.rows.len(), recovered.lost_paths.len());
    let (recovered_text, loss) = match recovered.expected_count {
        Some(count) if count <= recovered_count + lost_count => (
            format!("{recovered_count} of its {}", recovered_count + lost_count),
            WarningKind::Repaired,
        ),
        Some(count) => (format!("only {recovered_count} of its {count}"), WarningKind::File),
        None if recovered_count > 0 => {
            (format!("{recovered_count} readable"), WarningKind::Repaired)
        }
        None => ("none of its".to_owned(), WarningKind::File),
    };
    let reason = format!(
        "the index was corrupt, and {recovered_text} transcripts were recovered; the corrupt file is {}",
        copy_path.display()
    );
    // A transcript that still exists is parsed again.
    let deleted_paths = recovered.lost_paths.iter().filter(|path| !path.exists());
    deleted_paths
        .map(|path| {
            LoadWarning::from_file_error(
                path,
                "the file is deleted, and its events in the index were corrupt",
            )
        })
        .chain([LoadWarning { loss, ..LoadWarning::from_file_error(path, reason) }])
        .collect()
}
