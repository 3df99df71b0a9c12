//! Links each subagent to the call that spawned it, and orders the agents of a session.

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::model::event::{AgentEvents, CallOutcome, Role};
use insights_core::model::session::Agent;
use smallvec::SmallVec;

use crate::parse::agent_identity::get_agent_id;

/// The link from a subagent to its parent.
#[derive(Clone)]
pub(super) struct ParentLink {
    parent_index: usize,
    /// The index of the spawning call in the parent, which orders siblings.
    call_index: usize,
    result_received: Option<bool>,
    agent_type: Option<String>,
}

/// Returns the parent link of each of `agents`, and the file and line of each call whose subagent
/// is missing.
pub(super) fn link_agents(agents: &[AgentEvents]) -> (Vec<ParentLink>, Vec<(String, u32)>) {
    // Either the spawn records the subagent's id or alias, or the subagent records the spawning
    // call.
    let mut indexes_by_id = HashMap::<Hash64, SmallVec<usize, 1>>::default();
    for (index, agent) in agents.iter().enumerate() {
        let names = [Some(get_agent_id(agent)), agent.alias.as_deref()].into_iter().flatten();
        names
            .map(Hash64::from_bytes)
            .chain(agent.spawned_by)
            .for_each(|id| indexes_by_id.entry(id).or_default().push(index));
    }
    let (mut links, mut missing_agents) = (vec![None; agents.len()], Vec::new());
    for (parent_index, agent) in
        agents.iter().enumerate().filter(|(_, agent)| !agent.spawns.is_empty())
    {
        let spawn_call_ids: HashSet<Hash64> =
            agent.spawns.iter().map(|spawn| spawn.call_id).collect();
        let call_indexes: HashMap<Hash64, usize> = (agent.calls.iter().zip(0..))
            .filter(|(call, _)| !call.inherited && spawn_call_ids.contains(&call.id))
            .map(|(call, call_index)| (call.id, call_index))
            .collect();
        for spawn in &agent.spawns {
            let Some(&call_index) = call_indexes.get(&spawn.call_id) else { continue };
            let (call, name_hash) = (
                &agent.calls[call_index],
                spawn.agent.map(|name| Hash64::from_bytes(&agent.interner[name])),
            );
            let mut children = name_hash
                .iter()
                .chain([&spawn.call_id])
                .flat_map(|id| indexes_by_id.get(id))
                .flatten()
                .peekable();
            if name_hash.is_some() && children.peek().is_none() {
                missing_agents
                    .push((agent.interner[call.location.file].to_owned(), call.location.line));
            }
            for &child_index in children.filter(|&&child_index| child_index != parent_index) {
                links[child_index].get_or_insert_with(|| ParentLink {
                    parent_index,
                    call_index,
                    result_received: Some(call.outcome != CallOutcome::Open && !spawn.pending),
                    agent_type: spawn.agent_type.map(|name| agent.interner[name].to_owned()),
                });
            }
        }
    }
    let build_fallback_link = |agent: &AgentEvents| ParentLink {
        parent_index: agent
            .ancestor
            .as_ref()
            .and_then(|id| indexes_by_id.get(&Hash64::from_bytes(id)))
            .map_or(0, |indexes| indexes[0]),
        call_index: usize::MAX,
        result_received: None,
        agent_type: None,
    };
    (
        links
            .into_iter()
            .zip(agents)
            .map(|(link, agent)| link.unwrap_or_else(|| build_fallback_link(agent)))
            .collect(),
        missing_agents,
    )
}

/// Returns `agents` in depth-first order, each parent before its children.
pub(super) fn build_agent_tree(agents: Vec<AgentEvents>, mut links: Vec<ParentLink>) -> Vec<Agent> {
    let mut children = vec![Vec::new(); agents.len()];
    for (child_index, link) in
        links.iter().enumerate().filter(|(index, _)| agents[*index].role != Role::Main)
    {
        // Without a main agent, orphans are siblings, and not children of the first agent.
        if link.call_index != usize::MAX || link.parent_index != 0 || agents[0].role == Role::Main {
            children[link.parent_index].push((link.call_index, child_index));
        }
    }
    let mut unvisited: Vec<Option<AgentEvents>> = agents.into_iter().map(Some).collect();
    let mut ordered_agents = Vec::with_capacity(unvisited.len());
    for start_index in 0..unvisited.len() {
        let mut stack = vec![(start_index, 0)];
        while let Some((index, depth)) = stack.pop() {
            let Some(mut events) = unvisited[index].take() else { continue };
            let depth = depth.max(u32::from(events.role != Role::Main));
            events.agent_type = events.agent_type.or(links[index].agent_type.take());
            ordered_agents.push(Agent {
                depth,
                result_received: links[index].result_received,
                events,
            });
            children[index].sort_unstable();
            stack.extend(
                children[index].iter().rev().map(|&(_, child_index)| (child_index, depth + 1)),
            );
        }
    }
    ordered_agents
}
