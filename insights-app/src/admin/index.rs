//! Updates, rebuilds and purges the event index.

use insights_sessions::{DeletedTranscripts, IndexSummary, TranscriptSet};

use crate::{Error, FreeContext, Query, WithWarnings};

impl FreeContext<'_> {
    /// Indexes new data in the engines' directories, and returns a summary of the index.
    pub fn update_index(&self) -> Result<WithWarnings<IndexSummary>, Error> {
        Ok(index_transcripts(self.discover_indexed_roots()?))
    }

    /// Clears the cache and reparses every transcript. The events of deleted transcripts are
    /// retained.
    pub fn rebuild_index(&self) -> Result<WithWarnings<IndexSummary>, Error> {
        let mut transcripts = self.discover_indexed_roots()?;
        self.app.home.clear_cache()?;
        transcripts.invalidate_index();
        Ok(index_transcripts(transcripts))
    }

    /// Returns the deleted transcripts of the sessions that match `query`, or all if it is `None`.
    pub fn find_deleted_transcripts(
        &self,
        query: Option<&Query>,
    ) -> Result<DeletedTranscripts, Error> {
        let find_deleted = |sessions| {
            self.discover_indexed_roots()?.select_deleted(sessions).map_err(Error::UnreadableIndex)
        };
        let Some(query) = query else { return find_deleted(None) };
        let query = query.or_all_time();
        let period = self.resolve_period(&query)?;
        let mut sessions = self.load_sessions(&query, period)?.sessions;
        sessions.retain(|session| period.contains(session.last_activity_at));
        find_deleted(Some(&sessions))
    }

    /// Permanently removes the events of `deleted_transcripts` from the index.
    pub fn forget(&self, deleted_transcripts: &DeletedTranscripts) -> Result<(), Error> {
        let result = self.discover_indexed_roots()?.purge_events(deleted_transcripts);
        result.map_err(|source| Error::Index { path: self.app.home.index_file(), source })?;
        Ok(self.app.home.clear_cache()?)
    }

    fn discover_indexed_roots(&self) -> Result<TranscriptSet<'_>, Error> {
        if !self.settings()?.index.enabled {
            let reason = "the index is off; `insights config unset index.enabled` turns it on";
            return Err(Error::NotFound(reason.to_owned()));
        }
        self.discover_roots(None)
    }
}

fn index_transcripts(transcripts: TranscriptSet) -> WithWarnings<IndexSummary> {
    let (value, warnings) = transcripts.update_index();
    WithWarnings { value, warnings }
}
