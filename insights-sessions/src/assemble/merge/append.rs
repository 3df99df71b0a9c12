//! Copies events between agents, and remaps the symbols and indexes that the events contain.

use foldhash::HashSet;
use insights_core::base::hash::Hash64;
use insights_core::model::event::{AgentEvents, Symbol};

use super::matching::list_prompt_and_compaction_ids;

/// Appends the events that `source` owns and `target` lacks, and returns the number of requests
/// appended. `matches` gives, for each request of `source`, its index in `target`, if any.
pub(super) fn append_events(
    target: &mut AgentEvents,
    source: &AgentEvents,
    matches: &[Option<usize>],
) -> usize {
    let existing_ids: HashSet<Hash64> = target
        .calls
        .iter()
        .map(|call| call.id)
        .chain(list_prompt_and_compaction_ids(target))
        .collect();
    let interner = &mut target.interner;
    let mut reintern = |name: &mut Symbol| *name = interner.intern(&source.interner[*name]);
    let initial_count = target.requests.len();
    // The index in `target` of each request of `source`, followed by the end index.
    let mut new_indexes = Vec::with_capacity(source.requests.len() + 1);
    for (request, matched_index) in source.requests.iter().zip(matches) {
        new_indexes.push(matched_index.unwrap_or(target.requests.len()) as u32);
        if matched_index.is_none() && !request.inherited {
            let mut request = request.clone();
            request.model.iter_mut().chain(&mut request.cache_miss_reason).for_each(&mut reintern);
            reintern(&mut request.location.file);
            target.requests.push(request);
        }
    }
    new_indexes.push(target.requests.len() as u32);
    let remap_index = |index: u32| new_indexes[(index as usize).min(source.requests.len())];

    for mut call in source.own_calls().filter(|call| !existing_ids.contains(&call.id)).cloned() {
        call.request_index = remap_index(call.request_index);
        ([&mut call.tool, &mut call.location.file].into_iter())
            .chain(call.files.iter_mut().map(|access| &mut access.path))
            .chain(call.command.as_mut().map(|command| &mut command.program))
            .chain(&mut call.skill)
            .for_each(&mut reintern);
        target.calls.push(call);
    }
    for mut spawn in
        source.spawns.iter().filter(|spawn| !existing_ids.contains(&spawn.call_id)).cloned()
    {
        spawn.agent.iter_mut().chain(&mut spawn.agent_type).for_each(&mut reintern);
        target.spawns.push(spawn);
    }
    for mut prompt in
        source.own_prompts().filter(|prompt| !existing_ids.contains(&prompt.id)).cloned()
    {
        prompt.after_requests = remap_index(prompt.after_requests);
        reintern(&mut prompt.location.file);
        target.prompts.push(prompt);
    }
    for mut compaction in
        source.own_compactions().filter(|c| !existing_ids.contains(&c.id)).cloned()
    {
        compaction.after_requests = remap_index(compaction.after_requests);
        compaction.after_calls =
            target.calls.partition_point(|call| call.timestamp <= compaction.timestamp) as u32;
        reintern(&mut compaction.location.file);
        target.compactions.push(compaction);
    }
    target.requests.len() - initial_count
}

/// Restores chronological order after earlier events were appended to `agent`.
pub(super) fn sort_by_time(agent: &mut AgentEvents) {
    let AgentEvents { requests, calls, prompts, compactions, .. } = agent;
    if !requests.is_sorted_by_key(|request| request.timestamp) {
        let mut old_indexes: Vec<usize> = (0..requests.len()).collect();
        old_indexes.sort_by_key(|&index| requests[index].timestamp);
        let mut new_indexes = vec![0; requests.len()];
        (0..)
            .zip(old_indexes)
            .for_each(|(new_index, old_index)| new_indexes[old_index] = new_index);
        requests.sort_by_key(|request| request.timestamp);
        for call in calls.iter_mut() {
            call.request_index =
                new_indexes.get(call.request_index as usize).copied().unwrap_or(call.request_index);
        }
        for prompt in prompts.iter_mut() {
            prompt.after_requests =
                requests.partition_point(|r| r.timestamp < prompt.timestamp) as u32;
        }
        for compaction in compactions.iter_mut() {
            compaction.after_requests =
                requests.partition_point(|r| r.timestamp <= compaction.timestamp) as u32;
        }
    }
    if !calls.is_sorted_by_key(|call| call.request_index) {
        calls.sort_by_key(|call| call.request_index);
        for compaction in compactions.iter_mut() {
            let after_requests = compaction.after_requests;
            compaction.after_calls =
                calls.partition_point(|c| c.request_index < after_requests) as u32;
        }
    }
    prompts.sort_by_key(|prompt| prompt.after_requests);
    compactions.sort_by_key(|compaction| compaction.after_requests);
}
