//! The cost of each request of a session.

use super::Prices;
use crate::model::event::{ReportedCost, Request};
use crate::model::session::Session;

/// A request with its cost.
#[derive(Clone, Copy, Debug)]
pub struct PricedRequest<'a> {
    /// The request.
    pub request: &'a Request,
    /// The model id, or `unknown`.
    pub model: &'a str,
    /// The cost in US dollars, if the model has a price or the engine reports a cost.
    pub usd: Option<f64>,
    /// Whether `usd` is the cost that the engine reports.
    pub is_reported_cost: bool,
}

impl Session {
    /// Returns the non-inherited requests, each with its cost if that is known.
    pub fn priced_requests<'a>(
        &'a self,
        prices: &'a Prices,
    ) -> impl Iterator<Item = PricedRequest<'a>> {
        self.agents.iter().flat_map(|agent| {
            let mut lookup_rates = prices.rate_lookup(&agent.events);
            agent.events.own_requests().map(move |request| {
                let rates = lookup_rates(request).filter(|_| request.usage.total_tokens() > 0);
                let reported_cost = request.reported_cost.filter(|_| rates.is_none());
                PricedRequest {
                    request,
                    model: request.model.map_or("unknown", |model| &agent.events.interner[model]),
                    usd: rates
                        .map(|rates| rates.request(request))
                        .or(reported_cost.map(ReportedCost::to_usd)),
                    is_reported_cost: reported_cost.is_some(),
                }
            })
        })
    }
}
