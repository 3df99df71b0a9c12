//! The session, agent and turn that a waste rule examines.

use std::ops::Range;

use super::accumulator::WasteEntry;
use super::accumulator::{WasteAccumulator, WasteKey};
use crate::base::time::{Millis, Period};
use crate::cost::allocator::TokenAllocator;
use crate::cost::turns::Turn;
use crate::model::event::Call;
use crate::model::session::{Agent, Session};
use crate::model::waste_cause::WasteCause;
use crate::model::waste_kind::WasteKind;
use crate::price::Prices;

/// The prices, period and current time with which a session is analyzed.
#[derive(Clone, Copy, Debug)]
pub struct AnalysisContext<'a> {
    /// The price table.
    pub prices: &'a Prices,
    /// Only requests in this period are counted.
    pub period: Period,
    /// The current time, which determines whether an open call is stalled or abandoned.
    pub now: Millis,
}

/// One agent of a session under analysis.
#[derive(Clone, Copy)]
pub(crate) struct AgentContext<'a> {
    pub session: &'a Session,
    pub agent: &'a Agent,
    pub analysis: AnalysisContext<'a>,
    /// The size of the agent's first prompt, unless that continues an earlier history.
    pub startup_tokens: Option<u64>,
}

impl AgentContext<'_> {
    /// Returns `true` if `call` is in the analyzed period and is not inherited.
    pub fn is_in_scope(&self, call: &Call) -> bool {
        !call.inherited && self.analysis.period.contains(call.timestamp)
    }
}

/// A tool call, and the row that it counts towards if a rule classified it as waste.
pub(crate) struct ClassifiedCall<'a> {
    pub call: &'a Call,
    pub key: Option<WasteKey>,
}

impl ClassifiedCall<'_> {
    /// Returns `true` if the call is waste with `cause`.
    pub fn has_cause(&self, cause: &WasteCause) -> bool {
        self.key.as_ref().is_some_and(|key| key.cause.as_ref() == Some(cause))
    }
}

/// One billed request, whose tokens the rules move from `allocator` to `accumulator`.
pub(crate) struct TurnContext<'a> {
    pub agent_context: AgentContext<'a>,
    pub turn: &'a Turn<'a>,
    /// The tool calls that the request made.
    pub calls: &'a [ClassifiedCall<'a>],
    pub allocator: TokenAllocator,
    pub accumulator: &'a mut WasteAccumulator,
}

impl<'a> TurnContext<'a> {
    /// Returns the request's first call if `predicate` is true for all of its calls.
    pub fn first_call_if_all(
        &self,
        predicate: impl Fn(&ClassifiedCall) -> bool,
    ) -> Option<&'a ClassifiedCall<'a>> {
        self.calls.first().filter(|_| self.calls.iter().all(predicate))
    }

    /// Allocates all unallocated tokens, output included, to the row of `key`.
    pub fn allocate_remaining(&mut self, key: WasteKey) -> &mut WasteEntry {
        self.accumulator.entry(key).add_allocation(self.allocator.allocate_remaining())
    }

    /// Allocates the unallocated prompt tokens in `token_range` to the row of `key`.
    pub fn allocate_range(&mut self, key: WasteKey, token_range: &Range<u64>) -> &mut WasteEntry {
        self.accumulator.entry(key).add_allocation(self.allocator.allocate(token_range))
    }

    /// Allocates the whole request if each call is a failed edit or a failed retry, and the first is waste of `kind`.
    pub fn allocate_if_all_calls_failed(&mut self, kind: WasteKind) {
        let first_call = self.first_call_if_all(|classified| {
            classified.call.is_failed_edit() || classified.has_cause(&WasteCause::Retried)
        });
        if let Some(key) =
            first_call.and_then(|first| first.key.as_ref()).filter(|key| key.kind == kind)
        {
            self.allocate_remaining(key.clone());
        }
    }
}
