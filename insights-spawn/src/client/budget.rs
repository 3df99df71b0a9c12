//! Enforces a job's cost limit.

use insights_core::base::text::format_usd;
use insights_core::model::event::Usage;
use insights_core::model::finding::ModelUsage;
use insights_core::model::step_error::{PipelineStep, StepError};
use insights_core::price::Prices;

use super::estimate::{CostEstimate, estimate_tokens};

#[derive(Clone, Debug)]
pub(crate) struct Budget {
    pub limit_usd: f64,
    pub prices: Prices,
    /// The model whose price is used if the CLI reports no cost.
    pub model: Option<String>,
}

impl Budget {
    /// Returns `true` if the cost of `usage` plus the estimated cost of `prompt` is below the
    /// limit.
    pub fn allows(&self, usage: impl IntoIterator<Item = ModelUsage>, prompt: &str) -> bool {
        let spent_usd: f64 = usage
            .into_iter()
            .filter_map(|usage| usage.cost_usd.or(self.estimate_cost(usage.prompt, usage.output)))
            .sum();
        spent_usd + self.estimate_cost(estimate_tokens(prompt.len()), 0).unwrap_or(0.0)
            < self.limit_usd
    }

    pub fn estimate_cost(&self, input_tokens: u64, output_tokens: u64) -> Option<f64> {
        let usage = Usage { input: input_tokens, output: output_tokens, ..Usage::default() };
        Some(CostEstimate::from_usage(usage, self.model.as_deref()?, &self.prices)?.cost_usd)
    }

    pub fn build_exceeded_error(&self) -> StepError {
        let reason =
            format!("another request would exceed the budget of {}", format_usd(self.limit_usd));
        StepError::new(
            PipelineStep::Spawn,
            reason,
            "Completed responses are cached. Run again to continue, or raise --budget.",
        )
    }
}
