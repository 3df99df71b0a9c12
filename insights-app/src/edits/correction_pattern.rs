//! Turns a correction pattern's draft into an edit of an instruction file.

use insights_coach::flywheel::{CorrectionReport, Pattern};
use insights_store::FileChange;

use crate::{Context, Error, ProposedEdit};

impl Context<'_> {
    /// Validates the draft of `pattern` against the current file, and returns the arguments for
    /// [`Context::apply_edit`].
    pub fn propose_pattern(
        &self,
        report: &CorrectionReport,
        pattern: &Pattern,
    ) -> Result<(ProposedEdit, FileChange), Error> {
        let (change, operation, _) = pattern
            .draft
            .to_file_change(&pattern.id, &report.instruction_files)
            .map_err(Error::Draft)?;
        let mut edit = ProposedEdit::new(
            pattern.id.clone(),
            pattern.name.clone(),
            pattern.draft.target.clone(),
            operation,
        );
        edit.correction_pattern = Some(pattern.to_correction_pattern());
        Ok((edit, change))
    }
}
