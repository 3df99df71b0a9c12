//! Locates and detects Kiro's transcripts.

mod format;
mod parser;
mod text;

use std::path::{Path, PathBuf};

use insights_core::engine::Engine;

use self::parser::KiroParser;
use self::text::extract_text;
use super::adapter::EngineAdapter;
use super::environment::{Environment, RootLocation};
use crate::parse::format_probe::FormatProbe;

pub(super) static ADAPTER: EngineAdapter = EngineAdapter {
    max_depth: 3,
    excluded_dirs: &["snapshots"],
    get_sidecar_path,
    ..EngineAdapter::new::<KiroParser>(Engine::Kiro, list_roots, matches_format, extract_text)
};

/// The payload types that identify a Kiro transcript.
const PAYLOAD_TYPES: &[&[u8]] =
    &[b"user", b"assistant", b"turn_start", b"session_start", b"tool_call", b"usage_summary"];

fn list_roots(environment: &Environment) -> Vec<RootLocation> {
    let settings_dir = environment.resolve_dir("KIRO_HOME", ".kiro");
    let path = super::copilot::resolve_settings_dir(environment).join("sessions");
    vec![RootLocation::new(&settings_dir, "sessions"), RootLocation { path, settings_dir }]
}

fn matches_format(line: &FormatProbe) -> bool {
    let parse_payload = || line.get_value("payload").parse_or_default::<FormatProbe>();
    line.get_string("type").is_empty()
        && PAYLOAD_TYPES.contains(&parse_payload().get_string("type").0)
}

/// Returns the path of `session.json` for the transcript of a session or of one of its subagents.
fn get_sidecar_path(transcript_path: &Path) -> Option<PathBuf> {
    let directory = transcript_path.parent()?;
    if transcript_path.file_prefix()? == "messages" {
        return Some(directory.join("session.json"));
    }
    directory.ends_with("sub-executions").then(|| directory.with_file_name("session.json"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_root_uses_the_kiro_settings_directory() {
        let environment = Environment { home_dir: Path::new("/home/dev"), get_env_var: &|_| None };
        let roots = list_roots(&environment).into_iter();
        let settings_dirs: Vec<_> = roots.map(|root| root.settings_dir).collect();
        assert_eq!(settings_dirs, [Path::new("/home/dev/.kiro"); 2]);
    }
}
