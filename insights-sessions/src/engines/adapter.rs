//! Defines the descriptor through which the rest of the crate uses an engine's module.

use std::path::{Path, PathBuf};

use insights_core::engine::Engine;
use insights_core::model::event::{AgentEvents, Request, Usage};
use serde::de::DeserializeOwned;

use super::database_source::DatabaseSource;
use super::environment::{Environment, RootLocation};
use crate::io::document::ListMessagesFn;
use crate::io::json::{Error, Json};
use crate::parse::format_probe::FormatProbe;
use crate::parse::parser::{Parser, decode_state};
use crate::parse::text_collector::TextCollector;

/// The locations, format and merge rules of one engine's transcripts.
///
/// Users move and copy transcripts, so the functions of a path apply in every searched directory.
pub(crate) struct EngineAdapter {
    pub engine: Engine,
    /// Returns its default directories or databases, which need not exist.
    pub list_roots: fn(&Environment) -> Vec<RootLocation>,
    /// Returns `true` if the line identifies one of its transcripts.
    pub matches_format: fn(&FormatProbe) -> bool,
    pub create_parser: fn(path: &str) -> Box<dyn Parser>,
    /// Restores a parser from a checkpoint.
    pub decode_parser: fn(state: &[u8]) -> Option<Box<dyn Parser>>,
    /// Passes the text on one line to the collector.
    pub extract_text: fn(Json, &mut TextCollector) -> Result<(), Error>,

    /// The number of directory levels below a root that can contain sessions. Deeper levels contain
    /// snapshots and clones.
    pub max_depth: usize,
    /// The names of directories in which it stores copies of the user's files, which may look like
    /// transcripts.
    pub excluded_dirs: &'static [&'static str],
    /// Returns `true` for a transcript whose name ends in neither `.jsonl` nor `.jsonl.zst`.
    pub matches_path: fn(&Path) -> bool,
    /// If set, each file that `matches_path` accepts is a single JSON document.
    pub list_document_messages: Option<ListMessagesFn>,
    /// If set, its sessions are in SQLite databases, which `matches_path` accepts.
    pub database: Option<DatabaseSource>,
    /// Returns the path of the metadata file that its parser reads along with a transcript. A
    /// change to that file causes the transcript to be parsed again, unless the file is a database.
    pub get_sidecar_path: fn(transcript_path: &Path) -> Option<PathBuf>,
    /// Returns the directory of a session's subagents, if it exists.
    pub find_subagents_dir: fn(transcript_path: &Path) -> Option<PathBuf>,
    /// Returns `true` if the line is its output, but not from a transcript. Neither its
    /// `matches_format` nor that of a later engine in the table receives such a line.
    pub is_ignored_line: fn(&FormatProbe) -> bool,

    /// Converts a working directory to the `projectSlug` of a record.
    pub format_project_slug: fn(working_dir: &str) -> String,
    /// Corrects the agents on disk for the events that only the index has, before they are merged.
    /// Both slices have the agents of every engine.
    pub correct_for_retained: fn(current: &mut [AgentEvents], retained: &[AgentEvents]),
    /// Returns the usage of a request that two snapshots have, if that of `later` is not a lower
    /// bound.
    pub merge_usage: fn(later: &Request, earlier: &Request) -> Usage,
    /// Fills in the values that depend on lost lines, after snapshots of an agent were merged.
    pub finish_merge: fn(&mut AgentEvents),
}

impl EngineAdapter {
    /// Returns the adapter of an engine that writes plain JSON Lines files, which `P` parses.
    pub(super) const fn new<P: Parser + DeserializeOwned + 'static>(
        engine: Engine,
        list_roots: fn(&Environment) -> Vec<RootLocation>,
        matches_format: fn(&FormatProbe) -> bool,
        extract_text: fn(Json, &mut TextCollector) -> Result<(), Error>,
    ) -> EngineAdapter {
        EngineAdapter {
            engine,
            list_roots,
            matches_format,
            create_parser: |path| Box::new(P::new(path)),
            decode_parser: decode_state::<P>,
            extract_text,
            max_depth: usize::MAX,
            excluded_dirs: &[],
            matches_path: |_| false,
            list_document_messages: None,
            database: None,
            get_sidecar_path: |_| None,
            find_subagents_dir: |_| None,
            is_ignored_line: |_| false,
            format_project_slug: |working_dir| working_dir.replace([':', '/', '\\'], "-"),
            correct_for_retained: |_, _| {},
            merge_usage: |later, _| later.usage,
            finish_merge: |_| {},
        }
    }
}
