//! The run pipeline: discovery, probe, window, licence, preview, spawn, validate, store.

use insights_core::analysis::window::{SessionWindow, WindowLimits};
use insights_core::base::time::Period;
use insights_core::model::finding::{FindingSet, ValidationResult};
use insights_core::model::record::Record;
use insights_core::model::step_error::StepError;
use insights_core::protocol::payload::Payload;
use insights_core::protocol::response::FindingsResponse;
use insights_store::{Filters, StoredRun};
use insights_validate::PayloadIndex;

use crate::client::access::Access;
use crate::client::frontend::{Frontend, Progress};
use crate::client::job_error::{JobError, cancelled_error, run_until_cancelled};
use crate::client::preview::Job;
use crate::client::retry::send_with_retries;

/// A function that loads the records from which a run selects its window.
pub type Records<'a> = &'a (dyn Fn() -> Result<Vec<Record>, StepError> + Sync);

/// The inputs of one run.
#[non_exhaustive]
pub struct Run<'a> {
    /// The agent CLI, licence, clock and store.
    pub access: Access<'a>,
    /// Loads the records to select from.
    pub records: Records<'a>,
    /// The period to analyse.
    pub period: Period,
    /// The minimum and maximum number of sessions.
    pub limits: WindowLimits,
    /// The filters that are stored with the run and select its baseline.
    pub filters: Filters,
    /// The maximum number of attempts at a response that passes validation.
    pub attempts: u8,
}

impl<'a> Run<'a> {
    /// Creates a run over all time, with default limits and one attempt.
    pub fn new(access: Access<'a>, records: Records<'a>) -> Run<'a> {
        let (limits, filters) = Default::default();
        Run { access, records, period: Period::ALL, limits, filters, attempts: 1 }
    }

    /// Runs the pipeline until it ends or `cancel` completes. A refused run is also returned as a
    /// finding set, so the error is never [`JobError::Refused`].
    pub async fn start(
        &self,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<FindingSet, JobError> {
        let store = self.access.store;
        let mut run = StoredRun::new((self.access.clock)(), self.filters.clone());
        if let Err(error) = self.access.check_license() {
            return Ok(FindingSet { verdict: error.into(), ..run.set });
        }
        let result = run_until_cancelled(cancel, self.run_steps(frontend, &mut run)).await;
        let is_cancelled = result == Err(JobError::Cancelled);
        run.set.verdict = match result {
            Ok(validation_result) => validation_result,
            Err(JobError::Refused(mut error)) => {
                if run.raw_output.as_ref().is_some_and(|output| !output.is_empty()) {
                    error.hint += " `insights history raw` shows what it printed.";
                }
                error.into()
            }
            Err(JobError::Cancelled) if run.payload.is_some() => cancelled_error().into(),
            Err(error) => return Err(error),
        };
        let analyzer_kind = run.set.agent.as_ref().map(|agent| agent.kind);
        if let Some(previous) = analyzer_kind.and_then(|kind| store.baseline(kind, &self.filters)) {
            run.set.compare_with(&previous);
        }
        store.keep_run(&run);
        if is_cancelled { Err(JobError::Cancelled) } else { Ok(run.set) }
    }

    /// Runs the steps and updates `run` after each, so that a failed run retains the earlier
    /// results.
    async fn run_steps(
        &self,
        frontend: &mut impl Frontend,
        run: &mut StoredRun,
    ) -> Result<ValidationResult, JobError> {
        let access = &self.access;
        let agent = access.select_agent(frontend).await?;
        run.set.agent = Some(agent.to_analyzer());
        if let Err((error, raw_output)) = access.ensure_probed(&agent, frontend).await {
            run.raw_output = raw_output;
            return Err(error.into());
        }

        frontend.progress(Progress::Reading);
        let window = SessionWindow::select((self.records)()?, self.period, self.limits).map_err(
            |error| {
                run.set.window = Some(error.summary);
                StepError::from(error)
            },
        )?;
        run.set.window = Some(window.summary);

        let (payload, command) =
            (Payload::new(&window), access.prepare_command::<FindingsResponse>(&agent).await?);
        let job = Job::Run { window: window.summary, omitted_row_count: payload.omitted_row_count };
        let mut preview = access.build_preview(
            job,
            &agent,
            command.arguments(),
            payload.to_stdin(),
            self.attempts,
        );
        let mut engine_records =
            window.records.iter().filter(|record| record.engine == agent.engine());
        let last_used_model = engine_records.find_map(Record::main_model);
        access.confirm_preview(frontend, &mut preview, last_used_model).await?;

        run.payload = Some(preview.text.clone());
        frontend.progress(Progress::Asking(agent));
        let payload_index =
            PayloadIndex::parse(&payload.statistics).expect("a payload starts with its statistics");
        let validate = |response: &str| {
            let result = insights_validate::validate_response(&payload_index, response);
            result.refusal.clone().map_or(Ok(result), Err)
        };
        let on_attempt = |attempt| frontend.progress(Progress::Checked(attempt));
        let response =
            send_with_retries(&command, &preview.text, self.attempts, validate, on_attempt, |_| {
                true
            })
            .await;
        (run.set.usage, run.raw_output) = (response.usage, Some(response.raw_output));
        command.close().await?;
        Ok(response.result?)
    }
}
