//! Merges the events that belong to one agent: copies of a transcript, and its snapshots over time.

mod append;
mod matching;

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::engine::Engine;
use insights_core::model::event::{AgentEvents, CallOutcome, Request, Role};

use self::append::{append_events, sort_by_time};
pub(crate) use self::matching::is_subset;
use self::matching::{match_fragment_requests, match_requests};
use crate::engines::{self, ADAPTERS};
use crate::parse::agent_identity::get_transcript_stem;

/// Returns one merged value for each agent. `current` comes from the files on disk. `retained`
/// exists only in the index, and is ordered latest snapshot first.
pub(crate) fn merge_agents(
    mut current: Vec<AgentEvents>,
    mut retained: Vec<AgentEvents>,
) -> Vec<AgentEvents> {
    let is_fragment = |agent: &mut AgentEvents| agent.session_id.is_empty();
    let current_fragments: Vec<AgentEvents> = current.extract_if(.., is_fragment).collect();
    let retained_fragments: Vec<AgentEvents> = retained.extract_if(.., is_fragment).collect();
    let mut agents = merge_duplicates(current);
    for adapter in ADAPTERS {
        (adapter.correct_for_retained)(&mut agents, &retained);
    }
    merge_retained(&mut agents, retained);
    for fragment in retained_fragments.into_iter().rev().chain(current_fragments) {
        merge_fragment(&mut agents, fragment);
    }
    agents
}

/// Appends the events that `source` owns and `target` lacks. A request in both gets the maximum of
/// the two usages.
pub(crate) fn merge_into(target: &mut AgentEvents, source: &AgentEvents) {
    let indexes: HashMap<Hash64, usize> =
        target.requests.iter().map(Request::identity).zip(0..).collect();
    let matches: Vec<_> =
        source.requests.iter().map(|r| indexes.get(&r.identity()).copied()).collect();
    for (request, index) in source.requests.iter().zip(&matches) {
        if let Some(target_request) = index.map(|index| &mut target.requests[index]) {
            target_request.usage = target_request.usage.merge_max(request.usage);
            target_request.is_lower_bound &= request.is_lower_bound;
        }
    }
    // Malformed lines in a copy that adds no request do not count, since no data was lost.
    if append_events(target, source, &matches) > 0 || source.role != target.role {
        target.invalid_line_count =
            target.invalid_line_count.saturating_add(source.invalid_line_count);
    }
}

/// Merges the `agents` that have the same identity, such as a backup or a compressed copy of a
/// file.
fn merge_duplicates(mut agents: Vec<AgentEvents>) -> Vec<AgentEvents> {
    let count_events = |agent: &AgentEvents| {
        let finished_count = agent.calls.iter().filter(|call| call.ended_at.is_some()).count();
        agent.requests.len() + agent.calls.len() + finished_count + agent.prompts.len()
    };
    let get_rank = |agent: &AgentEvents| (Reverse(count_events(agent)), agent.invalid_line_count);
    agents.sort_by(|a, b| {
        ((get_identity(a), a.opened_at).cmp(&(get_identity(b), b.opened_at)))
            .then_with(|| get_rank(a).cmp(&get_rank(b)))
    });
    agents.dedup_by(|next, first| {
        let is_duplicate = get_identity(next) == get_identity(first);
        if is_duplicate {
            merge_into(first, next);
        }
        is_duplicate
    });
    agents
}

fn get_identity(agent: &AgentEvents) -> (Engine, &str, &Role) {
    (agent.engine, &agent.session_id, &agent.role)
}

/// Merges `retained` into `agents`, which must be sorted by identity.
fn merge_retained(agents: &mut Vec<AgentEvents>, mut retained: Vec<AgentEvents>) {
    // The sort is stable, so the snapshots of one agent stay latest first.
    retained.sort_by(|a, b| get_identity(a).cmp(&get_identity(b)));
    let current_count = agents.len();
    for earlier in retained {
        let identity = get_identity(&earlier);
        let later_index = (agents[..current_count]
            .binary_search_by(|agent| get_identity(agent).cmp(&identity)))
        .ok()
        .or(agents
            .len()
            .checked_sub(1)
            .filter(|&last_index| get_identity(&agents[last_index]) == identity));
        match later_index {
            Some(index) => merge_earlier_snapshot(&mut agents[index], &earlier),
            None => agents.push(earlier),
        }
    }
}

/// Adds to `later` the data that only `earlier` has. For a request in both, the values of `later`
/// take precedence.
fn merge_earlier_snapshot(later: &mut AgentEvents, earlier: &AgentEvents) {
    let adapter = engines::get_adapter(later.engine);
    let matches = match_requests(&earlier.requests, &later.requests);
    for (request, index) in earlier.requests.iter().zip(&matches) {
        let Some(later_request) = index.map(|index| &mut later.requests[index]) else { continue };
        if later_request.is_lower_bound {
            // The line with the final counts may be one that was lost.
            later_request.usage = later_request.usage.merge_max(request.usage);
            later_request.is_lower_bound = request.is_lower_bound;
        } else {
            later_request.usage = (adapter.merge_usage)(later_request, request);
        }
        if later_request.model.is_none() {
            later_request.model =
                request.model.map(|model| later.interner.intern(&earlier.interner[model]));
        }
    }
    let earlier_calls: HashMap<Hash64, _> =
        earlier.calls.iter().map(|call| (call.id, call)).collect();
    for call in later.calls.iter_mut().filter(|call| call.outcome == CallOutcome::Open) {
        if let Some(earlier_call) = earlier_calls.get(&call.id) {
            (call.outcome, call.ended_at) = (earlier_call.outcome, earlier_call.ended_at);
            call.result_bytes = earlier_call.result_bytes;
        }
    }
    append_events(later, earlier, &matches);
    sort_by_time(later);
    (adapter.finish_merge)(later);
    restore_header(later, earlier);
}

/// Copies the metadata of a transcript's first lines from `earlier`, where `later` has lost it.
fn restore_header(later: &mut AgentEvents, earlier: &AgentEvents) {
    let has_lost_start = earlier.opened_at.is_some_and(|earlier_start| {
        later.opened_at.is_none_or(|later_start| earlier_start < later_start)
    });
    for (value, earlier_value) in [
        (&mut later.working_dir, &earlier.working_dir),
        (&mut later.branch, &earlier.branch),
        (&mut later.version, &earlier.version),
        (&mut later.agent_type, &earlier.agent_type),
    ] {
        if earlier_value.is_some() && (has_lost_start || value.is_none()) {
            value.clone_from(earlier_value);
        }
    }
    later.remote_hash = later.remote_hash.or(earlier.remote_hash);
    later.spawned_by = later.spawned_by.or(earlier.spawned_by);
    if has_lost_start {
        (later.opened_at, later.is_investigation) = (earlier.opened_at, earlier.is_investigation);
    }
    if later.loaded_extensions.is_empty() {
        later.loaded_extensions.clone_from(&earlier.loaded_extensions);
        for extension in &mut later.loaded_extensions {
            extension.name = later.interner.intern(&earlier.interner[extension.name]);
        }
    }
}

/// Adds `fragment`, whose transcript has lost the header with its session id. It is merged into the
/// agent that has the same file stem or a request in common. If there is none, it becomes a session
/// whose id is its file stem.
///
/// Models and ids also depend on the header, so for a request in both, the other agent's values
/// take precedence.
fn merge_fragment(agents: &mut Vec<AgentEvents>, mut fragment: AgentEvents) {
    let stem = get_transcript_stem(&fragment);
    let request_keys: HashSet<_> =
        fragment.requests.iter().map(|r| (r.timestamp, r.usage.total_tokens())).collect();
    let find_agent = |is_match: &dyn Fn(&AgentEvents) -> bool| {
        agents.iter().position(|agent| agent.engine == fragment.engine && is_match(agent))
    };
    let index = find_agent(&|agent| get_transcript_stem(agent) == stem).or_else(|| {
        find_agent(&|agent| {
            agent
                .requests
                .iter()
                .any(|r| request_keys.contains(&(r.timestamp, r.usage.total_tokens())))
        })
    });
    let Some(complete) = index.map(|index| &mut agents[index]) else {
        fragment.session_id = stem.to_owned();
        return agents.push(fragment);
    };
    let prompt_times: Vec<_> = complete.prompts.iter().map(|prompt| prompt.timestamp).collect();
    fragment.prompts.retain(|prompt| !prompt_times.contains(&prompt.timestamp));
    fragment.compactions.retain(|compaction| {
        complete.compactions.iter().all(|other| other.timestamp != compaction.timestamp)
    });
    let matches = match_fragment_requests(&fragment.requests, &complete.requests);
    if append_events(complete, &fragment, &matches) > 0 {
        complete.ended = fragment.ended;
    }
    sort_by_time(complete);
    (engines::get_adapter(complete.engine).finish_merge)(complete);
}
