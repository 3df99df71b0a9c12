//! Locates and detects Gemini CLI's chats.

mod format;
mod parser;
mod text;

use std::path::Path;

use insights_core::engine::Engine;

use self::format::Document;
use self::parser::GeminiParser;
use self::text::extract_text;
use super::adapter::EngineAdapter;
use super::environment::{Environment, RootLocation};
use crate::io::json;
use crate::parse::format_probe::FormatProbe;

pub(super) static ADAPTER: EngineAdapter = EngineAdapter {
    max_depth: 3,
    excluded_dirs: &["tool-outputs"],
    matches_path: is_json_document,
    list_document_messages: Some(|document| Ok(json::parse::<Document>(document)?.messages)),
    ..EngineAdapter::new::<GeminiParser>(Engine::Gemini, list_roots, matches_format, extract_text)
};

fn list_roots(environment: &Environment) -> Vec<RootLocation> {
    let parent_dir = environment.get_path("GEMINI_CLI_HOME");
    let settings_dir = parent_dir.as_deref().unwrap_or(environment.home_dir).join(".gemini");
    vec![RootLocation::new(&settings_dir, "tmp")]
}

fn matches_format(line: &FormatProbe) -> bool {
    !line.get_string("projectHash").is_empty() || line.get_string("type").0 == b"gemini"
}

/// Returns `true` if `path` is a chat from an older Gemini CLI: one JSON document with an array of
/// messages.
fn is_json_document(path: &Path) -> bool {
    let is_in_chats_dir =
        || path.ancestors().skip(1).take(2).any(|directory| directory.ends_with("chats"));
    let is_session =
        || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"session-"));
    path.extension().is_some_and(|extension| extension == "json")
        && (is_session() || is_in_chats_dir())
}
