//! Models an agent's requests as the turns of one growing context, and detects cache misses.

use std::ops::Range;

use crate::base::time::{HOUR, MINUTE, Millis, Period};
use crate::model::event::{AgentEvents, Purpose, Request};
use crate::model::session::Agent;
use crate::model::waste_cause::WasteCause;
use crate::price::{Prices, Rates};

/// The minimum size of a cache miss. Smaller differences result from rounding to providers' cache
/// blocks.
const MIN_MISS_TOKENS: u64 = 2000;
/// A prompt below this percentage of the previous prompt's size is a truncated context, not a
/// continuation.
const MIN_CONTINUATION_PERCENT: u64 = 70;

/// The default lifetime of a cache entry.
pub const DEFAULT_CACHE_LIFETIME: Millis = 5 * MINUTE;

/// One request that continued the conversation.
#[derive(Debug)]
pub struct Turn<'a> {
    /// The index of the request in the agent's `requests`.
    pub index: u32,
    /// The request.
    pub request: &'a Request,
    /// The token rates, or `None` if the model has no price.
    pub rates: Option<Rates>,
    /// `true` if a new context starts here: at the first turn, or after a compaction or truncation.
    pub resets_context: bool,
    /// The time since the previous turn.
    pub gap: Millis,
    /// The lifetime of the cache entry that this turn leaves.
    pub cache_lifetime: Millis,
    /// The previously cached tokens that were billed again, if any.
    pub cache_miss: Option<Box<CacheMiss>>,
}

/// Previously cached tokens that a request did not read from the cache.
#[derive(Debug)]
pub struct CacheMiss {
    /// The range of those tokens in the prompt.
    pub token_range: Range<u64>,
    /// The cause that the provider reported, or else the inferred one.
    pub cause: WasteCause,
}

/// The sorted positions of events among an agent's requests. Each is the number of preceding
/// requests.
pub(super) struct RequestIndexSet(Vec<u32>);

impl RequestIndexSet {
    pub fn new(after_requests: impl Iterator<Item = u32>) -> RequestIndexSet {
        let mut indices: Vec<u32> = after_requests.collect();
        indices.sort_unstable();
        RequestIndexSet(indices)
    }

    /// Returns `true` if an event occurred between the requests at `earlier_index` and
    /// `later_index`.
    pub fn has_event_between(&self, earlier_index: u32, later_index: u32) -> bool {
        self.0
            .get(self.0.partition_point(|&index| index <= earlier_index))
            .is_some_and(|&index| index <= later_index)
    }
}

/// Returns the turns of the conversation in `events`, including inherited requests.
pub fn build_turns<'a>(events: &'a AgentEvents, prices: &Prices) -> Vec<Turn<'a>> {
    let mut lookup_rates = prices.rate_lookup(events);
    let has_cache_reads = events.requests.iter().any(|request| request.usage.cache_read > 0);
    let compactions =
        RequestIndexSet::new(events.compactions.iter().map(|compaction| compaction.after_requests));
    let mut turns: Vec<Turn> = Vec::with_capacity(events.requests.len());
    for (index, request) in (0..).zip(&events.requests) {
        let usage = request.usage;
        if request.purpose != Purpose::Reply || usage.prompt_tokens() == 0 {
            continue;
        }
        let rates = lookup_rates(request);
        let previous = turns.last();
        let continued_turn = previous.filter(|previous| {
            let was_compacted = compactions.has_event_between(previous.index, index);
            !was_compacted
                && usage.prompt_tokens() * 100
                    >= previous.request.usage.prompt_tokens() * MIN_CONTINUATION_PERCENT
        });
        let gap =
            previous.map_or(0, |previous| (request.timestamp - previous.request.timestamp).max(0));
        let cache_miss = continued_turn.and_then(|previous| {
            let cached_tokens = count_cached_tokens(events, previous, has_cache_reads);
            let token_range = usage.cache_read..cached_tokens.min(usage.prompt_tokens());
            (token_range.end >= token_range.start + MIN_MISS_TOKENS).then(|| {
                Box::new(CacheMiss {
                    token_range,
                    cause: classify_cache_miss(events, previous, request, gap),
                })
            })
        });
        let cache_lifetime = match usage.cache_write_tokens() {
            0 => previous.map_or(DEFAULT_CACHE_LIFETIME, |previous| previous.cache_lifetime),
            _ if usage.cache_write_1h >= usage.cache_write => HOUR,
            _ => DEFAULT_CACHE_LIFETIME,
        };
        turns.push(Turn {
            index,
            request,
            rates,
            resets_context: continued_turn.is_none(),
            gap,
            cache_lifetime,
            cache_miss,
        });
    }
    turns
}

/// Returns the number of prompt tokens that are in the cache after `turn`.
fn count_cached_tokens(events: &AgentEvents, turn: &Turn, has_cache_reads: bool) -> u64 {
    let usage = turn.request.usage;
    // Claude caches only the tokens that it bills as cache writes. Other providers cache the whole
    // prompt or nothing, and only a cache read shows which.
    let has_explicit_caching = events.engine.spec().has_explicit_caching
        || turn.request.model.is_some_and(|model| events.interner[model].contains("claude"));
    if has_explicit_caching {
        usage.cache_read + usage.cache_write_tokens()
    } else if has_cache_reads {
        usage.prompt_tokens()
    } else {
        0
    }
}

fn classify_cache_miss(
    events: &AgentEvents,
    previous: &Turn,
    request: &Request,
    gap: Millis,
) -> WasteCause {
    // Reasons such as `previous_message_not_found` mean only that the provider does not know the
    // cause.
    let reported_reason = request.cache_miss_reason.map(|reason| &events.interner[reason]);
    let is_informative = |reason: &&str| {
        reason.len() <= 40
            && reason.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && !matches!(*reason, "unavailable" | "previous_message_not_found")
    };
    reported_reason.filter(is_informative).map(|reason| reason.to_owned().into()).unwrap_or(
        if gap > previous.cache_lifetime {
            WasteCause::Idle
        } else if request.model != previous.request.model {
            WasteCause::ModelSwitch
        } else {
            WasteCause::PrefixChange
        },
    )
}

/// Returns `true` if `request` is in `period` and is not inherited.
pub(super) fn is_billed_in_period(request: &Request, period: Period) -> bool {
    !request.inherited && period.contains(request.timestamp)
}

/// Returns the size of the agent's first prompt, or `None` if that prompt continues an earlier
/// history.
pub(super) fn measure_startup_tokens(agent: &Agent, turns: &[Turn]) -> Option<u64> {
    let events = &agent.events;
    let first_turn = turns.first()?;
    let continues_history = events.ancestor.is_some() && !first_turn.request.inherited
        || events
            .compactions
            .iter()
            .any(|compaction| compaction.after_requests <= first_turn.index);
    (!continues_history).then(|| first_turn.request.usage.prompt_tokens())
}
