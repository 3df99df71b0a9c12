//! Estimates what the same requests would have cost under another setting.

use super::allocator::slice_usage;
use super::turns::is_billed_in_period;
use super::turns::{DEFAULT_CACHE_LIFETIME, Turn};
use crate::base::money::round_usd;
use crate::base::time::{HOUR, MINUTE, Millis, Period};
use crate::model::event::Usage;
use crate::model::record::{ReplayRow, ReplaySetting};
use crate::model::session::Agent;
use crate::model::waste_cause::WasteCause;
use crate::price::{Rates, parse_claude_version};

/// The compaction limits to replay, in tokens.
const COMPACTION_LIMITS: [u64; 5] = [100_000, 150_000, 200_000, 300_000, 400_000];
/// The assumed size of a compaction's summary.
const SUMMARY_TOKENS: u64 = 8_000;
/// The assumed number of tokens that the agent reads again after a compaction.
const REREAD_TOKENS: u64 = 20_000;

/// Adds the estimated savings of `agent` to its session's `rows`. `startup_tokens` is the size of
/// its first prompt, if known.
pub(super) fn add_savings(
    rows: &mut Vec<ReplayRow>,
    agent: &Agent,
    turns: &[Turn],
    startup_tokens: Option<u64>,
    period: Period,
) {
    let mut add_saving = |setting, value, saving: f64| match rows
        .iter_mut()
        .find(|row| (row.change, row.value) == (setting, value))
    {
        Some(row) => row.saving_usd = round_usd(row.saving_usd + saving),
        None => rows.push(ReplayRow { change: setting, value, saving_usd: round_usd(saving) }),
    };
    if turns.iter().all(|turn| turn.rates.is_none()) {
        return;
    }
    if agent.events.engine.spec().cache_lifetime_keys.is_some() {
        let setting = if agent.is_main() {
            ReplaySetting::CacheLifetime
        } else {
            ReplaySetting::SubagentCacheLifetime
        };
        for lifetime in [DEFAULT_CACHE_LIFETIME, HOUR] {
            add_saving(
                setting,
                (lifetime / MINUTE) as u64,
                estimate_cache_lifetime_saving(turns, lifetime, period),
            );
        }
    }
    let peak_tokens =
        turns.iter().map(|turn| turn.request.usage.prompt_tokens()).max().unwrap_or(0);
    let max_limit = find_small_window_limit(agent, peak_tokens).unwrap_or(u64::MAX);
    for limit in COMPACTION_LIMITS.into_iter().filter(|&limit| peak_tokens > limit.min(max_limit)) {
        let startup_tokens = startup_tokens.unwrap_or(REREAD_TOKENS);
        add_saving(
            ReplaySetting::CompactAt,
            limit,
            estimate_compaction_saving(turns, startup_tokens, limit.min(max_limit), period),
        );
    }
}

/// Returns the context size at which `agent` would compact at the latest, if its model has a small
/// window. Claude models up to version 4.6 have one unless the user opts in to a larger window,
/// which `peak_tokens` would show.
fn find_small_window_limit(agent: &Agent, peak_tokens: u64) -> Option<u64> {
    let setting = agent.events.engine.spec().compaction_setting?;
    let model = agent.events.turns().rev().find_map(|request| request.model);
    let version = model.and_then(|model| parse_claude_version(&agent.events.interner[model]));
    let has_small_window = peak_tokens <= setting.small_window_tokens?
        && version.is_none_or(|version| version <= (4, 6));
    setting.small_window_limit().filter(|_| has_small_window)
}

/// Returns the rates of `turn`, or `None` if it is unpriced or not billed in `period`.
fn billed_rates(turn: &Turn, period: Period) -> Option<Rates> {
    turn.rates.filter(|_| is_billed_in_period(turn.request, period))
}

/// Returns the saving in USD if the cache expired exactly after gaps longer than `lifetime`. Cache
/// misses with other causes are unchanged.
fn estimate_cache_lifetime_saving(turns: &[Turn], lifetime: Millis, period: Period) -> f64 {
    let turn_saving = |(previous, turn): (Option<&Turn>, &Turn)| {
        let (rates, actual) = (billed_rates(turn, period)?, turn.request.usage);
        let cached_tokens = actual.cache_read + actual.cache_write_tokens();
        let was_still_cached = previous.is_some_and(|previous| turn.gap <= previous.cache_lifetime);
        let cache_read = match &turn.cache_miss {
            Some(miss) if miss.cause == WasteCause::Idle && turn.gap <= lifetime => {
                miss.token_range.end.min(cached_tokens)
            }
            _ if turn.gap > lifetime && was_still_cached && !turn.resets_context => 0,
            _ => actual.cache_read,
        };
        let written_tokens = cached_tokens - cache_read;
        let (cache_write, cache_write_1h) =
            if lifetime == HOUR { (0, written_tokens) } else { (written_tokens, 0) };
        Some(
            rates.compute_token_cost(actual)
                - rates.compute_token_cost(Usage {
                    cache_read,
                    cache_write,
                    cache_write_1h,
                    ..actual
                }),
        )
    };
    [None].into_iter().chain(turns.iter().map(Some)).zip(turns).filter_map(turn_saving).sum()
}

/// Returns the net saving in USD of compacting whenever the context exceeds `limit` tokens. Each
/// compaction has a cost, and removes tokens from all later requests.
fn estimate_compaction_saving(
    turns: &[Turn],
    startup_tokens: u64,
    limit: u64,
    period: Period,
) -> f64 {
    let retained_tokens = startup_tokens + SUMMARY_TOKENS + REREAD_TOKENS;
    let (mut saving, mut removed_tokens, mut previous_prompt_tokens) = (0.0, 0_u64, 0_u64);
    for turn in turns {
        let (usage, rates) = (turn.request.usage, billed_rates(turn, period).unwrap_or_default());
        if turn.resets_context {
            (removed_tokens, previous_prompt_tokens) = (0, 0);
        }
        let context_tokens = previous_prompt_tokens.saturating_sub(removed_tokens);
        if context_tokens > limit.max(2 * retained_tokens) {
            let rewritten_tokens = SUMMARY_TOKENS + REREAD_TOKENS;
            let write_rate =
                if turn.cache_lifetime == HOUR { rates.cache_write_1h } else { rates.cache_write };
            // The summary request reads the whole context, at the uncached rate after a cache miss.
            let read_rate = if turn.cache_miss.is_some() { rates.input } else { rates.cache_read };
            saving -= context_tokens as f64 * read_rate
                + SUMMARY_TOKENS as f64 * rates.output
                + rewritten_tokens as f64 * (write_rate - rates.cache_read);
            removed_tokens = previous_prompt_tokens - retained_tokens;
        }
        saving += rates.compute_token_cost(slice_usage(
            usage,
            &(startup_tokens..startup_tokens + removed_tokens),
        ));
        previous_prompt_tokens = usage.prompt_tokens();
    }
    saving
}
