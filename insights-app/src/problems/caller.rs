//! Finds the session from which a command was called.

use std::env;
use std::path::PathBuf;

use insights_core::base::time::{MINUTE, Millis};
use insights_core::engine::Engine;
use insights_core::model::event::CallOutcome;
use insights_core::model::session::Session;
use insights_sessions::read_call_text;

use crate::context::git_checkout::GitCheckout;
use crate::{Context, Error};

/// The maximum time since a calling session last wrote to its transcript.
const MAX_CALLER_IDLE_TIME: Millis = 10 * MINUTE;

/// The context of the process that called a command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    /// The caller's working directory.
    pub working_dir: PathBuf,
    /// The candidate session IDs. There can be several, because one agent can run inside another.
    pub session_ids: Vec<String>,
    /// A session ID that the caller specified, which overrides `session_ids`.
    pub explicit_session_id: Option<String>,
    /// The caller's engine, for engines that expose no session ID.
    pub engine: Option<Engine>,
}

impl Caller {
    /// Reads the caller from this process's environment variables and working directory.
    pub fn from_environment() -> Caller {
        let read_variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Caller {
            working_dir: env::current_dir().unwrap_or_default(),
            session_ids: Engine::ALL
                .into_iter()
                .filter_map(|engine| read_variable(engine.spec().session_id_variable?))
                .collect(),
            explicit_session_id: None,
            engine: Engine::ALL
                .into_iter()
                .find(|engine| engine.spec().marker_variable.and_then(read_variable).is_some()),
        }
    }
}

impl Context<'_> {
    /// Returns the session that `caller` identifies by ID, else the one with an open tool call that
    /// contains all `keywords`, else the newest one of the caller's engine and repository.
    pub(crate) fn find_calling_session(
        &self,
        caller: &Caller,
        keywords: &[&str],
    ) -> Result<Option<Session>, Error> {
        if let Some(id) = &caller.explicit_session_id {
            return self.find_session_by_id(id);
        }
        let find_newest = |sessions: Vec<Session>| {
            sessions.into_iter().max_by_key(|session| session.last_activity_at)
        };
        let session_by_id = caller.session_ids.iter().map(|id| self.find_session_by_id(id));
        let session_by_id =
            find_newest(session_by_id.filter_map(Result::transpose).collect::<Result<_, _>>()?);
        // An MCP server keeps its first session's id after `/clear`, so an idle session may be the wrong one.
        if session_by_id.as_ref().is_some_and(|session| session.has_pending_call(self.now())) {
            return Ok(session_by_id);
        }
        let mut recent_sessions =
            self.discover_non_blocking(&[])?.load_recent(self.now() - MAX_CALLER_IDLE_TIME);
        let is_calling = |session: &mut Session| {
            session.agents.iter().any(|agent| {
                let open_calls =
                    agent.events.own_calls().filter(|call| call.outcome == CallOutcome::Open);
                open_calls
                    .filter_map(|call| read_call_text(&agent.events, call.id))
                    .any(|text| keywords.iter().all(|keyword| text.contains(keyword)))
            })
        };
        let session_by_call = find_newest(recent_sessions.extract_if(.., is_calling).collect());
        let repository = GitCheckout::from_directory(&caller.working_dir).repository;
        recent_sessions.retain(|session| {
            Some(session.engine) == caller.engine && session.project == repository
        });
        Ok(session_by_call.or(session_by_id).or(find_newest(recent_sessions)))
    }
}
