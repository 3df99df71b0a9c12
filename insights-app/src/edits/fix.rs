//! Applies and undoes the fix for a finding.

use insights_core::model::finding::Finding;
use insights_core::model::scan_summary::FindingKey;
use insights_store::{EditOperation, FileChange, Filters, Fix};

use crate::analysis::fix_decision::{FixDecision, list_contexts};
use crate::{Context, Error, Query};

/// A fix that is planned but not yet applied.
#[derive(Clone, Debug)]
pub struct FixPlan {
    /// The finding to fix.
    pub finding: Finding,
    /// The file change, or `None` if the fix is manual.
    pub change: Option<FileChange>,
    /// The values that will still override the change in some sessions.
    pub overrides: Vec<String>,
    operation: Option<EditOperation>,
    key: FindingKey,
    filters: Filters,
}

/// An undo that is planned but not yet applied.
#[derive(Clone, Debug)]
pub struct UndoPlan {
    /// The fix.
    pub fix: Fix,
    /// The file change that reverts the fix, or `None` if the fix is manual.
    pub change: Option<FileChange>,
}

impl Context<'_> {
    /// Plans the fix for the scan finding identified by `number_or_id`, without applying it.
    pub fn propose_fix(&self, number_or_id: &str, query: Option<&Query>) -> Result<FixPlan, Error> {
        let (finding, scan_data) = self.find_finding(number_or_id, query)?;
        let metrics = finding.scan_metrics.clone().expect("every scan finding has metrics");
        let (edit, overrides) = match self.decide_fix(&metrics, &list_contexts(&scan_data))? {
            FixDecision::Manual => (None, Vec::new()),
            FixDecision::Edit { path, operation, overrides } => {
                (Some((path, operation)), overrides)
            }
            FixDecision::AlreadyFixed(reason) => return Err(Error::AlreadyFixed(reason)),
            FixDecision::Blocked(reason) => return Err(Error::FixBlocked(reason)),
        };
        let change = edit
            .as_ref()
            .map(|(path, operation)| FileChange::from_operation(path, operation))
            .transpose()?;
        // Another process can apply the same edit between planning and this read.
        if let Some(change) = change.as_ref().filter(|change| change.is_empty()) {
            return Err(Error::AlreadyFixed(format!("{} has the change", change.target.display())));
        }
        Ok(FixPlan {
            finding,
            change,
            operation: edit.map(|(_, operation)| operation),
            overrides,
            key: metrics.key,
            filters: scan_data.run.filters,
        })
    }

    /// Applies `plan`. For a manual fix, only records the date.
    pub fn apply_fix(&self, plan: FixPlan) -> Result<Fix, Error> {
        let FixPlan { finding, change, operation, key, filters, .. } = plan;
        let fix = Fix {
            key: Some(key),
            filters,
            ..Fix::new(finding.id, finding.action.lead, self.app.now())
        };
        Ok(self.app.home.fixes().apply(fix, change.as_ref().zip(operation.as_ref()))?)
    }

    /// Plans the undo of the fix with `id_prefix`, or of the newest fix, without applying it.
    pub fn propose_undo(&self, id_prefix: Option<&str>) -> Result<UndoPlan, Error> {
        let fix = self.find_fix(id_prefix.unwrap_or_default(), |fix| fix.undone_at.is_none())?;
        Ok(UndoPlan { change: fix.edit.as_ref().map(FileChange::from_undo).transpose()?, fix })
    }

    /// Applies the undo in `plan`.
    pub fn apply_undo(&self, plan: UndoPlan) -> Result<Fix, Error> {
        Ok(self.app.home.fixes().undo(plan.fix, plan.change.as_ref(), self.app.now())?)
    }
}
