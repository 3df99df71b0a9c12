//! Finds one session by its ID or directory.

use std::path::{Path, PathBuf};

use insights_core::base::hash::Hash64;
use insights_core::base::time::{DAY, HOUR};
use insights_core::model::event::RequestOwner;
use insights_core::model::session::Session;

use super::git_checkout::GitCheckout;
use crate::{Context, Error};

/// Selects one session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionSelector {
    /// The session whose ID starts with this prefix.
    IdPrefix(String),
    /// The newest session in this directory's repository.
    NewestIn(PathBuf),
}

impl Context<'_> {
    /// Finds a session in `paths`, or in the engines' directories if `paths` is empty. Opens older
    /// transcripts only if the newer ones have no match.
    pub fn find_session(
        &self,
        selector: &SessionSelector,
        paths: &[PathBuf],
    ) -> Result<Session, Error> {
        let working_dir = match selector {
            SessionSelector::NewestIn(working_dir) => working_dir,
            SessionSelector::IdPrefix(id) => {
                let mut transcripts = self.discover_non_blocking(paths)?;
                transcripts.filter_by_session_id(id);
                let load_all = || {
                    self.discover_non_blocking(paths).map(|transcripts| transcripts.load_recent(0))
                };
                return select_session_by_id(transcripts.load(0).sessions, id)
                    .or_else(|_| select_session_by_id(load_all()?, id));
            }
        };
        let repository = GitCheckout::from_directory(working_dir).repository;
        let is_candidate = |session: &Session| {
            let matches_directory = session.project == repository
                || find_working_dir(session)
                    .is_some_and(|session_dir| Path::new(session_dir) == working_dir);
            matches_directory && session.main_agent().is_some() && !session.is_investigation()
        };
        for since in [HOUR, DAY, 30 * DAY].map(|age| self.now() - age).into_iter().chain([0]) {
            let sessions = self.discover_non_blocking(paths)?.load_recent(since).into_iter();
            if let Some(newest) =
                sessions.filter(is_candidate).max_by_key(|session| session.last_activity_at)
            {
                return Ok(newest);
            }
        }
        Err(Error::NotFound(format!(
            "no session has been run in {}; name one by its id",
            working_dir.display()
        )))
    }

    /// Returns the session whose ID, or whose subagent's ID, is `id`. Loads other transcripts only
    /// if the files named after `id` do not contain the complete session.
    pub(crate) fn find_session_by_id(&self, id: &str) -> Result<Option<Session>, Error> {
        let find_matching = |sessions: Vec<Session>| {
            let has_id = |session: &Session| {
                let agent_ids = session.agents.iter().map(|agent| agent.id());
                agent_ids
                    .chain([&*session.id])
                    .any(|candidate_id| candidate_id.eq_ignore_ascii_case(id))
            };
            sessions.into_iter().find(has_id)
        };
        let mut transcripts = self.discover_non_blocking(&[])?;
        transcripts.filter_by_session_id(id);
        Ok(match find_matching(transcripts.load(0).sessions) {
            Some(complete_session)
                if complete_session.main_agent().is_some()
                    && complete_session.missing_agents.is_empty()
                    && !has_copied_history(&complete_session) =>
            {
                Some(complete_session)
            }
            partial_session => {
                let since = partial_session
                    .as_ref()
                    .map_or(0, |partial_session| partial_session.started_at);
                find_matching(self.discover_non_blocking(&[])?.load_recent(since))
                    .or(partial_session)
            }
        })
    }
}

/// Returns the session whose ID equals `id`, or else the only one whose ID starts with it.
pub(crate) fn select_session_by_id(mut sessions: Vec<Session>, id: &str) -> Result<Session, Error> {
    // OpenCode's ids can differ in case alone, so an exact match comes first.
    let matchers: [fn(&str, &str) -> bool; 4] = [
        |session_id, id| session_id == id,
        |session_id, id| session_id.eq_ignore_ascii_case(id),
        |session_id, id| session_id.starts_with(id),
        |session_id, id| {
            session_id.get(..id.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(id))
        },
    ];
    let matcher = matchers.into_iter().find(|matches| sessions.iter().any(|s| matches(&s.id, id)));
    sessions.retain(|session| matcher.is_some_and(|matches| matches(&session.id, id)));
    match sessions.len() {
        0 => Err(Error::NotFound(format!(
            "no transcript was found for session `{id}`; `insights stats` lists the sessions"
        ))),
        1 => Ok(sessions.remove(0)),
        count => Err(Error::Ambiguous(format!(
            "{count} sessions start with `{id}`; give more of the id"
        ))),
    }
}

pub(crate) fn find_working_dir(session: &Session) -> Option<&str> {
    session.main_agent()?.events.working_dir.as_deref()
}

/// Returns `true` if the first request of `session` was copied from another session.
pub(crate) fn has_copied_history(session: &Session) -> bool {
    let session_owner = RequestOwner::Session(Hash64::from_bytes(&session.id));
    session.main_agent().is_some_and(|main| {
        let first_request = main.events.requests.first();
        first_request.is_some_and(|first_request| {
            first_request.owner.is_some_and(|owner| owner != session_owner)
                || Some(first_request.timestamp) < main.events.opened_at
        })
    })
}
