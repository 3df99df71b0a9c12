//! Sends the requests of one stage concurrently.

use std::sync::Mutex;

use futures_util::stream::{FuturesUnordered, StreamExt};
use insights_core::model::finding::ModelUsage;
use insights_core::model::step_error::StepError;

use super::frontend::{Frontend, Progress};
use super::retry::send_with_retries;
use super::usage::{UsageTracker, is_request_failure};
use crate::cli::prepared_command::PreparedCommand;

const MAX_CONCURRENT_REQUESTS: usize = 4;

/// The uncached requests of one stage.
pub(super) struct Batch<'a> {
    pub stage_label: &'a str,
    pub command: &'a PreparedCommand,
    pub prompts: &'a [&'a str],
    pub max_attempts: u8,
}

impl Batch<'_> {
    /// Sends the prompts until `usage_tracker` stops the job. `validate` receives a prompt's index
    /// and its response. Returns each result with that index.
    pub async fn send<T>(
        self,
        validate: impl Fn(usize, &str) -> Result<T, StepError>,
        usage_tracker: &mut UsageTracker,
        frontend: &mut impl Frontend,
    ) -> Vec<(usize, Result<T, StepError>)> {
        let Batch { stage_label, command, prompts, max_attempts } = self;
        // A request's cost is known only after it completes, so requests run sequentially under a
        // budget.
        let budget = &usage_tracker.budget.clone();
        let max_concurrency = if budget.is_some() { 1 } else { MAX_CONCURRENT_REQUESTS };
        let (finished_attempts, validate) = (&Mutex::new(Vec::new()), &validate);
        let lock_attempts = move || finished_attempts.lock().expect("the mutex is not poisoned");
        let mut pending = prompts.iter().enumerate();
        let (mut running, mut completed) = (FuturesUnordered::new(), Vec::new());
        loop {
            while running.len() < max_concurrency
                && let Some((index, prompt)) = pending.next()
                && usage_tracker.check_can_send(prompt)
            {
                let prior_usage = usage_tracker.job_usage.usage;
                let can_retry = move |retry_usage: Option<ModelUsage>| {
                    budget.as_ref().is_none_or(|budget| {
                        budget.allows(prior_usage.into_iter().chain(retry_usage), prompt)
                    })
                };
                let validate = move |response: &str| validate(index, response);
                let on_attempt = move |attempt| lock_attempts().push(attempt);
                let response = send_with_retries(
                    command,
                    prompt,
                    max_attempts,
                    validate,
                    on_attempt,
                    can_retry,
                );
                running.push(async move { (index, response.await) });
            }
            frontend.progress(Progress::Answered {
                stage: stage_label.to_owned(),
                done: completed.len(),
                of: prompts.len(),
            });
            let Some((index, response)) = running.next().await else { return completed };
            let attempts = std::mem::take(&mut *lock_attempts());
            let request_count = attempts.len() + usize::from(is_request_failure(&response));
            attempts.into_iter().for_each(|attempt| frontend.progress(Progress::Checked(attempt)));
            usage_tracker.record_response(&response, request_count);
            completed.push((index, response.result));
        }
    }
}
