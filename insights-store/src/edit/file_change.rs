//! Computes the change that an edit or its undo makes to a file, and writes it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::{As, FromInto};

use super::json;
use super::operation::EditOperation;
use crate::error::io_error_at;
use crate::stored_path::StoredPath;
use crate::{Error, files};

/// Claude Code's `.claude.json` can reach megabytes, and the other files are far smaller.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// A computed change to a file, which has not been written yet.
#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    /// The file's path, with symlinks resolved.
    pub target: PathBuf,
    /// The current content, or `None` if the file does not exist.
    pub before: Option<String>,
    /// The new content, or `None` if the file will be deleted.
    pub after: Option<String>,
}

/// An edit that was applied, with the data needed to undo it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppliedEdit {
    /// The file's path, with symlinks resolved.
    #[serde(with = "As::<FromInto<StoredPath>>")]
    pub target: PathBuf,
    /// The operation that was applied.
    #[serde(rename = "part")]
    pub operation: EditOperation,
    /// The path of a copy of the previous content, or `None` if the edit created the file.
    #[serde(default, with = "As::<Option<FromInto<StoredPath>>>")]
    pub backup: Option<PathBuf>,
}

impl FileChange {
    /// Computes the change that applies `operation` to the file at `path`.
    pub fn from_operation(path: &Path, operation: &EditOperation) -> Result<FileChange, Error> {
        let target = files::resolve_symlinks(path);
        let before = read_target(&target)?;
        let after = operation
            .apply(before.as_deref().unwrap_or_default())
            .map_err(|reason| edit_error(&target, reason))?;
        FileChange { target, before, after: Some(after) }.check_writable()
    }

    /// Computes the change that undoes `edit`. Later changes to other parts of the file are
    /// preserved.
    pub fn from_undo(edit: &AppliedEdit) -> Result<FileChange, Error> {
        let target = files::resolve_symlinks(&edit.target);
        let original = edit
            .backup
            .as_deref()
            .map(|path| fs::read_to_string(path).map_err(io_error_at(path)))
            .transpose()?;
        let before = read_target(&target)?;
        // The process exited before it wrote the edit, or the user has reverted it.
        if before == original {
            return Ok(FileChange { target, before, after: original });
        }
        let before = before.ok_or_else(|| edit_error(&target, "it no longer exists".into()))?;
        let original_text = original.as_deref().unwrap_or_default();
        let after = match edit.operation.apply(original_text) {
            Ok(applied) if applied == before => original,
            _ => Some(
                edit.operation
                    .revert(&before, original_text)
                    .map_err(|reason| edit_error(&target, reason))?,
            ),
        };
        // A file that the edit created is deleted if it has no other content.
        let is_blank = |text: &String| text.trim().is_empty() || json::is_empty_object(text);
        let after = after.filter(|text| edit.backup.is_some() || !is_blank(text));
        FileChange { target, before: Some(before), after }.check_writable()
    }

    /// Fails if the change would modify a read-only file, which a rename would otherwise replace.
    fn check_writable(self) -> Result<FileChange, Error> {
        let is_read_only =
            fs::metadata(&self.target).is_ok_and(|metadata| metadata.permissions().readonly());
        match is_read_only && !self.is_empty() {
            true => Err(edit_error(&self.target, "it is read-only".into())),
            false => Ok(self),
        }
    }

    /// Returns the source text of the value at `path` in `self.before`, if that is JSON and has
    /// one.
    pub fn find_json_before(&self, path: &[String]) -> Option<&str> {
        json::get_value(self.before.as_deref()?, path).ok()?
    }

    /// Returns `true` if the file's content would not change.
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// Formats the change as a unified diff, without file names.
    pub fn to_unified_diff(&self) -> String {
        let [before, after] =
            [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        similar::TextDiff::from_lines(before, after).unified_diff().context_radius(2).to_string()
    }

    /// Writes the change, atomically unless the file has hard links. Fails if the file was modified
    /// after the change was computed.
    pub(crate) fn commit(&self) -> Result<(), Error> {
        if read_target(&self.target)? != self.before {
            return Err(edit_error(&self.target, "it changed while the diff was shown".into()));
        }
        // Claude Code later adds credentials to its JSON files.
        let mode = if self.target.extension().is_some_and(|extension| extension == "json") {
            0o600
        } else {
            0o666
        };
        let result = match &self.after {
            _ if self.is_empty() => Ok(()),
            Some(text) if files::has_hard_links(&self.target) => {
                files::write_in_place(&self.target, text.as_bytes())
            }
            Some(text) => (self.target.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| files::write_atomically(&self.target, text.as_bytes(), mode)),
            None => fs::remove_file(&self.target),
        };
        result.map_err(io_error_at(&self.target))
    }
}

fn read_target(path: &Path) -> Result<Option<String>, Error> {
    match files::ignore_not_found(path, fs::metadata(path))? {
        Some(metadata) if !metadata.is_file() => {
            Err(edit_error(path, "it is not a regular file".into()))
        }
        Some(metadata) if metadata.len() > MAX_FILE_BYTES => {
            Err(edit_error(path, "it is larger than the limit of 64 MiB".into()))
        }
        _ => files::read_text(path),
    }
}

fn edit_error(path: &Path, reason: String) -> Error {
    Error::Edit { path: path.to_owned(), reason }
}
