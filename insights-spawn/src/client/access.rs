//! The steps that every model job shares: agent CLI discovery, probe, licence check and preview.

use std::path::PathBuf;
use std::time::Duration;

use insights_core::base::time::Millis;
use insights_core::model::event::Usage;
use insights_core::model::step_error::{PipelineStep, StepError};
use insights_core::price::Prices;
use insights_core::protocol::payload::{FAILED_CHECK_NOTE, REPAIR_NOTE};
use insights_core::protocol::response::build_response_schema;
use insights_license::Policy;
use insights_store::TimeoutSettings;
use schemars::JsonSchema;

use super::estimate::{CostEstimate, estimate_tokens};
use super::frontend::{Frontend, Progress};
use super::job_error::JobError;
use super::preview::{Job, Preview};
use super::store::Store;
use crate::cli::agent_cli::AgentCli;
use crate::cli::prepared_command::PreparedCommand;
use crate::cli::{discovery, probe};

/// The agent CLI configuration of a job: candidates, model, timeouts, licence policy and store.
#[derive(Clone)]
#[non_exhaustive]
pub struct Access<'a> {
    /// The paths of the agent CLIs to select from.
    pub candidates: Vec<PathBuf>,
    /// The model, or `None` for the CLI's default.
    pub model: Option<String>,
    /// The prices for the preview's cost estimate.
    pub prices: Prices,
    /// The timeout of the probe.
    pub probe_timeout: Duration,
    /// The timeout of each request attempt.
    pub timeout: Duration,
    /// The timeout of a headless read-only session.
    pub investigate_timeout: Duration,
    /// Whether a licence key is required.
    pub policy: Policy,
    /// The licence key to verify against `policy`.
    pub license_key: Option<String>,
    /// Returns the current time.
    pub clock: &'a (dyn Fn() -> Millis + Sync),
    /// Persists probe results, runs and cached responses.
    pub store: &'a dyn Store,
}

impl<'a> Access<'a> {
    /// Creates a configuration with list prices, default timeouts, no licence key and a no-op
    /// store.
    pub fn new(
        candidates: Vec<PathBuf>,
        policy: Policy,
        clock: &'a (dyn Fn() -> Millis + Sync),
    ) -> Access<'a> {
        let mut access = Access {
            candidates,
            model: None,
            prices: Prices::default(),
            probe_timeout: Duration::ZERO,
            timeout: Duration::ZERO,
            investigate_timeout: Duration::ZERO,
            policy,
            license_key: None,
            clock,
            store: &(),
        };
        access.set_timeouts(&TimeoutSettings::default());
        access
    }

    /// Sets all three timeouts from `settings`.
    pub fn set_timeouts(&mut self, settings: &TimeoutSettings) {
        [self.probe_timeout, self.timeout, self.investigate_timeout] =
            [settings.probe_seconds, settings.run_seconds, settings.investigate_seconds]
                .map(|seconds| Duration::from_secs(seconds.get().into()));
    }

    /// Selects the agent CLI to use. If the licence check fails, no candidate is started.
    pub(crate) async fn select_agent(
        &self,
        frontend: &mut impl Frontend,
    ) -> Result<AgentCli, JobError> {
        self.check_license()?;
        // If the preview cannot be confirmed, send nothing, including the probe.
        if !frontend.can_confirm() && !self.candidates.is_empty() {
            let reason = "it needs a terminal on stdin and stderr, so nothing was sent";
            let hint = "Pass --yes to send without it, or --dry-run to see what would be sent.";
            return Err(JobError::ChoiceNeeded(StepError::new(
                PipelineStep::Preview,
                reason,
                hint,
            )));
        }
        let agents = discovery::identify_all(&self.candidates).await?;
        let selected_index =
            if agents.len() == 1 { Some(0) } else { frontend.choose_agent(&agents).await };
        let ambiguous_error = || JobError::ChoiceNeeded(discovery::ambiguous_cli_error(&agents));
        selected_index.and_then(|index| agents.get(index).cloned()).ok_or_else(ambiguous_error)
    }

    /// Runs the probe unless `agent` has already passed it. The error includes the CLI's raw
    /// output, if any.
    pub(crate) async fn ensure_probed(
        &self,
        agent: &AgentCli,
        frontend: &mut impl Frontend,
    ) -> Result<(), (StepError, Option<String>)> {
        if !self.store.probe_passed(&agent.path, &agent.version) {
            frontend.progress(Progress::Probing(agent.clone()));
            let response = probe::run_probe(agent, self.model.as_deref(), self.probe_timeout).await;
            let response = response.map_err(|error| (error, None))?;
            response.result.map_err(|error| (error, Some(response.raw_output)))?;
            self.store.keep_probe(&agent.path, &agent.version);
        }
        Ok(())
    }

    /// Prepares a command for `agent` that requests responses of type `T`.
    pub(crate) async fn prepare_command<T: JsonSchema>(
        &self,
        agent: &AgentCli,
    ) -> Result<PreparedCommand, StepError> {
        let (model, schema) = (self.model.as_deref(), build_response_schema::<T>());
        PreparedCommand::prepare(agent, model, &schema, PipelineStep::Spawn, self.timeout).await
    }

    /// Builds the preview of sending `text`, with the repair notes that `max_attempts` allows.
    pub(crate) fn build_preview(
        &self,
        job: Job,
        agent: &AgentCli,
        arguments: Vec<String>,
        text: String,
        max_attempts: u8,
    ) -> Preview {
        let notes = [REPAIR_NOTE, FAILED_CHECK_NOTE].into_iter().take(max_attempts.into());
        Preview {
            job,
            agent: agent.clone(),
            model: self.model.clone(),
            arguments,
            estimated_tokens: estimate_tokens(text.len()),
            text,
            repair_notes: notes.map(|note| note.trim().to_owned()).collect(),
            estimate: None,
            refusal: self.check_license().err(),
        }
    }

    /// Adds a cost estimate to `preview` and waits for confirmation. The CLI's default model is
    /// unknown here, so the estimate uses `last_used_model` if no model is configured.
    pub(crate) async fn confirm_preview(
        &self,
        frontend: &mut impl Frontend,
        preview: &mut Preview,
        last_used_model: Option<&str>,
    ) -> Result<(), JobError> {
        let usage = Usage { input: preview.estimated_tokens, ..Usage::default() };
        let model = self.model.as_deref().or(last_used_model);
        preview.estimate =
            model.and_then(|model| CostEstimate::from_usage(usage, model, &self.prices));
        let is_confirmed = frontend.confirm(preview).await;
        match preview.refusal.take() {
            Some(error) => Err(error.into()),
            None if is_confirmed => Ok(self.check_license()?),
            None => Err(JobError::Cancelled),
        }
    }

    pub(crate) fn check_license(&self) -> Result<(), StepError> {
        let license_result = self.policy.check(self.license_key.as_deref(), (self.clock)());
        license_result.map(drop).map_err(|error| {
            StepError::new(
                PipelineStep::License,
                error,
                "Enter a valid key with `insights license set`.",
            )
        })
    }
}
