//! Applies an edit that is not for a scan finding, such as those of `init` and `flywheel`.

use std::path::PathBuf;

use insights_store::{CorrectionPattern, EditOperation, FileChange, Fix};

use crate::{Context, Error};

/// An edit for the user to approve.
#[derive(Debug)]
pub struct ProposedEdit {
    /// Its ID for `insights fix undo`.
    pub id: String,
    /// A description of the edit.
    pub title: String,
    /// The file to edit.
    pub path: PathBuf,
    operation: EditOperation,
    pub(crate) correction_pattern: Option<CorrectionPattern>,
}

impl ProposedEdit {
    pub(crate) fn new(
        id: String,
        title: String,
        path: PathBuf,
        operation: EditOperation,
    ) -> ProposedEdit {
        ProposedEdit { id, title, path, operation, correction_pattern: None }
    }

    /// Computes the change to the current file. Returns `None` if the file already has the edit, or
    /// has a user's value for one of its JSON keys.
    pub fn compute_change(&self) -> Result<Option<FileChange>, Error> {
        let change = FileChange::from_operation(&self.path, &self.operation)?;
        let has_user_value = matches!(&self.operation, EditOperation::JsonKeys(keys) if keys.iter().any(|key| change.find_json_before(&key.path).is_some()));
        Ok((!has_user_value && !change.is_empty()).then_some(change))
    }
}

impl Context<'_> {
    /// Applies the `change` that was computed for `edit`, and records it so that it can be undone.
    pub fn apply_edit(&self, edit: &ProposedEdit, change: &FileChange) -> Result<Fix, Error> {
        let fix = Fix {
            correction_pattern: edit.correction_pattern.clone(),
            ..Fix::new(edit.id.clone(), edit.title.clone(), self.app.now())
        };
        Ok(self.app.home.fixes().apply(fix, Some((change, &edit.operation)))?)
    }
}
