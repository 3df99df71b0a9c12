//! Creates the client through which a job sends its model requests.

use insights_core::model::session::Session;
use insights_spawn::{Frontend, ModelClient, ModelClientOptions};

use super::run_store::RunStore;
use crate::context::defaults;
use crate::{AgentChoice, Context, Error};

impl Context<'_> {
    pub(crate) fn create_model_client<'a, F: Frontend>(
        &'a self,
        choice: &AgentChoice,
        store: &'a RunStore,
        frontend: &'a mut F,
        sessions: &[Session],
    ) -> Result<ModelClient<'a, F>, Error> {
        let models = sessions
            .iter()
            .filter_map(|session| Some((session.engine, session.last_model()?.to_owned())));
        let options = ModelClientOptions {
            max_attempts: choice.attempts.unwrap_or(defaults::ATTEMPTS),
            budget_usd: choice.budget_usd,
            last_used_models: models.collect(),
            ..ModelClientOptions::default()
        };
        Ok(ModelClient::new(self.build_access(choice, store)?, frontend, options))
    }

    /// Creates a client that defaults to the `smallModel` setting instead of `model`.
    pub(crate) fn create_small_model_client<'a, F: Frontend>(
        &'a self,
        choice: &AgentChoice,
        store: &'a RunStore,
        frontend: &'a mut F,
    ) -> Result<ModelClient<'a, F>, Error> {
        let mut client = self.create_model_client(choice, store, frontend, &[])?;
        client.use_small_model(choice.model.clone().or(self.settings()?.small_model.clone()));
        Ok(client)
    }
}
