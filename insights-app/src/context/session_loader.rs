//! Loads the sessions that match a query.

use std::path::PathBuf;

use insights_core::base::time::Period;
use insights_core::engine::Engine;
use insights_core::model::session::Session;
use insights_sessions::{
    CommandKey, LoadResult, Loader, Root, RootKind, TranscriptSet, load_records,
};
use rayon::prelude::*;

use super::project_filter::ProjectFilter;
use crate::{Error, FreeContext, Query, Source};

impl FreeContext<'_> {
    /// Loads the sessions that match the filters of `query` and were active since the start of
    /// `period`.
    pub(crate) fn load_sessions(&self, query: &Query, period: Period) -> Result<LoadResult, Error> {
        Ok(load_and_map(self.discover_transcripts(query)?, query, period, |_| ()).0)
    }

    /// Discovers the transcripts of the query's source. Returns `None` if the source is records.
    pub(crate) fn discover_transcripts(
        &self,
        query: &Query,
    ) -> Result<Option<TranscriptSet<'_>>, Error> {
        require_paths(query.source.paths())?;
        Ok(match &query.source {
            Source::Engines => Some(self.discover_roots(query.engine)?),
            Source::Paths(paths) => Some(
                self.create_loader(self.explicit_paths_index_file())?.discover_paths(paths, None),
            ),
            Source::Records { .. } => None,
        })
    }

    pub(crate) fn discover_roots(
        &self,
        engine: Option<Engine>,
    ) -> Result<TranscriptSet<'_>, Error> {
        let matches_filter = |root: &&Root| match root.kind {
            RootKind::Engine(root_engine) => {
                engine.is_none_or(|requested_engine| requested_engine == root_engine)
            }
            RootKind::AgentDeck | RootKind::User => true,
        };
        Ok(self
            .create_loader(self.app.home.index_file())?
            .discover_roots(self.list_roots()?.iter().filter(matches_filter)))
    }

    /// Discovers the transcripts in `paths`, or in all roots if `paths` is empty, without blocking
    /// on the index.
    pub(crate) fn discover_non_blocking(
        &self,
        paths: &[PathBuf],
    ) -> Result<TranscriptSet<'_>, Error> {
        let index_path = if paths.is_empty() {
            self.app.home.index_file()
        } else {
            self.explicit_paths_index_file()
        };
        let loader = self.create_non_blocking_loader(index_path)?;
        require_paths(paths)?;
        Ok(if paths.is_empty() {
            loader.discover_roots(&self.list_roots()?)
        } else {
            loader.discover_paths(paths, None)
        })
    }

    /// Returns the engines' directories, followed by those that the user added.
    pub(crate) fn list_roots(&self) -> Result<Vec<Root>, Error> {
        let added_roots =
            self.settings()?.extra_directories.iter().cloned().map(Root::from_user_directory);
        Ok(self.app.roots.iter().cloned().chain(added_roots).collect())
    }

    /// Returns the index file for explicitly given paths, which is separate from that of the roots.
    pub(crate) fn explicit_paths_index_file(&self) -> PathBuf {
        self.app.home.cache_dir().join("from.db")
    }

    pub(crate) fn create_loader(&self, index_path: PathBuf) -> Result<Loader<'_>, Error> {
        Ok(Loader {
            command_key: CommandKey(self.app.home.load_command_key()),
            index_path: self.settings()?.index.enabled.then_some(index_path),
            non_blocking: false,
            progress: self.app.on_reading.as_deref().map(|progress| progress as _),
        })
    }

    /// Creates a loader that never waits for another process, and reports no progress.
    pub(crate) fn create_non_blocking_loader(
        &self,
        index_path: PathBuf,
    ) -> Result<Loader<'_>, Error> {
        Ok(Loader { non_blocking: true, progress: None, ..self.create_loader(index_path)? })
    }
}

/// Loads the sessions and records that match `query`, and applies `map_session` to each session.
pub(crate) fn load_and_map<T: Send>(
    transcripts: Option<TranscriptSet>,
    query: &Query,
    period: Period,
    map_session: impl Fn(&Session) -> T + Sync,
) -> (LoadResult, Vec<T>) {
    let project = query.project.as_deref().map(ProjectFilter::new);
    let matches_filter = |engine, project_dir: Option<&str>, slug: &str| {
        query.engine.is_none_or(|requested_engine| requested_engine == engine)
            && project.as_ref().is_none_or(|project| project.matches(project_dir, slug))
    };
    let matches_session = |session: &Session| {
        matches_filter(session.engine, Some(&session.project), &session.project_slug)
    };
    let map_sessions = |sessions: &[Session]| {
        sessions.par_iter().filter(|session| matches_session(session)).map(&map_session).collect()
    };
    let (mut loaded, mapped) = match (&query.source, transcripts) {
        (Source::Records { paths, text }, _) => (load_records(paths, text.as_deref()), Vec::new()),
        (_, transcripts) => transcripts
            .map(|transcripts| transcripts.load_with(period.since, map_sessions))
            .unwrap_or_default(),
    };
    loaded.sessions.retain(matches_session);
    loaded.records.retain(|record| {
        matches_filter(record.engine, record.project.as_deref(), &record.project_slug)
    });
    (loaded, mapped)
}

fn require_paths(paths: &[PathBuf]) -> Result<(), Error> {
    paths.iter().try_for_each(|path| {
        path.metadata().map(drop).map_err(|source| Error::Source { path: path.clone(), source })
    })
}
