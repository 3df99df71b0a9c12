//! Reconciles the snapshots of a Copilot CLI journal that has lost lines.
//!
//! A sum, or `Purpose::Aggregate` request, is a running total minus the individually recorded
//! requests. If a journal has lost its start, the first sum of each model therefore includes the
//! lost requests, which the index counts too.

use foldhash::HashMap;
use insights_core::base::hash::Hash64;
use insights_core::engine::Engine;
use insights_core::model::event::{AgentEvents, Purpose, Request, Role, Usage};

/// Subtracts the usage that only `retained` has from the new sums in `current`.
pub(super) fn subtract_lost_requests(current: &mut [AgentEvents], retained: &[AgentEvents]) {
    let is_copilot = |agent: &&AgentEvents| agent.engine == Engine::Copilot;
    let list_usage = |threads: &[AgentEvents]| -> HashMap<(Hash64, Hash64), Usage> {
        (threads.iter().filter(is_copilot))
            .flat_map(|agent| {
                agent
                    .requests
                    .iter()
                    .map(|r| ((Hash64::from_bytes(&agent.session_id), r.identity()), r.usage))
            })
            .collect()
    };
    let (mut counted_by_request, retained_usage) = (list_usage(current), list_usage(retained));
    for earlier in retained.iter().filter(is_copilot) {
        let is_main = |agent: &&mut AgentEvents| {
            agent.engine == Engine::Copilot
                && agent.role == Role::Main
                && agent.session_id == earlier.session_id
        };
        let Some(AgentEvents { requests, interner, .. }) = current.iter_mut().find(is_main) else {
            continue;
        };
        let session_hash = Hash64::from_bytes(&earlier.session_id);
        // The running totals exclude compactions.
        for lost_request in earlier.requests.iter().filter(|r| r.purpose != Purpose::Compaction) {
            // A request spans several lines, so the journal can lose a part of its usage.
            let counted_usage =
                counted_by_request.entry((session_hash, lost_request.identity())).or_default();
            let lost_usage = lost_request.usage.saturating_sub(*counted_usage);
            *counted_usage = counted_usage.merge_max(lost_request.usage);
            let model = lost_request.model.map(|name| &earlier.interner[name]);
            let first_sum = requests.iter_mut().find(|request| {
                request.purpose == Purpose::Aggregate
                    && model.is_none_or(|model| {
                        request.model.is_some_and(|name| &interner[name] == model)
                    })
            });
            // A sum that was indexed before the loss is restored to its earlier value instead.
            let is_new =
                |sum: &&mut Request| !retained_usage.contains_key(&(session_hash, sum.identity()));
            if let Some(sum) =
                first_sum.filter(is_new).filter(|sum| sum.timestamp >= lost_request.timestamp)
            {
                sum.usage = sum.usage.saturating_sub(lost_usage);
            }
        }
    }
}

/// Returns the usage of a request that two snapshots have. It is derived from several lines and
/// totals, some of which `later` has lost.
pub(super) fn merge_usage(later: &Request, earlier: &Request) -> Usage {
    match later.purpose {
        Purpose::Aggregate => earlier.usage,
        _ => later.usage.merge_max(earlier.usage),
    }
}
