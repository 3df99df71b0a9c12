//! The steps of a run that need no agent CLI: selecting the window, building the payload and
//! validating a response.

use insights_core::analysis::window::SessionWindow;
use insights_core::model::finding::ValidationResult;
use insights_core::model::step_error::StepError;
use insights_core::protocol::payload::Payload;
use insights_validate::PayloadIndex;

use crate::{Context, Error, Query, WithWarnings};

impl Context<'_> {
    /// Selects the sessions that a run would send. Spawns no process.
    pub fn select_window(
        &self,
        query: &Query,
    ) -> Result<WithWarnings<Result<SessionWindow, StepError>>, Error> {
        let (period, limits) = (self.resolve_period(query)?, self.settings()?.window.limits());
        let select =
            |records| SessionWindow::select(records, period, limits).map_err(StepError::from);
        Ok(self.load_records(query, period)?.map(select))
    }

    /// Builds the payload that a run would send. Spawns no process.
    pub fn build_payload(
        &self,
        query: &Query,
    ) -> Result<WithWarnings<Result<Payload, StepError>>, Error> {
        Ok(self.select_window(query)?.map(|window| Ok(Payload::new(&window?))))
    }

    /// Validates a model's `response` against the `payload` that it was sent.
    pub fn validate(&self, payload: &str, response: &str) -> Result<ValidationResult, Error> {
        Ok(insights_validate::validate_response(&PayloadIndex::parse(payload)?, response))
    }
}
