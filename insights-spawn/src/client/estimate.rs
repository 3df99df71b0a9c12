//! Estimates the token count and cost of a request.

use insights_core::model::event::{Request, Usage};
use insights_core::price::Prices;
use schemars::JsonSchema;
use serde::Serialize;

/// The estimated input cost at API list prices. Output tokens are not included.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Estimate")]
pub struct CostEstimate {
    /// The cost in US dollars.
    pub cost_usd: f64,
    /// The model whose price was used.
    pub model: String,
}

impl CostEstimate {
    /// Estimates the cost of `usage` at list prices. Returns `None` if `model` has no known price.
    pub fn from_usage(usage: Usage, model: &str, prices: &Prices) -> Option<CostEstimate> {
        let model = prices.find_newest_model(model).unwrap_or(model);
        // `usage` may be the sum of many short requests, so use the base rates, not long-context
        // rates.
        let rates = prices
            .find_pricing(model)?
            .compute_rates(&Request { timestamp: i64::MAX, ..Request::default() })?;
        Some(CostEstimate { cost_usd: rates.compute_token_cost(usage), model: model.to_owned() })
    }
}

/// Estimates the token count of `byte_count` bytes, rounded up to a multiple of 100. Dense JSON has
/// about 2.5 bytes per token.
pub(crate) fn estimate_tokens(byte_count: usize) -> u64 {
    (byte_count as u64 * 2 / 5).next_multiple_of(100)
}
