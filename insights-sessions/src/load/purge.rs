//! Selects and deletes the events that only the index has.

use std::mem::take;
use std::path::PathBuf;

use foldhash::HashSet;
use insights_core::model::event::AgentEvents;
use insights_core::model::session::Session;

use super::retained::count_transcripts;
use super::transcript_set::TranscriptSet;
use crate::index::{self, IndexError, Row};
use crate::io::warning::LoadWarning;
use crate::parse::agent_identity::{get_agent_id, get_transcript_stem};
use crate::parse::parsed_transcript::ParsedTranscript;

/// The rows and files that [`TranscriptSet::purge_events`] deletes.
#[derive(Clone, Debug)]
pub struct DeletedTranscripts {
    row_ids: Vec<i64>,
    transcript_count: usize,
    /// The corrupt copies of the index, which may contain any of its events.
    pub corrupt_copies: Vec<PathBuf>,
}

impl DeletedTranscripts {
    /// Returns the number of transcripts.
    pub fn count(&self) -> usize {
        self.transcript_count
    }
}

impl TranscriptSet<'_> {
    /// Selects the retained events of `sessions`, or all retained events if `sessions` is `None`.
    /// Fails if the index cannot be opened.
    pub fn select_deleted(
        mut self,
        sessions: Option<&[Session]>,
    ) -> Result<DeletedTranscripts, LoadWarning> {
        let mut collected = self.synchronize_index();
        if let Some(warning) = self.warnings.pop().filter(|_| self.index.is_none()) {
            return Err(warning);
        }
        let mut entries = take(&mut collected.retained_entries);
        if let Some(sessions) = sessions {
            let agents = sessions.iter().flat_map(|session| &session.agents);
            let ids: HashSet<_> = (agents.map(|agent| &agent.events))
                .flat_map(|agent| {
                    [get_agent_id(agent), &agent.session_id].map(|id| (agent.engine, id))
                })
                .collect();
            let stems: HashSet<_> = (sessions.iter().flat_map(|session| &session.agents))
                .map(|agent| get_transcript_stem(&agent.events))
                .collect();
            let is_selected = |agent: &AgentEvents| match agent.session_id.is_empty() {
                true => stems.contains(get_transcript_stem(agent)),
                false => ids.contains(&(agent.engine, &*agent.session_id)),
            };
            let has_selected_agents = |row: &Row| {
                index::decode::<ParsedTranscript>(&row.events)
                    .is_some_and(|transcript| transcript.threads.iter().all(is_selected))
            };
            let rows = self.with_index(|index| index.fetch_rows(&[&entries])).unwrap_or_default();
            let selected = rows.into_iter().flatten().filter(has_selected_agents);
            entries = selected.map(|row| row.entry).collect();
        }
        let distinct_entries = self.select_distinct(&entries, &collected);
        // A copy in a root that is not being read would count again once that root is deleted.
        let digests: HashSet<_> = distinct_entries.iter().map(|entry| entry.digest).collect();
        let mut copies = self.with_index(|index| index.list_entries()).unwrap_or_default();
        copies.retain(|entry| digests.contains(&entry.digest));
        Ok(DeletedTranscripts {
            transcript_count: count_transcripts(&distinct_entries),
            row_ids: entries.iter().chain(&copies).map(|entry| entry.row_id).collect(),
            corrupt_copies: self
                .loader
                .index_path
                .iter()
                .flat_map(|path| index::list_corrupt_copies(path))
                .collect(),
        })
    }

    /// Permanently deletes the events and corrupt copies in `deleted`.
    pub fn purge_events(mut self, deleted: &DeletedTranscripts) -> Result<(), IndexError> {
        self.index.iter_mut().try_for_each(|index| index.purge_rows(&deleted.row_ids))?;
        Ok(deleted.corrupt_copies.iter().try_for_each(std::fs::remove_file)?)
    }
}
