//! The error of a job, and cancellation.

use insights_core::model::step_error::{PipelineStep, StepError};

/// The reason why a job ended without a result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    /// A pipeline step failed.
    #[error(transparent)]
    Refused(#[from] StepError),
    /// The frontend cannot confirm the preview, or did not select one of several agent CLIs.
    /// Nothing was sent or stored.
    #[error(transparent)]
    ChoiceNeeded(StepError),
    /// The job was cancelled. If the preview had not been confirmed, nothing was stored.
    #[error("cancelled")]
    Cancelled,
}

/// Runs `job`, or returns `Cancelled` if `cancel` completes first.
pub async fn run_until_cancelled<T>(
    cancel: impl Future<Output = ()>,
    job: impl Future<Output = Result<T, JobError>>,
) -> Result<T, JobError> {
    tokio::select! {
        biased;
        () = cancel => Err(JobError::Cancelled),
        result = job => result,
    }
}

/// Returns the error that is stored for a job that was cancelled after confirmation.
pub(crate) fn cancelled_error() -> StepError {
    StepError::new(PipelineStep::Spawn, "cancelled", "Run again when you are ready.")
}
