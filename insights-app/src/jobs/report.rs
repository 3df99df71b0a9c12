//! Generates the coaching report.

use insights_coach::report::CoachingReport;
use insights_spawn::{Frontend, run_until_cancelled};

use crate::{AgentChoice, Context, Error, JobResult, Query, WithWarnings};

impl Context<'_> {
    /// Computes a report's statistics without calling a model. The period defaults to all time.
    pub fn build_local_report(&self, query: &Query) -> Result<WithWarnings<CoachingReport>, Error> {
        Ok(self.load_conversations(query)?.map(|sessions| CoachingReport::from_sessions(&sessions)))
    }

    /// Generates the full report. Responses received before `cancel` completes stay cached.
    pub async fn generate_report(
        &self,
        query: &Query,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<CoachingReport>, Error> {
        let (WithWarnings { value: sessions, warnings }, store) =
            (self.load_conversations(query)?, self.create_run_store()?);
        store.add_warnings(warnings);
        let mut report = CoachingReport::from_sessions(&sessions);
        let mut client = self.create_model_client(choice, &store, frontend, &sessions)?;
        let result = run_until_cancelled(
            cancel,
            report.generate_coaching(&sessions, self.compute_query_hash(query)?, &mut client),
        )
        .await;
        drop(client);
        Ok(store.into_result(result.map(|()| report)))
    }
}
