//! Stores applied fixes, so that they can be undone and their effect measured.

use std::fs;
use std::path::PathBuf;

use insights_core::base::time::Millis;
use insights_core::model::scan_summary::FindingKey;
use serde::{Deserialize, Serialize};

use crate::{AppliedEdit, DataDirs, EditOperation, Error, FileChange, Filters, files, journal};

/// An applied fix: a file edit, or a manual change that the user adopted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    /// The id of the finding that it addresses, or a name for the edit.
    pub id: String,
    /// The time at which it was applied.
    pub applied_at: Millis,
    /// The time at which it was undone.
    pub undone_at: Option<Millis>,
    /// The finding's key, or `None` if the edit is not from a scan.
    pub key: Option<FindingKey>,
    /// The finding's first sentence.
    pub action: String,
    /// The filters of the scan.
    pub filters: Filters,
    /// The file edit, or `None` for a manual fix.
    pub edit: Option<AppliedEdit>,
    /// The corrections that it addresses, if it is from `flywheel`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "lesson")]
    pub correction_pattern: Option<CorrectionPattern>,
}

impl Fix {
    /// Creates a fix that is not from a scan, with no edit yet.
    pub fn new(id: String, action: String, applied_at: Millis) -> Fix {
        Fix {
            id,
            applied_at,
            undone_at: None,
            key: None,
            action,
            filters: Filters::default(),
            edit: None,
            correction_pattern: None,
        }
    }
}

/// The recurring correction that an edit to an instruction file is intended to prevent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CorrectionPattern {
    /// The general rule that the corrections express.
    pub principle: String,
    /// Quotes from the user's messages.
    pub quotes: Vec<String>,
    /// The ids of those corrections.
    pub corrections: Vec<String>,
}

/// The journal of fixes, with backups of the edited files.
#[derive(Clone, Debug)]
pub struct FixStore {
    directory: PathBuf,
}

impl DataDirs {
    /// Returns the store of fixes in the data directory.
    pub fn fixes(&self) -> FixStore {
        FixStore { directory: self.data.join("fixes") }
    }
}

impl FixStore {
    fn journal_file(&self) -> PathBuf {
        self.directory.join("fixes.jsonl")
    }

    /// Returns the latest state of every fix, newest first, and an error for each unreadable line.
    pub fn list(&self) -> (Vec<Fix>, Vec<Error>) {
        let (mut fixes, errors) = journal::read_latest_by_key(self.journal_file(), |fix: &Fix| {
            (fix.id.clone(), fix.applied_at)
        });
        fixes.sort_by_key(|fix| std::cmp::Reverse(fix.applied_at));
        (fixes, errors)
    }

    /// Backs up the file and appends `fix` to the journal before it commits `change`, so that the
    /// fix can always be undone.
    pub fn apply(
        &self,
        mut fix: Fix,
        change: Option<(&FileChange, &EditOperation)>,
    ) -> Result<Fix, Error> {
        let _lock = files::lock_file(&self.directory.join("lock"))?;
        let Some((change, operation)) = change else {
            return journal::append(&self.journal_file(), &fix).map(|()| fix);
        };
        let backup = change.before.as_ref().map(|text| {
            let path = self.directory.join(format!("{}-{}.backup", fix.id, fix.applied_at));
            files::replace_file(&path, text.as_bytes()).map(|()| path)
        });
        fix.edit = Some(AppliedEdit {
            target: change.target.clone(),
            operation: operation.clone(),
            backup: backup.transpose()?,
        });
        journal::append(&self.journal_file(), &fix)?;
        if let Err(error) = change.commit() {
            let _ = journal::append(
                &self.journal_file(),
                &Fix { undone_at: Some(fix.applied_at), ..fix },
            );
            return Err(error);
        }
        Ok(fix)
    }

    /// Commits `change`, which reverts `fix`, and records `fix` as undone at `now`.
    pub fn undo(&self, fix: Fix, change: Option<&FileChange>, now: Millis) -> Result<Fix, Error> {
        let _lock = files::lock_file(&self.directory.join("lock"))?;
        change.map(FileChange::commit).transpose()?;
        let fix = Fix { undone_at: Some(now), ..fix };
        journal::append(&self.journal_file(), &fix)?;
        // Delete the backup: it is no longer needed, and a settings file can contain an API key.
        let _ = fix.edit.iter().flat_map(|edit| &edit.backup).try_for_each(fs::remove_file);
        if let Some(AppliedEdit { operation: EditOperation::File(_), target, backup: None }) =
            &fix.edit
        {
            // This fails unless the directory is now empty.
            let _ = target.parent().map(fs::remove_dir);
        }
        Ok(fix)
    }
}
