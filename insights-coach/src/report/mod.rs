//! The coaching report: locally computed statistics, and model-generated sections on how the user
//! works with agents.

mod counter;
mod facet_extraction;
mod facets;
mod section;
mod section_generation;
mod section_prompts;
mod session_summary;
mod statistics;

use insights_core::base::hash::Hash64;
use insights_core::model::session::Session;
use insights_spawn::{Frontend, JobError, JobUsage, ModelClient};
use rayon::prelude::*;
use serde::Serialize;

pub use self::counter::Counter;
pub use self::facet_extraction::FacetFailure;
pub use self::facets::FacetCounts;
pub use self::section::{Item, ItemKind, Quote, Section};
pub use self::session_summary::SessionSummary;
pub use self::statistics::{ParallelActivity, ReportStatistics};

/// A report on how the user works with agents.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CoachingReport {
    /// The totals over all sessions.
    pub statistics: ReportStatistics,
    /// The model-generated part; `null` in a local report.
    pub coaching: Option<Coaching>,
    /// The summary of each session, oldest first.
    pub sessions: Vec<SessionSummary>,
}

/// The model-generated content of a report that passed validation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Coaching {
    /// Aggregate counts over the sessions that have a facet.
    pub facets: FacetCounts,
    /// The number of substantive sessions that are deferred to a later run.
    #[serde(rename = "waiting")]
    pub pending_count: usize,
    /// The substantive sessions that were unreadable, or whose facet request failed.
    pub failed: Vec<FacetFailure>,
    /// The number of sessions that the sections take examples from. The newest are used.
    pub examples_from: usize,
    /// The four-part overview.
    #[serde(rename = "glance")]
    pub overview: Section,
    /// The seven sections.
    pub sections: Vec<Section>,
    /// The model usage of this run.
    #[serde(flatten)]
    pub job_usage: JobUsage,
}

impl CoachingReport {
    /// Computes the statistics of `sessions`, without any model request.
    pub fn from_sessions(sessions: &[Session]) -> CoachingReport {
        let summaries: Vec<_> = sessions.par_iter().map(SessionSummary::from_session).collect();
        CoachingReport {
            statistics: ReportStatistics::from_sessions(sessions, &summaries),
            coaching: None,
            sessions: summaries,
        }
    }

    /// Returns `true` if at least one section was generated.
    pub fn has_sections(&self) -> bool {
        self.coaching
            .iter()
            .flat_map(|coaching| &coaching.sections)
            .any(|section| section.missing.is_none())
    }

    /// Returns the default file name. A report without sections has its own, so that it does not
    /// overwrite a generated report.
    pub fn file_name(&self) -> &'static str {
        if self.has_sections() { "report.html" } else { "report-local.html" }
    }

    /// Extracts facets from the substantive `sessions` and generates the sections. `sessions` must
    /// be the slice that this report was built from. Reports with the same `query_hash` overwrite
    /// each other's cached sections.
    pub async fn generate_coaching(
        &mut self,
        sessions: &[Session],
        query_hash: Hash64,
        client: &mut ModelClient<'_, impl Frontend>,
    ) -> Result<(), JobError> {
        let substantive =
            sessions.iter().zip(&self.sessions).filter(|(_, summary)| summary.is_substantive());
        let mut substantive: Vec<&Session> = substantive.map(|(session, _)| session).collect();
        substantive.sort_by_key(|session| std::cmp::Reverse(session.last_activity_at));
        let later_stages = section_prompts::plan_stages(substantive.len());
        let facet_extraction::FacetExtraction { facets: session_facets, pending_count, failures } =
            facet_extraction::extract_facets(&substantive, &later_stages, client).await?;
        let counts = FacetCounts::from_facets(&session_facets);
        let section_input = section_generation::SectionInput::new(
            &self.statistics,
            &counts,
            &session_facets,
            query_hash,
        );
        let sections = section_input.generate_sections(client).await?;
        self.coaching = Some(Coaching {
            overview: section_input.generate_overview(&sections, client).await?,
            examples_from: section_input.example_count(),
            facets: counts,
            pending_count,
            failed: failures,
            sections,
            job_usage: client.job_usage().clone(),
        });
        Ok(())
    }
}
