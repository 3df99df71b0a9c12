//! Locates, detects and merges Codex's rollouts.

mod format;
mod parser;
mod text;
mod tools;

use insights_core::engine::Engine;
use insights_core::model::event::AgentEvents;

use self::parser::CodexParser;
use self::text::extract_text;
use super::adapter::EngineAdapter;
use super::environment::{Environment, RootLocation};
use crate::parse::format_probe::FormatProbe;

pub(super) static ADAPTER: EngineAdapter = EngineAdapter {
    finish_merge: fill_missing_models,
    ..EngineAdapter::new::<CodexParser>(Engine::Codex, list_roots, matches_format, extract_text)
};

/// The line types that identify a Codex rollout.
const LINE_TYPES: &[&[u8]] =
    &[b"session_meta", b"turn_context", b"response_item", b"event_msg", b"token_usage_record"];

fn list_roots(environment: &Environment) -> Vec<RootLocation> {
    let settings_dir = environment.resolve_dir("CODEX_HOME", ".codex");
    ["sessions", "archived_sessions"].map(|name| RootLocation::new(&settings_dir, name)).into()
}

fn matches_format(line: &FormatProbe) -> bool {
    line.has_object("payload") && LINE_TYPES.contains(&line.get_string("type").0)
}

/// Gives each request without a model the previous request's model. Codex records the model
/// once per turn, on a line that may be lost.
fn fill_missing_models(agent: &mut AgentEvents) {
    let mut previous_model = None;
    for request in &mut agent.requests {
        request.model = request.model.or(previous_model);
        previous_model = request.model;
    }
}
