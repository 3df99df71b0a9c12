//! Locates and detects Claude Code's transcripts.

mod extensions;
mod format;
mod parser;
mod text;
mod tools;

use std::path::{Path, PathBuf};

use insights_core::engine::Engine;

use self::parser::ClaudeParser;
use self::text::extract_text;
use super::adapter::EngineAdapter;
use super::environment::{Environment, RootLocation};
use crate::parse::format_probe::FormatProbe;

pub(super) static ADAPTER: EngineAdapter = EngineAdapter {
    excluded_dirs: &["tool-results"],
    matches_path: |path| path.as_os_str().as_encoded_bytes().ends_with(b".jsonl.record"),
    get_sidecar_path,
    find_subagents_dir,
    is_ignored_line: is_stream_output,
    format_project_slug,
    ..EngineAdapter::new::<ClaudeParser>(
        Engine::ClaudeCode,
        list_roots,
        matches_format,
        extract_text,
    )
};

fn list_roots(environment: &Environment) -> Vec<RootLocation> {
    let settings_dirs = match environment.get_path("CLAUDE_CONFIG_DIR") {
        Some(settings_dir) => vec![settings_dir],
        None => vec![environment.home_dir.join(".claude"), environment.config_dir().join("claude")],
    };
    settings_dirs.iter().map(|settings_dir| RootLocation::new(settings_dir, "projects")).collect()
}

fn matches_format(line: &FormatProbe) -> bool {
    !line.get_string("type").is_empty()
        && (!line.get_string("sessionId").is_empty() || line.has_object("message"))
}

/// Returns `true` if `line` is from the saved output of `claude -p`, which duplicates a
/// transcript's replies.
fn is_stream_output(line: &FormatProbe) -> bool {
    line.get_string("sessionId").is_empty() && !line.get_string("session_id").is_empty()
}

/// Returns the path of `agent-<id>.meta.json` for a subagent's transcript.
fn get_sidecar_path(transcript_path: &Path) -> Option<PathBuf> {
    let name = transcript_path.file_prefix()?.to_str().filter(|name| name.starts_with("agent-"))?;
    Some(transcript_path.with_file_name(format!("{name}.meta.json")))
}

fn find_subagents_dir(transcript_path: &Path) -> Option<PathBuf> {
    Some(transcript_path.with_file_name(transcript_path.file_prefix()?).join("subagents"))
        .filter(|directory| directory.is_dir())
}

/// Replaces each UTF-16 code unit that is not an ASCII letter or digit with `-`.
fn format_project_slug(working_dir: &str) -> String {
    let convert_code_unit = |code_unit| {
        u8::try_from(code_unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    working_dir.encode_utf16().map(convert_code_unit).collect()
}
