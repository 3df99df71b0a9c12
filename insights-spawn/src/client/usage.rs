//! Sums a job's usage, and stops the job at its budget or after repeated failures.

use insights_core::model::finding::ModelUsage;
use insights_core::model::step_error::{PipelineStep, StepError};
use serde::Serialize;

use super::budget::Budget;
use crate::cli::request::ModelResponse;

/// The job stops after this many consecutive requests without a response, as the rest would
/// probably fail too.
const MAX_CONSECUTIVE_FAILURES: usize = 3;

/// The request count and token usage of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct JobUsage {
    /// The number of requests sent, including retries.
    pub requests: usize,
    /// The total tokens and cost of those requests.
    pub usage: Option<ModelUsage>,
    /// The error that stopped the job before its remaining requests were sent.
    pub stopped: Option<StepError>,
}

/// Accumulates a [`JobUsage`], and sets its `stopped` error.
#[derive(Default)]
pub(super) struct UsageTracker {
    pub job_usage: JobUsage,
    pub budget: Option<Budget>,
    consecutive_failures: usize,
}

impl UsageTracker {
    /// Stops the job if `prompt` would exceed the budget. Returns `false` if the job has stopped.
    pub fn check_can_send(&mut self, prompt: &str) -> bool {
        if let Some(budget) = &self.budget
            && !budget.allows(self.job_usage.usage, prompt)
        {
            self.job_usage.stopped.get_or_insert(budget.build_exceeded_error());
        }
        self.job_usage.stopped.is_none()
    }

    /// Adds `request_count` and the usage of `response` to the totals.
    pub fn record_response<T>(&mut self, response: &ModelResponse<T>, request_count: usize) {
        self.job_usage.requests += request_count;
        self.job_usage.usage = add_usage(self.job_usage.usage, response.usage);
        self.consecutive_failures =
            if is_request_failure(response) { self.consecutive_failures + 1 } else { 0 };
        if self.consecutive_failures == MAX_CONSECUTIVE_FAILURES {
            self.job_usage.stopped = response.result.as_ref().err().cloned();
        }
    }
}

/// Returns the sum of `a` and `b`, or `None` if both are `None`.
pub(super) fn add_usage(a: Option<ModelUsage>, b: Option<ModelUsage>) -> Option<ModelUsage> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}

/// Returns `true` if the request failed before its response could be validated.
pub(super) fn is_request_failure<T>(response: &ModelResponse<T>) -> bool {
    response.result.as_ref().is_err_and(|error| error.step != PipelineStep::Validate)
}
