//! A session: the events of a main agent and its subagents, after request ownership is assigned.

use super::event::{AgentEvents, Call, CallOutcome, Role};
use crate::base::time::{HOUR, MINUTE, Millis};
use crate::engine::Engine;

/// The id that records use for the main agent.
pub const MAIN_AGENT: &str = "root";

/// The inactivity after which a session is treated as ended, even if its engine recorded no end.
pub const IDLE_TIMEOUT: Millis = HOUR;

/// The inactivity of a session after which an open call is treated as stalled.
pub const STALL_THRESHOLD: Millis = 2 * MINUTE;

/// One conversation and the subagents that it spawned.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    /// The engine that ran the session.
    pub engine: Engine,
    /// The engine's session id.
    pub id: String,
    /// The root of the repository, or else the working directory.
    pub project: String,
    /// The working directory, as the engine abbreviates it.
    pub project_slug: String,
    /// The timestamp of the first non-inherited event.
    pub started_at: Millis,
    /// The timestamp of the last non-inherited event.
    pub last_activity_at: Millis,
    /// The agents, each parent before its children, and children in spawn order.
    pub agents: Vec<Agent>,
    /// For each subagent whose transcript was not found, the transcript path and line number of the
    /// call that spawned it.
    pub missing_agents: Vec<(String, u32)>,
}

impl Session {
    /// Returns the main agent, or `None` if its transcript is missing.
    pub fn main_agent(&self) -> Option<&Agent> {
        self.agents.first().filter(|agent| agent.is_main())
    }

    /// Returns `true` if `insights` started the session. Such a session counts only towards spend.
    pub fn is_investigation(&self) -> bool {
        self.main_agent().is_some_and(|agent| agent.events.is_investigation)
    }

    /// Returns the model of the main agent's last turn.
    pub fn last_model(&self) -> Option<&str> {
        let events = &self.main_agent()?.events;
        events.turns().rev().find_map(|turn| turn.model).map(|model| &events.interner[model])
    }

    /// Returns the agent whose [`Agent::id`] is `id`.
    pub fn find_agent(&self, id: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.id() == id)
    }

    /// Returns `true` if an agent has not ended, and the last activity is within [`IDLE_TIMEOUT`]
    /// of `now`.
    pub fn is_live(&self, now: Millis) -> bool {
        now - self.last_activity_at < IDLE_TIMEOUT
            && !self.agents.iter().all(|agent| agent.events.ended)
    }

    /// Returns `true` if `call` is open and can still receive a result at `now`.
    pub fn is_awaiting_result(&self, agent: &Agent, call: &Call, now: Millis) -> bool {
        let events = &agent.events;
        let has_later_turn = || {
            events.requests.len() > call.request_index as usize + 1
                && events.turns().next_back().is_some_and(|turn| turn.timestamp > call.timestamp)
        };
        call.outcome == CallOutcome::Open && self.is_live(now) && !events.ended && !has_later_turn()
    }

    /// Returns how long `call` has been stalled at `now`, rounded down to whole minutes so that a
    /// preview and its run agree.
    pub fn stall_duration(&self, agent: &Agent, call: &Call, now: Millis) -> Option<Millis> {
        let overdue = now - self.last_activity_at - STALL_THRESHOLD;
        (overdue > 0 && self.is_awaiting_result(agent, call, now))
            .then_some(overdue / MINUTE * MINUTE)
    }

    /// Returns `true` if a call can still receive a result, in which case the session's record
    /// depends on `now`.
    pub fn has_pending_call(&self, now: Millis) -> bool {
        let is_waiting = |agent: &Agent| {
            agent.events.calls.iter().any(|call| self.is_awaiting_result(agent, call, now))
        };
        self.is_live(now) && self.agents.iter().any(is_waiting)
    }

    /// Returns the number of transcript lines that could not be parsed.
    pub fn invalid_line_count(&self) -> u64 {
        self.agents.iter().map(|agent| u64::from(agent.events.invalid_line_count)).sum()
    }
}

/// An agent's events and its depth in the session's agent tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    /// 0 for the main agent, 1 for an agent that it spawned, and so on.
    pub depth: u32,
    /// Whether the parent received the agent's result, if the spawning call is known.
    pub result_received: Option<bool>,
    /// The agent's events.
    pub events: AgentEvents,
}

impl Agent {
    /// Returns the id that records use for this agent.
    pub fn id(&self) -> &str {
        match &self.events.role {
            Role::Subagent(id) => id,
            Role::Main | Role::Auxiliary(_) => MAIN_AGENT,
        }
    }

    /// Returns `true` unless this is a subagent.
    pub fn is_main(&self) -> bool {
        !matches!(self.events.role, Role::Subagent(_))
    }

    /// Returns `true` if this is a subagent that made no tool call.
    pub fn is_silent(&self) -> bool {
        !self.is_main() && self.events.own_calls().next().is_none()
    }
}
