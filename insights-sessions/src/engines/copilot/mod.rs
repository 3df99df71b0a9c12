//! Locates and detects GitHub Copilot CLI's journals.

mod format;
mod merge;
mod parser;
mod text;
mod totals;

use std::path::{Path, PathBuf};

use insights_core::engine::Engine;

use self::merge::{merge_usage, subtract_lost_requests};
use self::parser::{CopilotParser, EVENT_TYPES};
use self::text::extract_text;
use super::adapter::EngineAdapter;
use super::environment::{Environment, RootLocation};
use crate::parse::format_probe::FormatProbe;

pub(super) static ADAPTER: EngineAdapter = EngineAdapter {
    max_depth: 1,
    excluded_dirs: &["rewind-file-snapshots"],
    get_sidecar_path,
    correct_for_retained: subtract_lost_requests,
    merge_usage,
    ..EngineAdapter::new::<CopilotParser>(Engine::Copilot, list_roots, matches_format, extract_text)
};

pub(super) fn resolve_settings_dir(environment: &Environment) -> PathBuf {
    environment.resolve_dir("COPILOT_HOME", ".copilot")
}

fn list_roots(environment: &Environment) -> Vec<RootLocation> {
    vec![RootLocation::new(&resolve_settings_dir(environment), "session-state")]
}

fn matches_format(line: &FormatProbe) -> bool {
    line.has_object("data") && EVENT_TYPES.contains(&line.get_string("type").0)
}

/// Returns the path of `session-store.db` for `session-state/<id>/events.jsonl`.
fn get_sidecar_path(journal_path: &Path) -> Option<PathBuf> {
    let session_dir = journal_path.parent().filter(|_| is_journal_name(journal_path))?;
    Some(session_dir.parent()?.with_file_name("session-store.db"))
}

fn is_journal_name(path: &Path) -> bool {
    path.file_prefix().is_some_and(|name| name == "events")
}
