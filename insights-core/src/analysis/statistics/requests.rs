//! Derives the statistics of requests: context churn, compactions and timing.

use super::compare_utf16;
use crate::base::time::{HOUR, MINUTE, Millis};
use crate::model::record::{CompactionRow, ContextChurnRow, Timing, Totals};
use crate::model::session::Session;

pub(super) const MIN_SPIKE_TOKENS: u64 = 5000;

pub(super) fn build_context_churn_rows(session: &Session) -> Vec<ContextChurnRow> {
    let mut rows = Vec::new();
    for agent in &session.agents {
        let pairs = agent.events.turns().zip(agent.events.turns().skip(1));
        for (ordinal, (previous, turn)) in (1..).zip(pairs) {
            let delta =
                turn.usage.cache_write_tokens().saturating_sub(previous.usage.cache_write_tokens());
            if delta >= MIN_SPIKE_TOKENS {
                rows.push(ContextChurnRow {
                    agent_id: agent.id().to_owned(),
                    ordinal,
                    delta,
                    gap_before_ms: Some(Some((turn.timestamp - previous.timestamp).max(0))),
                });
            }
        }
    }
    rows.sort_by(|a, b| compare_utf16(&a.agent_id, &b.agent_id));
    rows
}

pub(super) fn build_compaction_rows(session: &Session) -> Vec<CompactionRow> {
    let mut rows = Vec::new();
    for agent in &session.agents {
        rows.extend(agent.events.own_compactions().map(|compaction| {
            let preceding_calls = agent.events.calls.iter().take(compaction.after_calls as usize);
            CompactionRow {
                agent_id: agent.id().to_owned(),
                ordinal: preceding_calls.filter(|call| !call.inherited).count() as i64,
                trigger: compaction.trigger,
                pre_tokens: compaction.pre_tokens,
                post_tokens: compaction.post_tokens,
                duration_ms: compaction.duration,
            }
        }));
    }
    rows.sort_by(|a, b| compare_utf16(&a.agent_id, &b.agent_id));
    rows
}

pub(super) fn compute_timing(session: &Session, totals: &Totals) -> Timing {
    let agent_events = || session.agents.iter().map(|agent| &agent.events);
    let calls = || agent_events().flat_map(|events| events.own_calls());
    let mut call_start_times: Vec<Millis> = calls().map(|call| call.timestamp).collect();
    call_start_times.sort_unstable();
    let timestamps = || {
        (call_start_times.iter().copied())
            .chain(calls().filter_map(|call| call.ended_at))
            .chain(agent_events().flat_map(|events| events.turns().map(|turn| turn.timestamp)))
    };
    let (Some(first), Some(last)) = (timestamps().min(), timestamps().max()) else {
        return Timing::default();
    };
    let wall_ms = last - first;
    let rate_per =
        |amount: f64, unit: Millis| (wall_ms > 0).then(|| amount / (wall_ms as f64 / unit as f64));
    Timing {
        wall_ms: Some(wall_ms),
        time_to_first_tool_ms: call_start_times.first().map(|start| start - first),
        longest_gap_ms: call_start_times.windows(2).map(|pair| pair[1] - pair[0]).max(),
        tokens_per_min: rate_per((totals.prompt + totals.output) as f64, MINUTE),
        calls_per_min: rate_per(call_start_times.len() as f64, MINUTE),
        cost_per_hour_usd: totals.cost_usd.and_then(|cost| rate_per(cost, HOUR)),
    }
}
