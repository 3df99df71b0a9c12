//! Generates a session's recap.

use insights_coach::recap;
use insights_coach::recap::Recap;
use insights_core::base::time::Millis;
use insights_core::model::session::Session;
use insights_spawn::{Frontend, run_until_cancelled};

use crate::{AgentChoice, Context, Error, JobResult};

impl Context<'_> {
    /// Generates the recap of `session`. If `min_idle_time` is set, does so only if the session has
    /// been idle for that long.
    pub async fn generate_recap(
        &self,
        session: &Session,
        min_idle_time: Option<Millis>,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<Recap>, Error> {
        let store = self.create_run_store()?;
        let mut client = self.create_small_model_client(choice, &store, frontend)?;
        let recap = run_until_cancelled(
            cancel,
            recap::generate_recap(session, (min_idle_time, self.now()), &mut client),
        )
        .await;
        drop(client);
        Ok(store.into_result(recap))
    }
}
