//! Lists, loads and clears stored runs.

use insights_core::base::time::Millis;
use insights_core::model::finding::{AnalyzerKind, RunState};
use insights_core::model::step_error::StepError;
use insights_store::StoredRun;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Context, Error};

/// The history, newest first.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RunList {
    /// The runs.
    pub runs: Vec<RunSummary>,
    /// An error for each line that could not be read.
    #[serde(skip)]
    pub warnings: Vec<insights_store::Error>,
}

/// A summary of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    /// Its id.
    pub run_id: String,
    /// When it started.
    pub created_at: Millis,
    /// Its final state.
    pub state: RunState,
    /// The number of findings that passed validation.
    pub findings: usize,
    /// The agent CLI or rule set that analysed the statistics.
    pub agent_kind: Option<AnalyzerKind>,
    /// Why it was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<StepError>,
}

impl Context<'_> {
    /// Lists all stored runs, newest first.
    pub fn list_runs(&self) -> Result<RunList, Error> {
        let mut list = RunList { runs: Vec::new(), warnings: Vec::new() };
        for run in self.app.home.history().read_newest_first()? {
            match run {
                Ok(StoredRun { set, .. }) => list.runs.push(RunSummary {
                    run_id: set.run_id,
                    created_at: set.created_at,
                    state: set.verdict.state,
                    findings: set.verdict.findings.len(),
                    agent_kind: set.agent.map(|agent| agent.kind),
                    refusal: set.verdict.refusal,
                }),
                Err(error) => list.warnings.push(error),
            }
        }
        Ok(list)
    }

    /// Loads the run whose ID starts or ends with `id`, or the latest run if `id` is `None`.
    pub fn load_run(&self, id: Option<&str>) -> Result<StoredRun, Error> {
        let mut run = id.map_or_else(|| self.find_latest_run(), |id| self.find_run_by_id(id))?;
        run.set.investigations = self.app.home.history().list_investigations(&run.set.run_id);
        Ok(run)
    }

    /// Like [`Context::load_run`], but if `id` is `None`, prefers the newest run that was not refused.
    pub fn load_run_with_findings(&self, id: Option<&str>) -> Result<StoredRun, Error> {
        let (run, is_refused) =
            (self.load_run(id)?, |run: &StoredRun| run.set.verdict.state == RunState::Refused);
        if id.is_some() || !is_refused(&run) {
            return Ok(run);
        }
        Ok(self
            .app
            .home
            .history()
            .read_newest_first()?
            .flatten()
            .find(|run| !is_refused(run))
            .unwrap_or(run))
    }

    /// Returns the run that was displayed last. That is not always the newest stored run, because a
    /// scan that repeats an earlier one is not stored again.
    fn find_latest_run(&self) -> Result<StoredRun, Error> {
        let history = self.app.home.history();
        let newest_run = history.read_newest_first()?.flatten().next().ok_or_else(|| {
            Error::NotFound("the history is empty; `insights scan` adds to it".to_owned())
        })?;
        let last_scan = history.read_last_scan().filter(|last_scan| last_scan.is_latest_repeat);
        Ok(last_scan
            .and_then(|last_scan| history.find_baseline(AnalyzerKind::Rules, &last_scan.filters))
            .unwrap_or(newest_run))
    }

    fn find_run_by_id(&self, id: &str) -> Result<StoredRun, Error> {
        let (runs, id) =
            (self.app.home.history().read_newest_first()?.flatten(), &id.to_lowercase());
        let mut matching =
            runs.filter(|run| run.set.run_id.starts_with(id) || run.set.run_id.ends_with(id));
        match (matching.next(), matching.next()) {
            (Some(run), None) => Ok(run),
            (None, _) => Err(Error::NotFound(format!(
                "no run has the id `{id}`; see `insights history list`"
            ))),
            _ => Err(Error::Ambiguous(format!("several runs match `{id}`; give more of the id"))),
        }
    }

    /// Deletes all stored runs, and the cached model responses about conversations.
    pub fn clear_history(&self) -> Result<(), Error> {
        self.app.home.clear_responses()?;
        Ok(self.app.home.history().clear()?)
    }
}
