//! A client that sends a job's model requests, stage by stage, after one preview.

use std::collections::BTreeMap;
use std::path::Path;

use insights_core::engine::Engine;
use insights_core::model::step_error::{PipelineStep, StepError};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::access::Access;
use super::batch::Batch;
use super::budget::Budget;
use super::cache_key::CacheKey;
use super::estimate::estimate_tokens;
use super::frontend::{Frontend, Progress};
use super::job_error::JobError;
use super::preview::{Job, Plan, Stage};
use super::store::Store;
use super::usage::{JobUsage, UsageTracker};
use crate::cli::agent_cli::AgentCli;
use crate::cli::launch::LaunchMode;
use crate::cli::prepared_command::PreparedCommand;
use crate::cli::read_only::ReadOnlySession;

/// The options of a [`ModelClient`].
#[derive(Clone, Debug, Default)]
pub struct ModelClientOptions {
    /// A description of the data that is sent, for the preview.
    pub content_description: String,
    /// The maximum number of attempts at a response that passes validation.
    pub max_attempts: u8,
    /// The cost limit in US dollars. A request that would exceed it is not started.
    pub budget_usd: Option<f64>,
    /// The most recently used model of each engine. Its price is used if the CLI's default model
    /// runs.
    pub last_used_models: BTreeMap<Engine, String>,
}

/// One request to a model.
#[derive(Clone, Debug)]
pub struct ModelRequest {
    /// The exact text to send.
    pub prompt: String,
    /// The key under which the response is cached, or `None` to disable caching.
    pub cache_key: Option<CacheKey>,
}

/// Sends a job's requests stage by stage. The preview is shown at the first cache miss, so a fully
/// cached job starts no agent CLI.
pub struct ModelClient<'a, F> {
    /// The options, which may be changed until the preview is shown.
    pub options: ModelClientOptions,
    access: Access<'a>,
    frontend: &'a mut F,
    /// `Some` once the preview is confirmed and the probe has passed.
    agent: Option<AgentCli>,
    usage_tracker: UsageTracker,
    prefers_small_model: bool,
}

impl<'a, F: Frontend> ModelClient<'a, F> {
    /// Creates a client without starting any process.
    pub fn new(access: Access<'a>, frontend: &'a mut F, options: ModelClientOptions) -> Self {
        ModelClient {
            options,
            access,
            frontend,
            agent: None,
            usage_tracker: UsageTracker::default(),
            prefers_small_model: false,
        }
    }

    /// Uses `model`, or the agent CLI's small model if it is `None`.
    pub fn use_small_model(&mut self, model: Option<String>) {
        (self.access.model, self.prefers_small_model) = (model, true);
    }

    /// Returns the usage accumulated so far.
    pub fn job_usage(&self) -> &JobUsage {
        &self.usage_tracker.job_usage
    }

    /// Returns the store that caches responses.
    pub fn store(&self) -> &'a dyn Store {
        self.access.store
    }

    /// Returns the configured model, or `None` for the CLI's default.
    pub fn model(&self) -> Option<&str> {
        self.access.model.as_deref()
    }

    /// Sends the uncached `requests`, parses each response as `R`, and converts it to `T` with
    /// `validate`, which also receives the request's index. Each result is cached as it arrives.
    /// `later_stages` lists the job's subsequent requests for the preview.
    pub async fn send_batch<R: JsonSchema + DeserializeOwned, T: Serialize + DeserializeOwned>(
        &mut self,
        stage_label: &str,
        requests: &[ModelRequest],
        later_stages: &[Stage],
        validate: impl Fn(usize, R) -> Result<T, String>,
    ) -> Result<Vec<Result<T, StepError>>, JobError> {
        let store = self.store();
        let load_cached = |request: &ModelRequest| request.cache_key?.load(store).map(Ok);
        let mut results: Vec<Option<Result<T, StepError>>> =
            requests.iter().map(load_cached).collect();
        let uncached_indices: Vec<usize> =
            (0..requests.len()).filter(|&index| results[index].is_none()).collect();
        if !uncached_indices.is_empty() && self.job_usage().stopped.is_none() {
            let prompts: Vec<&str> =
                uncached_indices.iter().map(|&index| &*requests[index].prompt).collect();
            let command = match &self.agent {
                Some(agent) => self.access.prepare_command::<R>(agent).await?,
                None => self.prepare_and_confirm::<R>(&prompts, later_stages).await?,
            };
            let validate_and_cache = |prompt_index: usize, response: &str| {
                let index = uncached_indices[prompt_index];
                let result = insights_validate::parse_response(response)
                    .and_then(|response| validate(index, response));
                let result = result.map_err(insights_validate::build_validation_error)?;
                requests[index].cache_key.inspect(|cache_key| cache_key.save(store, &result));
                Ok(result)
            };
            let max_attempts = self.options.max_attempts;
            let batch = Batch { stage_label, command: &command, prompts: &prompts, max_attempts };
            for (prompt_index, result) in
                batch.send(validate_and_cache, &mut self.usage_tracker, self.frontend).await
            {
                results[uncached_indices[prompt_index]] = Some(result);
            }
            command.close().await?;
        }
        let unsent_error = || {
            Err(self
                .job_usage()
                .stopped
                .clone()
                .expect("a request is unsent only if the job has stopped"))
        };
        Ok(results.into_iter().map(|result| result.unwrap_or_else(unsent_error)).collect())
    }

    /// Like [`Self::send_batch`] for a single `request`, whose failure fails the job.
    pub async fn send_request<R: JsonSchema + DeserializeOwned, T: Serialize + DeserializeOwned>(
        &mut self,
        stage_label: &str,
        request: ModelRequest,
        validate: impl Fn(R) -> Result<T, String>,
    ) -> Result<T, JobError> {
        Ok(self
            .send_batch(stage_label, &[request], &[], |_, response| validate(response))
            .await?
            .remove(0)?)
    }

    /// Runs `prompt` on `model` in a read-only session in `working_dir` that writes no transcript.
    /// It has its own preview, because its model and tools differ from those of the other requests.
    pub async fn run_read_only(
        &mut self,
        working_dir: &Path,
        model: Option<&str>,
        prompt: &str,
    ) -> Result<String, JobError> {
        let (agent, plan) = self.plan_job(&[prompt], &[]).await?;
        let session =
            ReadOnlySession::prepare(&agent, model, LaunchMode::Ephemeral, working_dir).await?;
        (self.access.model, self.options.max_attempts) = (model.map(str::to_owned), 0);
        self.confirm_plan(
            &agent,
            session.arguments(),
            Plan { readable_dir: Some(working_dir.to_owned()), ..plan },
        )
        .await?;
        self.frontend.progress(Progress::Asking(agent));
        let response = session.send(prompt, self.access.investigate_timeout).await;
        self.usage_tracker.record_response(&response, 1);
        Ok(response.result?)
    }

    /// Builds the plan, lets the frontend cancel it, and selects the agent CLI.
    async fn plan_job(
        &mut self,
        prompts: &[&str],
        later_stages: &[Stage],
    ) -> Result<(AgentCli, Plan), JobError> {
        let plan = Plan {
            content: self.options.content_description.clone(),
            first_stage: prompts.iter().map(|&prompt| prompt.to_owned()).collect(),
            later_stages: later_stages.to_vec(),
            readable_dir: None,
            budget_usd: self.options.budget_usd,
        };
        if !self.frontend.goes_on_with(&plan) {
            return Err(JobError::Cancelled);
        }
        match self.agent.clone() {
            Some(agent) => Ok((agent, plan)),
            None => Ok((self.access.select_agent(self.frontend).await?, plan)),
        }
    }

    /// Prepares the command, confirms the preview, and then runs the probe, so that nothing is sent
    /// before confirmation.
    async fn prepare_and_confirm<R: JsonSchema>(
        &mut self,
        prompts: &[&str],
        later_stages: &[Stage],
    ) -> Result<PreparedCommand, JobError> {
        let (agent, plan) = self.plan_job(prompts, later_stages).await?;
        if self.prefers_small_model && self.access.model.is_none() {
            self.access.model = agent.find_small_model().await;
        }
        let command = self.access.prepare_command::<R>(&agent).await?;
        self.confirm_plan(&agent, command.arguments(), plan).await?;
        self.access.ensure_probed(&agent, self.frontend).await.map_err(|(error, _)| error)?;
        self.agent = Some(agent);
        Ok(command)
    }

    async fn confirm_plan(
        &mut self,
        agent: &AgentCli,
        arguments: Vec<String>,
        plan: Plan,
    ) -> Result<(), JobError> {
        let model = self
            .access
            .model
            .as_ref()
            .or(self.options.last_used_models.get(&agent.engine()))
            .cloned();
        let prices = self.access.prices.clone();
        self.usage_tracker.budget =
            plan.budget_usd.map(|limit_usd| Budget { limit_usd, prices, model: model.clone() });
        let (text, byte_count) = (plan.first_stage[0].clone(), plan.estimated_bytes());
        let mut preview = self.access.build_preview(
            Job::Staged(plan),
            agent,
            arguments,
            text,
            self.options.max_attempts,
        );
        preview.estimated_tokens = estimate_tokens(byte_count);
        if !agent.kind.spec().reports_cost
            && self
                .usage_tracker
                .budget
                .as_ref()
                .is_some_and(|budget| budget.estimate_cost(0, 0).is_none())
        {
            let hint = "Pass --model with a model that has a known price.";
            preview.refusal = Some(StepError::new(
                PipelineStep::Preview,
                "the model has no known price, so --budget cannot be enforced",
                hint,
            ));
        }
        self.access.confirm_preview(self.frontend, &mut preview, model.as_deref()).await
    }
}
