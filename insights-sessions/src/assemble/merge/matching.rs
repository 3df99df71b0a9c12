//! Matches the requests of two snapshots of a transcript.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::model::event::{AgentEvents, CallOutcome, Request};

/// Returns, for each of `requests`, the index of the same request in `candidates`, if any.
///
/// A global id can differ between snapshots, as OpenCode's does once a message completes. Requests
/// with the same local id and timestamp therefore match too.
pub(super) fn match_requests<'a>(
    requests: &'a [Request],
    candidates: impl IntoIterator<Item = &'a Request> + Clone,
) -> Vec<Option<usize>> {
    let mut matches = vec![None; requests.len()];
    match_by_key(&mut matches, requests, candidates.clone(), |r| Some(r.identity()));
    match_by_key(&mut matches, requests, candidates.clone(), |r| Some((r.id, r.timestamp)));
    // An id that is derived from running totals changes with the request's values.
    match_by_key(&mut matches, requests, candidates, |r| {
        r.totals_hash.map(|_| (r.timestamp, r.location.line))
    });
    matches
}

/// Like [`match_requests`], for a `fragment`: a transcript that has lost its header, so that the
/// original ids cannot be derived.
pub(super) fn match_fragment_requests(
    fragment: &[Request],
    complete: &[Request],
) -> Vec<Option<usize>> {
    let mut matches = match_requests(fragment, complete);
    match_by_key(&mut matches, fragment, complete, |request| request.totals_hash);
    match_by_key(&mut matches, fragment, complete, |r| Some((r.timestamp, r.usage.total_tokens())));
    // The first line can be Codex's running total after a request whose own lines were lost.
    if let Some((first, unmatched @ None)) = fragment.first().zip(matches.first_mut()) {
        let previous_index =
            complete.iter().rposition(|request| request.timestamp <= first.timestamp);
        let is_duplicate = |&index: &usize| {
            complete[index].usage == first.usage || complete[index].timestamp == first.timestamp
        };
        *unmatched = first.totals_hash.and(previous_index).filter(is_duplicate);
    }
    matches
}

/// Fills each `None` in `matches` whose request has the same `get_key` as an unmatched candidate.
fn match_by_key<'a, K: Eq + Hash>(
    matches: &mut [Option<usize>],
    requests: &[Request],
    candidates: impl IntoIterator<Item = &'a Request>,
    get_key: fn(&Request) -> Option<K>,
) {
    if !matches.contains(&None) {
        return;
    }
    let matched_indexes: HashSet<usize> = matches.iter().flatten().copied().collect();
    let indexes: HashMap<K, usize> = (candidates.into_iter().enumerate())
        .filter(|(index, _)| !matched_indexes.contains(index))
        .filter_map(|(index, candidate)| Some((get_key(candidate)?, index)))
        .collect();
    for (matched_index, request) in
        matches.iter_mut().zip(requests).filter(|(matched_index, _)| matched_index.is_none())
    {
        *matched_index = get_key(request).and_then(|key| indexes.get(&key).copied());
    }
}

/// Returns `true` if merging the snapshot `earlier` into the snapshot `later` would add nothing.
pub(crate) fn is_subset(earlier: &[AgentEvents], later: &[AgentEvents]) -> bool {
    let requests: Vec<&Request> = later.iter().flat_map(|agent| &agent.requests).collect();
    let call_outcomes: HashMap<Hash64, CallOutcome> =
        later.iter().flat_map(|agent| &agent.calls).map(|call| (call.id, call.outcome)).collect();
    let prompt_and_compaction_ids: HashSet<Hash64> =
        later.iter().flat_map(list_prompt_and_compaction_ids).collect();
    let get_header_presence =
        |agent: &AgentEvents| (!agent.session_id.is_empty(), agent.working_dir.is_some());
    let later_header = later.iter().map(get_header_presence).max().unwrap_or_default();
    earlier.iter().all(|agent| {
        let matches = match_requests(&agent.requests, requests.iter().copied());
        let is_superseded = |(request, index): (&Request, Option<usize>)| {
            index.map(|index| requests[index]).is_some_and(|later_request| {
                (!later_request.is_lower_bound
                    || later_request.usage.merge_max(request.usage) == later_request.usage)
                    && (later_request.model.is_some() || request.model.is_none())
            })
        };
        get_header_presence(agent) <= later_header
            && agent.requests.iter().zip(matches).all(is_superseded)
            && list_prompt_and_compaction_ids(agent)
                .all(|id| prompt_and_compaction_ids.contains(&id))
            && agent.calls.iter().all(|call| {
                let outcome = call_outcomes.get(&call.id).copied();
                outcome
                    .is_some_and(|outcome| outcome != CallOutcome::Open || outcome == call.outcome)
            })
    })
}

pub(super) fn list_prompt_and_compaction_ids(agent: &AgentEvents) -> impl Iterator<Item = Hash64> {
    let compactions = agent.compactions.iter().map(|compaction| compaction.id);
    agent.prompts.iter().map(|prompt| prompt.id).chain(compactions)
}
