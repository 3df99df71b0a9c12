//! Has a model turn the user's question into a pin.

use insights_core::protocol::pin_proposal::{self, ProposedDefinition};
use insights_spawn::{Frontend, ModelRequest, run_until_cancelled};

use crate::context::defaults;
use crate::{AgentChoice, Context, Error, JobResult, NewPin, Query};

impl Context<'_> {
    /// Has a model turn `question` into a valid pin, without saving it. The result is `None` if no
    /// metric answers the question.
    pub async fn propose_pin(
        &self,
        question: &str,
        query: &Query,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<Option<NewPin>>, Error> {
        let (records, store) = (self.load_all_records(query)?.value, self.create_run_store()?);
        if records.is_empty() {
            return Err(Error::NotFound(
                "there are no sessions to try a proposal on; check --since and any filter"
                    .to_owned(),
            ));
        }
        let mut client = self.create_model_client(choice, &store, frontend, &[])?;
        client.options.last_used_models = records
            .iter()
            .filter_map(|record| Some((record.engine, record.main_model()?.to_owned())))
            .collect();
        client.options.max_attempts = choice.attempts.unwrap_or(defaults::PIN_PROPOSAL_ATTEMPTS);
        client.options.content_description =
            "your question, and the lists of metrics and dimensions; no statistic".to_owned();
        let validate_proposal = |proposal: ProposedDefinition| {
            if proposal.metric.is_empty() {
                return Ok(None);
            }
            proposal.validate(&records, query.zone())?;
            Ok(Some(NewPin {
                name: proposal.name,
                metric: proposal.metric,
                by: proposal.by,
                question: Some(question.to_owned()),
            }))
        };
        let request =
            ModelRequest { prompt: pin_proposal::build_prompt(question), cache_key: None };
        let result = run_until_cancelled(
            cancel,
            client.send_request("Waiting for a proposal", request, validate_proposal),
        )
        .await;
        drop(client);
        Ok(store.into_result(result))
    }
}
