//! Groups agents' events into sessions.

use foldhash::HashMap;
use insights_core::model::event::{AgentEvents, Role};
use insights_core::model::session::Session;

use super::agent_tree::{build_agent_tree, link_agents};
use super::project::{self, ProjectResolver};
use super::{merge, ownership};
use crate::parse::agent_identity::get_agent_id;

/// Assigns ownership and groups `agents` into sessions, omitting those that own no request or call.
/// `retained` are the agents that only the index has, each with its row id.
///
/// Also returns the directories that were looked up on disk, each with its repository root.
pub(crate) fn assemble_sessions(
    mut agents: Vec<AgentEvents>,
    mut retained: Vec<(i64, AgentEvents)>,
) -> (Vec<Session>, Vec<(String, Option<String>)>) {
    retained.sort_by_key(|(row_id, _)| std::cmp::Reverse(*row_id));
    let current_count = agents.len();
    agents.extend(retained.into_iter().map(|(_, agent)| agent));
    let mut agents = resolve_root_sessions(agents);
    let retained = agents.split_off(current_count);
    let mut agents = merge::merge_agents(agents, retained);
    ownership::assign_ownership(&mut agents);
    let mut projects = ProjectResolver::new(&agents);
    let mut agents_by_session = HashMap::<_, Vec<AgentEvents>>::default();
    for agent in agents {
        agents_by_session.entry((agent.engine, agent.session_id.clone())).or_default().push(agent);
    }
    let mut sessions: Vec<_> = agents_by_session
        .into_values()
        .filter_map(|members| build_session(members, &mut projects))
        .collect();
    sessions.sort_by(|a, b| (a.started_at, a.engine, &a.id).cmp(&(b.started_at, b.engine, &b.id)));
    (sessions, projects.repository_cache.into_iter().collect())
}

/// Sets each subagent's `session_id` to that of its root ancestor. Some subagents record only their
/// parent, which may be a subagent too.
fn resolve_root_sessions(mut agents: Vec<AgentEvents>) -> Vec<AgentEvents> {
    let parents: HashMap<String, String> = (agents.iter())
        .filter(|agent| matches!(agent.role, Role::Subagent(_)) && agent.ancestor.is_some())
        .map(|agent| (get_agent_id(agent).to_owned(), agent.session_id.clone()))
        .collect();
    for agent in agents.iter_mut().filter(|agent| agent.role != Role::Main) {
        let ancestors =
            std::iter::successors(parents.get(&agent.session_id), |id| parents.get(*id));
        if let Some(root_id) = ancestors.take(parents.len()).last() {
            agent.session_id = root_id.clone();
        }
    }
    agents
}

/// Builds a session from `members`, or returns `None` if they own no request or call. `members`
/// must be in order of precedence, so that the main agent, if any, comes first.
fn build_session(members: Vec<AgentEvents>, projects: &mut ProjectResolver) -> Option<Session> {
    let mut agents: Vec<AgentEvents> = Vec::with_capacity(members.len());
    for mut agent in members {
        match (&agent.role, agents.first_mut().filter(|first_agent| first_agent.role == Role::Main))
        {
            (Role::Auxiliary(_), Some(main)) => merge::merge_into(main, &agent),
            (Role::Auxiliary(id), None) => {
                agent.role = Role::Subagent(id.clone());
                agents.push(agent);
            }
            _ => agents.push(agent),
        }
    }
    let has_work = |agent: &AgentEvents| {
        agent.own_requests().next().is_some() || agent.own_calls().next().is_some()
    };
    if !agents.iter().any(has_work) {
        return None;
    }
    let (first_timestamp, last_timestamp) = (agents.iter().flat_map(AgentEvents::timestamps)).fold(
        (i64::MAX, i64::MIN),
        |(first_timestamp, last_timestamp), timestamp| {
            (first_timestamp.min(timestamp), last_timestamp.max(timestamp))
        },
    );
    let (primary_agent, (links, missing_agents)) = (&agents[0], link_agents(&agents));
    let has_inherited_history = primary_agent.requests.iter().any(|request| request.inherited);
    Some(Session {
        engine: primary_agent.engine,
        id: primary_agent.session_id.clone(),
        project: projects.resolve_project(primary_agent),
        project_slug: project::compute_slug(primary_agent),
        started_at: primary_agent
            .opened_at
            .filter(|_| !has_inherited_history)
            .map_or(first_timestamp, |opened_at| opened_at.min(first_timestamp)),
        last_activity_at: last_timestamp,
        missing_agents,
        agents: build_agent_tree(agents, links),
    })
}
