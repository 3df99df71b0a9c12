//! Derives the id and the transcript path of an agent from its events.

use std::path::Path;

use insights_core::model::event::{AgentEvents, Role, Symbol};

/// Returns the id by which descendants refer to `agent`.
pub(crate) fn get_agent_id(agent: &AgentEvents) -> &str {
    match &agent.role {
        Role::Main => &agent.session_id,
        Role::Subagent(id) | Role::Auxiliary(id) => id,
    }
}

/// Returns the path of the transcript that `thread` was parsed from, which is its first interned
/// string.
pub(crate) fn get_transcript_path(thread: &AgentEvents) -> &str {
    &thread.interner[Symbol::default()]
}

/// Returns that transcript's file name up to the first dot, which moving or compressing it
/// preserves.
pub(crate) fn get_transcript_stem(thread: &AgentEvents) -> &str {
    Path::new(get_transcript_path(thread))
        .file_prefix()
        .and_then(|stem| stem.to_str())
        .unwrap_or_default()
}
