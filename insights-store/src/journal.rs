//! Append-only JSON Lines files in which each line has a format version.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use insights_core::base::text::to_json_line;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, files};

const FORMAT_VERSION: u64 = 1;

pub(crate) fn append(path: &Path, entry: &impl Serialize) -> Result<(), Error> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Line<T> {
        format_version: u64,
        #[serde(flatten)]
        entry: T,
    }
    files::append_line(path, &to_json_line(&Line { format_version: FORMAT_VERSION, entry }))
}

/// Returns the entries of the file at `path`, last to first. Lines are parsed lazily.
pub(crate) fn read_newest_first<T: DeserializeOwned>(
    path: PathBuf,
) -> impl Iterator<Item = Result<T, Error>> {
    let (mut bytes, read_error) = match files::ignore_not_found(&path, std::fs::read(&path)) {
        Ok(bytes) => (bytes.unwrap_or_default(), None),
        Err(error) => (Vec::new(), Some(Err(error))),
    };
    let entries = std::iter::from_fn(move || {
        let end = Some(bytes.trim_ascii_end().len()).filter(|&end| end > 0)?;
        let start = memchr::memrchr(b'\n', &bytes[..end]).map_or(0, |index| index + 1);
        let to_error = |reason| Error::Invalid {
            path: path.clone(),
            line: memchr::memchr_iter(b'\n', &bytes[..start]).count() + 1,
            reason,
        };
        let entry = parse_line(&String::from_utf8_lossy(&bytes[start..end]))
            .map_err(to_error)
            .and_then(|(version, value)| match version {
                FORMAT_VERSION => {
                    T::deserialize(value).map_err(|error| to_error(error.to_string()))
                }
                _ => Err(Error::UnsupportedVersion { path: path.clone(), version }),
            });
        bytes.truncate(start);
        Some(entry)
    });
    read_error.into_iter().chain(entries)
}

/// Returns the last entry for each key, newest first, and an error for each unreadable line.
pub(crate) fn read_latest_by_key<T: DeserializeOwned, K: Eq + Hash>(
    path: PathBuf,
    get_key: fn(&T) -> K,
) -> (Vec<T>, Vec<Error>) {
    let (mut entries, mut errors, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for entry in read_newest_first(path) {
        match entry {
            Ok(entry) => entries.extend(seen.insert(get_key(&entry)).then_some(entry)),
            Err(error) => errors.push(error),
        }
    }
    (entries, errors)
}

/// Parses `line` into its format version and content.
fn parse_line(line: &str) -> Result<(u64, Value), String> {
    let value: Value = serde_json::from_str(line.trim_start_matches('\u{feff}'))
        .map_err(|_| "not valid JSON; a write may have been interrupted")?;
    Ok((value["formatVersion"].as_u64().ok_or("`formatVersion` is missing")?, value))
}
