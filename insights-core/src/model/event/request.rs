//! A request to a model, with its token usage.

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::{SourceLocation, Symbol, Usage};
use crate::base::hash::Hash64;
use crate::base::time::Millis;

/// One billed request to a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct Request {
    /// The id of the request, unique within the session that made it.
    #[n(0)]
    pub id: Hash64,
    /// A globally unique id, if the engine recorded enough to compute one.
    #[n(1)]
    pub global_id: Option<Hash64>,
    /// The owner, if the transcript records it. It may be another session.
    #[n(2)]
    pub owner: Option<RequestOwner>,
    /// The hash of the cumulative token counts after this request, for engines without request ids.
    #[n(3)]
    pub totals_hash: Option<Hash64>,
    /// Whether it is billed to another agent, and is only context here.
    #[n(4)]
    pub inherited: bool,
    /// The time of the response.
    #[n(5)]
    pub timestamp: Millis,
    /// The model id, as the engine recorded it.
    #[n(6)]
    pub model: Option<Symbol>,
    /// The billed tokens.
    #[n(7)]
    pub usage: Usage,
    /// Whether the response stream ended early, so that `usage` may be too small.
    #[n(8)]
    pub is_lower_bound: bool,
    /// The speed tier.
    #[n(9)]
    pub speed: Speed,
    /// Whether inference was restricted to one region, which has a surcharge.
    #[n(10)]
    pub regional: bool,
    /// The number of web searches that the provider ran.
    #[n(11)]
    pub web_searches: u32,
    /// The purpose of the request.
    #[n(12)]
    pub purpose: Purpose,
    /// The provider's reason for a cache miss.
    #[n(13)]
    pub cache_miss_reason: Option<Symbol>,
    /// Whether text other than tool results entered the context directly before this request.
    #[n(14)]
    pub follows_other_input: bool,
    /// The percentage of the plan's short rate-limit window that was used after this request.
    #[n(15)]
    pub rate_limit_percent: Option<f32>,
    /// The cost that the engine reports.
    #[n(16)]
    pub reported_cost: Option<ReportedCost>,
    /// The location in the transcript.
    #[n(17)]
    pub location: SourceLocation,
}

impl Request {
    /// Returns the id that deduplicates this request across lines and copies of its transcript.
    pub fn identity(&self) -> Hash64 {
        self.global_id.unwrap_or(self.id)
    }
}

/// A cost as reported by an engine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Encode, Decode)]
#[cbor(flat)]
pub enum ReportedCost {
    /// US dollars, computed from the engine's price table.
    #[n(0)]
    Usd(#[n(0)] f64),
    /// Kiro's credits.
    #[n(1)]
    Credits(#[n(0)] f64),
}

/// The owner of a request, as recorded in a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cbor(flat)]
pub enum RequestOwner {
    /// A session, identified by the [`Hash64`] of its session id.
    #[n(0)]
    Session(#[n(0)] Hash64),
    /// The agent's [`AgentEvents::ancestor`](super::AgentEvents::ancestor).
    #[n(1)]
    Ancestor,
}

/// The speed tier of a request.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Encode,
    Decode,
)]
#[cbor(index_only)]
pub enum Speed {
    /// The default tier.
    #[default]
    #[n(0)]
    Standard,
    /// Fast mode, also called priority.
    #[n(1)]
    Fast,
    /// The tier above fast.
    #[n(2)]
    Ultrafast,
}

/// The purpose of a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cbor(index_only)]
pub enum Purpose {
    /// A turn of the conversation.
    #[default]
    #[n(0)]
    Reply,
    /// A compaction of the context.
    #[n(1)]
    Compaction,
    /// A query to a second model.
    #[n(2)]
    Advisor,
    /// An internal request of the engine, such as for a title or a suggestion.
    #[n(3)]
    Other,
    /// The total of several requests that the engine does not record individually.
    #[n(4)]
    Aggregate,
}
