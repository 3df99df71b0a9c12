//! Loads the sessions of a period, and updates the index.

use foldhash::HashSet;
use insights_core::base::time::Millis;
use insights_core::model::session::Session;

use super::collect::CollectedEvents;
use super::fingerprint::LoadFingerprint;
use super::records;
use super::result::LoadResult;
use super::transcript_set::TranscriptSet;
use crate::assemble;
use crate::io::warning::{LoadWarning, WarningKind};

impl TranscriptSet<'_> {
    /// Loads the sessions that were last active at `since` or later, and updates the index.
    pub fn load(self, since: Millis) -> LoadResult {
        self.load_with(since, |_| ()).0
    }

    /// Returns only the sessions on disk that were active at `since` or later. Older files are not
    /// indexed.
    pub fn load_recent(mut self, since: Millis) -> Vec<Session> {
        self.scope = self.scope.to_subset();
        self.load(since).sessions
    }

    /// Like [`TranscriptSet::load`], but also runs `callback` on the sessions while the index is
    /// being written.
    pub fn load_with<T: Send>(
        mut self,
        since: Millis,
        callback: impl FnOnce(&[Session]) -> T + Send,
    ) -> (LoadResult, T) {
        let files_hash = self.compute_files_hash();
        let CollectedEvents {
            agents,
            retained_agents,
            mut record_files,
            mut warnings,
            new_rows,
            obsolete_ids,
            ..
        } = self.collect_events(since);
        let build_sessions = || {
            let (mut sessions, repositories) = assemble::assemble_sessions(agents, retained_agents);
            let expired_sessions: Vec<_> =
                sessions.extract_if(.., |session| session.last_activity_at < since).collect();
            (callback(&sessions), sessions, expired_sessions, repositories)
        };
        let (write_warning, (result, sessions, expired_sessions, repositories)) =
            rayon::join(|| self.write_index(new_rows, obsolete_ids), build_sessions);

        record_files.sort();
        let mut records = records::read_record_files(&record_files, None, &mut warnings);
        if !records.is_empty() {
            let session_keys: HashSet<_> = sessions
                .iter()
                .chain(&expired_sessions)
                .map(|s| (s.engine, s.id.as_str()))
                .collect();
            records.retain(|record| !session_keys.contains(&(record.engine, &record.session_id)));
        }
        warnings.extend(sessions.iter().flat_map(|session| &session.missing_agents).map(
            |(file, line)| LoadWarning {
                path: file.into(),
                line: Some(*line),
                loss: WarningKind::Subagent,
                reason: "its transcript was not found".to_owned(),
            },
        ));
        warnings.extend(write_warning.into_iter().chain(self.warnings));
        warnings.sort();
        let is_cacheable = warnings.iter().all(|warning| {
            !matches!(
                warning.loss,
                WarningKind::File | WarningKind::WriteFailed | WarningKind::Repaired
            )
        });
        let revision = self.index.and_then(|index| index.revision).filter(|_| is_cacheable);
        let fingerprint = files_hash.zip(revision).map(|(files, revision)| LoadFingerprint {
            files,
            revision,
            repositories,
            other_roots: self.root_filter.other_roots.into_iter().collect(),
        });
        (LoadResult { sessions, records, warnings, fingerprint }, result)
    }
}
