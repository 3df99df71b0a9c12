//! The table of engines, each of which has one module.
//!
//! To add an engine, write a module with a [`Parser`](crate::parse::parser::Parser) and an
//! [`EngineAdapter`], and list the adapter in [`ADAPTERS`]. No other code names an engine.

mod adapter;
mod claude;
mod codex;
mod copilot;
mod database_source;
mod environment;
mod gemini;
mod kiro;
mod opencode;

use std::path::Path;

use insights_core::engine::Engine;

pub(crate) use self::adapter::EngineAdapter;
pub(crate) use self::database_source::{DatabaseSource, RowReader};
pub(crate) use self::environment::Environment;
use crate::io::document::ListMessagesFn;
use crate::parse::format_probe::FormatProbe;

/// Every engine, in the order of format detection. Claude Code accepts most lines that have a
/// `type`, so a format with a `sessionId`, `session_id` or `message` key must precede it.
pub(crate) const ADAPTERS: [&EngineAdapter; Engine::ALL.len()] = [
    &opencode::ADAPTER,
    &gemini::ADAPTER,
    &kiro::ADAPTER,
    &claude::ADAPTER,
    &codex::ADAPTER,
    &copilot::ADAPTER,
];

pub(crate) fn get_adapter(engine: Engine) -> &'static EngineAdapter {
    ADAPTERS.into_iter().find(|adapter| adapter.engine == engine).expect("every engine is listed")
}

/// Returns the adapter of the engine that wrote the line `probe`. Only the content is used, because
/// users rename and move files.
pub(crate) fn detect_format(probe: &FormatProbe) -> Option<&'static EngineAdapter> {
    (ADAPTERS.into_iter())
        .take_while(|adapter| !(adapter.is_ignored_line)(probe))
        .find(|adapter| (adapter.matches_format)(probe))
}

/// Returns the source that reads the database at `path`. If no engine uses that file name, the file
/// was renamed, and the first source in the table is assumed.
pub(crate) fn find_database_source(path: &Path) -> Option<&'static DatabaseSource> {
    let adapters = ADAPTERS.into_iter().filter(|adapter| adapter.database.is_some());
    adapters.min_by_key(|adapter| !(adapter.matches_path)(path))?.database.as_ref()
}

/// Returns the function that splits the file at `path`, if it is a single JSON document.
pub(crate) fn find_document_format(path: &Path) -> Option<ListMessagesFn> {
    (ADAPTERS.into_iter())
        .find_map(|adapter| adapter.list_document_messages.filter(|_| (adapter.matches_path)(path)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::json;

    #[test]
    fn every_engine_has_an_adapter() {
        assert_eq!(Engine::ALL.map(|engine| get_adapter(engine).engine), Engine::ALL);
    }

    #[test]
    fn ambiguous_line_belongs_to_the_first_matching_engine() {
        for (line, expected) in [
            (r#"{"opencodeSession":{},"projectHash":"a"}"#, Some(Engine::OpenCode)),
            (r#"{"type":"gemini","sessionId":"a"}"#, Some(Engine::Gemini)),
            (r#"{"payload":{"type":"user"},"session_id":"a"}"#, Some(Engine::Kiro)),
            (r#"{"type":"event_msg","payload":{},"message":{}}"#, Some(Engine::ClaudeCode)),
            (r#"{"type":"user","sessionId":"a","session_id":"a"}"#, Some(Engine::ClaudeCode)),
            (r#"{"type":"event_msg","payload":{}}"#, Some(Engine::Codex)),
            (r#"{"type":"abort","data":{}}"#, Some(Engine::Copilot)),
            (r#"{"type":"assistant","message":{},"session_id":"a"}"#, None),
            (r#"{"type":"abort","data":{},"session_id":"a"}"#, None),
            (r#"{"sessionId":"a"}"#, None),
        ] {
            let adapter = detect_format(&json::parse(line.as_bytes()).unwrap());
            assert_eq!(adapter.map(|adapter| adapter.engine), expected, "{line}");
        }
    }
}
