//! Requests findings from a model.

use insights_core::model::finding::FindingSet;
use insights_core::model::step_error::{PipelineStep, StepError};
use insights_spawn::{Frontend, Run};

use crate::context::defaults;
use crate::{AgentChoice, App, Error, FreeContext, JobResult, Query, with_scoped_thread_pool};

impl App {
    /// Calls [`FreeContext::run`] in a new context.
    pub async fn run(
        &self,
        query: &Query,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<FindingSet>, Error> {
        FreeContext::new(self).run(query, choice, frontend, cancel).await
    }
}

impl FreeContext<'_> {
    /// Executes the eight steps of a run, until they finish or `cancel` completes. A refused run
    /// also returns a finding set.
    ///
    /// The licence check is one of the steps, so its failure is a refusal. The key is checked again,
    /// against the clock, after the preview is confirmed.
    pub async fn run(
        &self,
        query: &Query,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<FindingSet>, Error> {
        let (period, store) = (self.resolve_period(query)?, self.create_run_store()?);
        let load_records = || {
            let result =
                with_scoped_thread_pool(|| self.load_records(query, period)).map_err(|error| {
                    StepError::new(PipelineStep::Window, error, "Check the path, and run again.")
                })?;
            store.add_warnings(result.warnings);
            Ok(result.value)
        };
        let mut run = Run::new(self.build_access(choice, &store)?, &load_records);
        (run.period, run.filters) = (period, self.build_filters(query)?);
        run.limits = self.settings()?.window.limits();
        run.attempts = choice.attempts.unwrap_or(defaults::ATTEMPTS);
        let set = run.start(frontend, cancel).await;
        Ok(store.into_result(set))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn run_future_is_send_and_can_be_cancelled_before_it_starts() {
        let directory = tempfile::tempdir().unwrap();
        let app = App::new(
            crate::DataDirs::from_directory(directory.path()),
            crate::Policy::new(None).unwrap(),
        );
        let (query, choice) = Default::default();
        let mut confirm = |_: &crate::Preview| true;
        let run = app.run(&query, &choice, &mut confirm, std::future::ready(()));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let result = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(run)).join());
        assert_eq!(result.unwrap().unwrap().value, Err(crate::JobError::Cancelled));
    }
}
