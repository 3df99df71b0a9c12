//! Defines the loader, and the set of transcripts that it discovers before any is parsed.

use std::path::PathBuf;
use std::time::SystemTime;

use super::discovery::{self, SearchPath, TranscriptFile};
use super::refresh::Refresher;
use super::root::Root;
use super::root_filter::{RootFilter, RootState};
use crate::engines::ADAPTERS;
use crate::index::EventIndex;
use crate::io::system_time::duration_since_epoch;
use crate::io::warning::LoadWarning;
use crate::parse::shell::CommandKey;

/// A callback that receives the number of bytes parsed and the total number of bytes to parse.
pub type ProgressCallback<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The options for loading sessions from disk.
#[derive(Clone, Default)]
pub struct Loader<'a> {
    /// The key with which commands are hashed.
    pub command_key: CommandKey,
    /// The path of the event index. If `None`, every transcript is parsed on each load.
    pub index_path: Option<PathBuf>,
    /// If `true`, use a busy timeout of zero, and neither report nor repair a failure of the index.
    pub non_blocking: bool,
    /// The callback that receives parsing progress.
    pub progress: Option<ProgressCallback<'a>>,
}

/// The transcripts found under a list of search paths, with the open index.
pub struct TranscriptSet<'a> {
    pub(crate) loader: Loader<'a>,
    pub(crate) search_paths: Vec<SearchPath>,
    pub(crate) files: Vec<TranscriptFile>,
    pub(crate) scope: IndexScope,
    pub(crate) index: Option<EventIndex>,
    pub(crate) root_filter: RootFilter,
    pub(crate) refresher: Refresher,
    pub(crate) warnings: Vec<LoadWarning>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IndexScope {
    /// Entire roots: every file is indexed, and the events of deleted files still count.
    Roots,
    /// A subset of the files in a root.
    RootSubset,
    /// Files outside the roots, whose events are discarded when the files are deleted.
    ExternalPaths,
}

impl IndexScope {
    /// Returns the scope of a subset of this scope's files.
    pub fn to_subset(self) -> IndexScope {
        if self == IndexScope::Roots { IndexScope::RootSubset } else { self }
    }
}

impl<'a> Loader<'a> {
    /// Finds the transcripts in the roots of `root_iter`. A root that does not exist causes no
    /// warning.
    pub fn discover_roots<'r>(
        self,
        root_iter: impl IntoIterator<Item = &'r Root>,
    ) -> TranscriptSet<'a> {
        let roots: Vec<&Root> = root_iter.into_iter().collect();
        let to_search_path = |root: &&Root| SearchPath {
            path: root.path.clone(),
            max_depth: root.max_depth(),
            root_name: root.name.clone(),
            root_created_at: RootState::read(&root.path).created_at,
        };
        let transcript_set =
            self.discover(roots.iter().map(to_search_path).collect(), IndexScope::Roots);
        TranscriptSet { root_filter: RootFilter::new(&roots), ..transcript_set }
    }

    /// Finds the transcripts in `input_paths`, in any supported layout and at any depth. `root` is
    /// the root that contains them, if the index is that of the engines' default directories.
    pub fn discover_paths(self, input_paths: &[PathBuf], root: Option<&Root>) -> TranscriptSet<'a> {
        let subagent_dirs = input_paths.iter().flat_map(|path| {
            ADAPTERS.into_iter().filter_map(|adapter| (adapter.find_subagents_dir)(path))
        });
        let root_name = root.map_or("", |root| &root.name);
        let created_at = root.and_then(|root| RootState::read(&root.path).created_at);
        let to_search_path = |path| SearchPath {
            path,
            max_depth: usize::MAX,
            root_name: root_name.to_owned(),
            root_created_at: created_at,
        };
        let scope = if root.is_some() { IndexScope::RootSubset } else { IndexScope::ExternalPaths };
        self.discover(
            input_paths.iter().cloned().chain(subagent_dirs).map(to_search_path).collect(),
            scope,
        )
    }

    fn discover(self, search_paths: Vec<SearchPath>, scope: IndexScope) -> TranscriptSet<'a> {
        let now = duration_since_epoch(Ok(SystemTime::now()));
        let refresher =
            Refresher::new(self.command_key, now, self.non_blocking, self.index_path.is_some());
        let mut warnings = Vec::new();
        let files =
            discovery::discover_files(&search_paths, scope == IndexScope::Roots, &mut warnings);
        let mut transcript_set = TranscriptSet {
            loader: self,
            search_paths,
            files,
            scope,
            index: None,
            root_filter: RootFilter::default(),
            refresher,
            warnings,
        };
        transcript_set.open_index();
        transcript_set
    }
}

impl TranscriptSet<'_> {
    /// Retains only the transcripts that have `session_id` as their id, or its prefix in their
    /// path.
    pub fn filter_by_session_id(&mut self, session_id: &str) {
        // Gemini CLI's file names contain only a prefix of the id.
        let id_prefix = session_id.get(..8).unwrap_or(session_id).to_lowercase();
        self.files.retain(|file| match &file.source.session_id {
            Some(id) => id.eq_ignore_ascii_case(session_id),
            None => file.source.path.to_string_lossy().to_lowercase().contains(&id_prefix),
        });
        self.scope = self.scope.to_subset();
    }

    /// Omits the retained events of roots that no longer exist.
    pub fn exclude_deleted_roots(&mut self) {
        self.root_filter.includes_deleted_roots = false;
    }

    /// Makes the next load parse every file again. Retained events stay.
    pub fn invalidate_index(&mut self) {
        self.refresher.is_forced = true;
    }
}
