//! Suggests the user's next message in a session.

use std::path::Path;

use insights_coach::suggestion;
use insights_coach::suggestion::{SpeculationOptions, Suggestion};
use insights_core::model::session::Session;
use insights_sessions::is_local_directory;
use insights_spawn::{Frontend, run_until_cancelled};

use crate::context::session_selector::find_working_dir;
use crate::{AgentChoice, Context, Error, JobResult};

impl Context<'_> {
    /// Suggests the user's next message. If `speculate` is `true`, the agent CLI also responds to
    /// that message, read-only and with the user's default model, for [`Context::accept_suggestion`].
    pub async fn suggest(
        &self,
        session: &Session,
        speculate: bool,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<Suggestion>, Error> {
        let (store, default_model) =
            (self.create_run_store()?, choice.model.clone().or(self.settings()?.model.clone()));
        let working_dir = find_working_dir(session).unwrap_or(&session.project);
        if speculate && !is_local_directory(working_dir) {
            return Err(Error::NotFound(format!(
                "the session's working directory, {working_dir}, is not on this machine"
            )));
        }
        let speculation = speculate.then_some(SpeculationOptions {
            working_dir: Path::new(working_dir),
            model: default_model.as_deref(),
        });
        let mut client = self.create_small_model_client(choice, &store, frontend)?;
        let result = run_until_cancelled(
            cancel,
            suggestion::suggest_next_message(session, self.now(), speculation, &mut client),
        )
        .await;
        drop(client);
        Ok(store.into_result(result))
    }

    /// Returns the cached result of a speculative run, unless `session` has changed since. Spawns
    /// no process.
    pub fn accept_suggestion(&self, session: &Session) -> Result<Suggestion, Error> {
        Ok(suggestion::load_speculation(session, &self.create_run_store()?)?)
    }
}
