//! Locates and detects OpenCode's databases.

mod database;
mod format;
mod parser;
mod text;

use std::path::Path;

use insights_core::engine::Engine;

use self::database::{OpenCodeReader, list_sessions};
use self::parser::OpenCodeParser;
use self::text::extract_text;
use super::adapter::EngineAdapter;
use super::database_source::DatabaseSource;
use super::environment::{Environment, RootLocation};
use crate::io::sqlite::is_database;
use crate::parse::format_probe::FormatProbe;

pub(super) static ADAPTER: EngineAdapter = EngineAdapter {
    max_depth: 0,
    matches_path,
    database: Some(DatabaseSource { list_sessions, open: OpenCodeReader::open }),
    ..EngineAdapter::new::<OpenCodeParser>(
        Engine::OpenCode,
        list_roots,
        matches_format,
        extract_text,
    )
};

fn list_roots(environment: &Environment) -> Vec<RootLocation> {
    let data_dir = environment.resolve_dir("XDG_DATA_HOME", ".local/share").join("opencode");
    let path = data_dir.join(environment.get_path("OPENCODE_DB").unwrap_or_default());
    vec![RootLocation { path, settings_dir: environment.config_dir().join("opencode") }]
}

fn matches_format(line: &FormatProbe) -> bool {
    line.has_object("opencodeSession")
}

fn matches_path(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b"opencode") && is_database(path)
}
