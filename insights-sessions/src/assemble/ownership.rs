//! Deduplicates requests, by deciding which agent paid for each.
//!
//! Forks, resumes and subagents copy history into new files. Every copy but one is marked as
//! inherited. The result depends only on the events, never on the order of the files.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::model::event::{AgentEvents, Request, RequestOwner, Role};

use crate::parse::agent_identity::get_agent_id;

/// Sorts `agents` by precedence, and marks the events that each one inherited.
pub(crate) fn assign_ownership(agents: &mut [AgentEvents]) {
    agents.sort_by(compare_precedence);
    mark_replayed_counters(agents);
    claim_requests(agents);
    let mut seen_ids = HashSet::default();
    for agent in agents {
        let requests = &agent.requests;
        let is_inherited = |index: u32| requests.get(index as usize).is_some_and(|r| r.inherited);
        for call in &mut agent.calls {
            call.inherited = is_inherited(call.request_index);
        }
        for prompt in &mut agent.prompts {
            prompt.inherited = is_inherited(prompt.after_requests) || !seen_ids.insert(prompt.id);
        }
        for compaction in &mut agent.compactions {
            compaction.inherited =
                is_inherited(compaction.after_requests) || !seen_ids.insert(compaction.id);
        }
    }
}

/// Orders agents by which one owns shared history that is not marked as a copy: the main agent,
/// then the file opened first, then the one that ended or diverged first.
fn compare_precedence(a: &AgentEvents, b: &AgentEvents) -> Ordering {
    let get_rank = |agent: &AgentEvents| (agent.role != Role::Main, agent.opened_at);
    (get_rank(a).cmp(&get_rank(b)))
        .then_with(|| {
            a.requests.iter().map(|r| r.timestamp).cmp(b.requests.iter().map(|r| r.timestamp))
        })
        .then_with(|| (a.engine, &a.session_id, &a.role).cmp(&(b.engine, &b.session_id, &b.role)))
}

/// Marks an agent's leading requests as inherited if they repeat its ancestor's running totals.
/// Siblings are never compared, because their totals can be equal by coincidence.
fn mark_replayed_counters(agents: &mut [AgentEvents]) {
    let ancestor_ids: HashSet<&str> =
        agents.iter().filter_map(|agent| agent.ancestor.as_deref()).collect();
    let counters: HashSet<(Hash64, Hash64)> = (agents.iter())
        .filter(|agent| ancestor_ids.contains(get_agent_id(agent)))
        .flat_map(|agent| {
            let id = Hash64::from_bytes(get_agent_id(agent));
            agent.requests.iter().filter_map(move |request| Some((id, request.totals_hash?)))
        })
        .collect();
    for agent in agents {
        let Some(ancestor) = agent
            .ancestor
            .as_deref()
            .filter(|id| *id != get_agent_id(agent))
            .map(Hash64::from_bytes)
        else {
            continue;
        };
        let is_replay = |request: &&mut Request| {
            request.totals_hash.is_some_and(|totals| counters.contains(&(ancestor, totals)))
        };
        agent
            .requests
            .iter_mut()
            .take_while(is_replay)
            .for_each(|request| request.inherited = true);
    }
}

/// Assigns each request to the first of `agents` that has it, and marks the other copies as
/// inherited. The owner's request gets the maximum usage of all copies.
fn claim_requests(agents: &mut [AgentEvents]) {
    if agents.len() < 2 {
        return;
    }
    let request_count = agents.iter().map(|agent| agent.requests.len()).sum::<usize>();
    let mut owners = HashMap::<Hash64, (u32, u32)>::with_capacity_and_hasher(
        2 * request_count,
        Default::default(),
    );
    // Requests marked as copies are claimed last, so they count only if the original's file is
    // deleted.
    for is_copy_pass in [false, true] {
        for agent_index in 0..agents.len() {
            let session_hash = Hash64::from_bytes(&agents[agent_index].session_id);
            for request_index in 0..agents[agent_index].requests.len() {
                let request = &agents[agent_index].requests[request_index];
                let (owner_session, is_copy) = match request.owner {
                    Some(RequestOwner::Session(id)) => (id, id != session_hash),
                    other => (session_hash, other.is_some()),
                };
                if is_copy != is_copy_pass || request.inherited {
                    continue;
                }
                let mut owner = None;
                for key in request.global_id.into_iter().chain([owner_session.combine(request.id)])
                {
                    match owners.entry(key) {
                        Entry::Occupied(claim) if claim.get().0 as usize != agent_index => {
                            owner = owner.or(Some(*claim.get()));
                        }
                        entry => {
                            _ = entry.or_insert(
                                owner.unwrap_or((agent_index as u32, request_index as u32)),
                            )
                        }
                    }
                }
                if let Some((owner_index, owner_request_index)) = owner {
                    let (usage, is_lower_bound) = (request.usage, request.is_lower_bound);
                    agents[agent_index].requests[request_index].inherited = true;
                    let original =
                        &mut agents[owner_index as usize].requests[owner_request_index as usize];
                    original.usage = original.usage.merge_max(usage);
                    original.is_lower_bound &= is_lower_bound;
                }
            }
        }
    }
}
