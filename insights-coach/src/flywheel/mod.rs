//! Finds recurring corrections, and proposes edits of the agents' instruction files for the user to
//! review.

mod classifier;
mod corrections;
mod instruction_edit;
mod instruction_files;
mod patterns;

use std::collections::BTreeSet;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::model::session::Session;
use insights_spawn::{Frontend, JobError, JobUsage, ModelClient};
use insights_store::{CorrectionPattern, Fix};
use rayon::prelude::*;
use serde::Serialize;

pub use self::classifier::CorrectionKind;
pub use self::corrections::{Correction, SessionCorrections};
pub use self::instruction_edit::InstructionEdit;
pub use self::instruction_files::InstructionFileSet;
pub use self::patterns::{Evidence, Pattern, PatternClass};

/// The corrections and patterns found in a set of sessions.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CorrectionReport {
    /// The corrections, oldest first.
    pub corrections: Vec<Correction>,
    /// The sessions that were searched.
    pub sessions: Vec<SessionCorrections>,
    /// The recurring patterns; `null` unless pattern detection was requested.
    pub patterns: Option<Vec<Pattern>>,
    /// The reasons why patterns or corrections were omitted.
    pub dropped: Vec<String>,
    /// The patterns whose edits were applied earlier.
    pub applied: Vec<AppliedPattern>,
    /// The model usage of this run.
    #[serde(flatten)]
    pub job_usage: JobUsage,
    /// The files that a pattern's edit may modify.
    #[serde(skip)]
    pub instruction_files: InstructionFileSet,
    /// Whether `patterns` came from a model's response, new or cached.
    #[serde(skip)]
    pub has_consulted_model: bool,
}

/// A pattern whose edit was applied, and its recurrences since then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AppliedPattern {
    /// The ID of the fix.
    pub id: String,
    /// The pattern's name.
    pub name: String,
    /// The time at which the edit was applied.
    pub applied_at: Millis,
    /// The number of sessions that were active after `applied_at`.
    pub sessions_since: usize,
    /// The IDs of later corrections that repeat the pattern.
    #[serde(rename = "cameBack")]
    pub recurrences: BTreeSet<String>,
    #[serde(skip)]
    pattern: CorrectionPattern,
}

impl CorrectionReport {
    /// Finds the corrections in `sessions`, and those that repeat a pattern in `fixes`, without any
    /// model request.
    pub fn from_sessions(sessions: &[Session], fixes: Vec<Fix>) -> CorrectionReport {
        let (session_corrections, corrections): (Vec<_>, Vec<_>) =
            sessions.par_iter().map(corrections::find_corrections).unzip();
        let mut corrections: Vec<Correction> = corrections.into_iter().flatten().collect();
        corrections.sort_by_key(|correction| correction.at);
        let to_applied_pattern = |fix: Fix| {
            let pattern = fix.correction_pattern.filter(|_| fix.undone_at.is_none())?;
            let is_recurrence = |correction: &&Correction| {
                correction.at > fix.applied_at
                    && pattern
                        .quotes
                        .iter()
                        .any(|quote| classifier::is_similar(quote, &correction.text))
            };
            Some(AppliedPattern {
                recurrences: corrections
                    .iter()
                    .filter(is_recurrence)
                    .map(|correction| correction.id.clone())
                    .collect(),
                sessions_since: sessions
                    .iter()
                    .filter(|session| session.last_activity_at > fix.applied_at)
                    .count(),
                id: fix.id,
                name: fix.action,
                applied_at: fix.applied_at,
                pattern,
            })
        };
        let applied = fixes.into_iter().filter_map(to_applied_pattern).collect();
        let (dropped, job_usage, instruction_files) = Default::default();
        CorrectionReport {
            corrections,
            sessions: session_corrections,
            patterns: None,
            dropped,
            applied,
            job_usage,
            instruction_files,
            has_consulted_model: false,
        }
    }

    /// Requests a model to group the corrections that no applied pattern addresses. No request is
    /// sent unless they span two sessions, or one is later than an applied pattern. Runs with the
    /// same `query_hash` overwrite each other's cached response.
    pub async fn find_patterns(
        &mut self,
        instruction_files: InstructionFileSet,
        query_hash: Hash64,
        client: &mut ModelClient<'_, impl Frontend>,
    ) -> Result<(), JobError> {
        let is_addressed = |correction: &&Correction| {
            self.applied.iter().any(|applied| applied.pattern.corrections.contains(&correction.id))
        };
        let corrections: Vec<_> =
            self.corrections.iter().filter(|correction| !is_addressed(correction)).collect();
        let needs_model_request = corrections.iter().any(|correction| {
            correction.session_id != corrections[0].session_id
                || self.applied.iter().any(|applied| applied.applied_at < correction.at)
        });
        let input = patterns::PatternInput {
            corrections,
            applied: &self.applied,
            instruction_files: &instruction_files,
        };
        let result = if needs_model_request {
            input.group_corrections(query_hash, client).await?
        } else {
            Default::default()
        };
        for applied in &mut self.applied {
            let matching = result.recurrences.iter().filter(|(fix_id, _)| *fix_id == applied.id);
            applied.recurrences.extend(matching.map(|(_, correction_id)| correction_id.clone()));
        }
        (self.patterns, self.dropped) = (Some(result.patterns), result.dropped);
        self.has_consulted_model = needs_model_request;
        (self.job_usage, self.instruction_files) = (client.job_usage().clone(), instruction_files);
        Ok(())
    }

    /// Returns the correction with this `id`.
    pub fn find_correction(&self, id: &str) -> Option<&Correction> {
        self.corrections.iter().find(|correction| correction.id == id)
    }
}
