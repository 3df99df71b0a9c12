//! Collects the events of a period: from the index where it is up to date, and otherwise from disk.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::base::time::{HOUR, Millis};
use insights_core::model::event::AgentEvents;
use rayon::prelude::*;

use super::discovery::TranscriptFile;
use super::reader::ReadBuffers;
use super::refresh::RefreshResult;
use super::transcript_set::{IndexScope, TranscriptSet};
use crate::index::{self, Entry, Row};
use crate::io::transcript_id::TranscriptId;
use crate::io::warning::{LoadWarning, WarningKind};
use crate::parse::parsed_transcript::{ParsedTranscript, TranscriptKind};

/// The maximum time between a parent's last write and its subagent's first.
const ACTIVITY_MARGIN: Millis = HOUR;

#[derive(Default)]
pub(crate) struct CollectedEvents {
    /// The agents in the current contents of the files.
    pub agents: Vec<AgentEvents>,
    /// The agents that only the index has, each with its row id.
    pub retained_agents: Vec<(i64, AgentEvents)>,
    pub record_files: Vec<PathBuf>,
    pub warnings: Vec<LoadWarning>,
    /// The rows to insert.
    pub new_rows: Vec<Row>,
    /// The rows to delete, because other rows have all their events.
    pub obsolete_ids: Vec<i64>,
    /// The entries of deleted transcripts and overwritten snapshots, of any age.
    pub retained_entries: Vec<Entry>,
    /// The digest of each transcript on disk, with the names of the roots that have it.
    pub digests_on_disk: HashMap<Hash64, Vec<String>>,
}

/// A file with its entries in the index, oldest first.
struct PendingTranscript {
    file: TranscriptFile,
    entries: Vec<Entry>,
    /// Whether its only entry has the events that parsing would give.
    is_indexed: bool,
}

impl PendingTranscript {
    /// Returns an upper bound on the timestamps of its events, without reading it.
    fn estimate_last_activity(&self) -> Millis {
        let changed_at = (!self.is_indexed).then_some(self.file.changed_at);
        let indexed_times = self.entries.iter().map(|entry| entry.last_active_at);
        indexed_times.chain(changed_at).max().unwrap_or_default()
    }
}

/// A transcript that was parsed or loaded from the index.
struct LoadedTranscript {
    file: TranscriptFile,
    refreshed: RefreshResult,
    last_active_at: Millis,
    /// `refreshed.current` was freed, and is decoded from `refreshed.new_row` if it is needed.
    is_evicted: bool,
}

impl TranscriptSet<'_> {
    /// Loads the transcripts that the sessions active at `since` or later depend on. In
    /// [`IndexScope::Roots`], it also parses every file that the index lacks.
    pub(crate) fn collect_events(&mut self, since: Millis) -> CollectedEvents {
        let (mut pending, deleted) = self.match_entries();
        let mut collected = CollectedEvents::default();
        for transcript in pending.iter().filter(|transcript| transcript.is_indexed) {
            collected.add_digest(&transcript.entries[0]);
        }
        let should_index_all = self.scope == IndexScope::Roots && self.index.is_some();
        let should_load = |transcript: &PendingTranscript, cutoff| {
            transcript.file.is_explicit
                || should_index_all && !transcript.is_indexed
                || transcript.estimate_last_activity() >= cutoff
        };
        let unparsed = pending.iter().filter(|t| !t.is_indexed && should_load(t, since));
        let progress = (AtomicU64::new(0), unparsed.map(|transcript| transcript.file.size).sum());
        let (mut loaded_transcripts, mut pending_deleted) =
            (Vec::new(), deleted.iter().collect::<Vec<_>>());
        // A file last active before `since` matters only as part of, or as the source of, a session
        // that began before `since`. So `cutoff` moves back to the start of each such session.
        let mut cutoff = since;
        loop {
            let batch =
                pending.extract_if(.., |transcript| should_load(transcript, cutoff)).collect();
            loaded_transcripts.extend(self.read_transcripts(
                batch,
                cutoff,
                &progress,
                &mut collected,
            ));
            let active: Vec<_> = loaded_transcripts
                .extract_if(.., |transcript| transcript.last_active_at >= cutoff)
                .collect();
            let entries: Vec<_> =
                pending_deleted.extract_if(.., |entry| entry.last_active_at >= cutoff).collect();
            if active.is_empty() && entries.is_empty() {
                break;
            }
            collected.agents.reserve(active.len());
            active.into_iter().for_each(|transcript| collected.add_transcript(transcript));
            self.load_deleted(entries, &mut collected);
            if pending.is_empty() && loaded_transcripts.is_empty() && pending_deleted.is_empty() {
                break;
            }
            cutoff = cutoff.min(find_earliest_start(&collected, since));
        }
        collected
            .new_rows
            .extend(loaded_transcripts.into_iter().filter_map(|loaded| loaded.refreshed.new_row));
        for entry in deleted {
            // A copy in another root does not replace it, since that root may stop being read.
            let roots = entry.digest.map(|digest| collected.digests_on_disk.get(&digest));
            match roots
                .is_none_or(|roots| roots.is_some_and(|roots| roots.contains(&entry.root_name)))
            {
                true => collected.obsolete_ids.push(entry.row_id),
                // A file in a directory that cannot be read still exists.
                false if entry.source.path.try_exists().is_err() => {}
                false => collected.retained_entries.push(entry),
            }
        }
        collected
    }

    /// Pairs each file with its index entries. Also returns the entries that have no file and pass
    /// `root_filter`.
    fn match_entries(&mut self) -> (Vec<PendingTranscript>, Vec<Entry>) {
        let files = std::mem::take(&mut self.files);
        let sources: Vec<&TranscriptId> = files.iter().map(|file| &file.source).collect();
        let entries = match self.scope {
            IndexScope::Roots => self.with_index(|index| index.list_entries()),
            _ => self.with_index(|index| index.find_entries(&sources)),
        };
        let indexes: HashMap<_, usize> = sources.iter().map(|s| s.key()).zip(0..).collect();
        let (mut entries_by_file, mut deleted) = (vec![Vec::new(); files.len()], Vec::new());
        for entry in entries.unwrap_or_default() {
            match indexes.get(&entry.source.key()).copied() {
                Some(index) => entries_by_file[index].push(entry),
                None if self.root_filter.includes(&entry) => deleted.push(entry),
                None => {}
            }
        }
        let build_transcript = |(file, entries): (TranscriptFile, Vec<Entry>)| PendingTranscript {
            is_indexed: matches!(&entries[..], [entry] if self.refresher.is_current(&file, entry)),
            file,
            entries,
        };
        (files.into_iter().zip(entries_by_file).map(build_transcript).collect(), deleted)
    }

    /// Reads `transcripts` in parallel, and adds to `parsed_bytes` as it parses them.
    fn read_transcripts(
        &mut self,
        mut transcripts: Vec<PendingTranscript>,
        cutoff: Millis,
        (parsed_bytes, total_bytes): &(AtomicU64, u64),
        collected: &mut CollectedEvents,
    ) -> Vec<LoadedTranscript> {
        // Largest first, so that the batch does not end with one thread parsing a large file.
        transcripts.sort_by_key(|transcript| Reverse(transcript.file.size));
        let groups: Vec<&[Entry]> = transcripts.iter().map(|t| &t.entries[..]).collect();
        let rows = self.with_index(|index| index.fetch_rows(&groups));
        let rows = rows.into_iter().flatten().chain(std::iter::repeat_with(Vec::new));
        let (refresher, report_progress) = (self.refresher, self.loader.progress);
        let (search_paths, is_archive) =
            (&self.search_paths, self.scope != IndexScope::ExternalPaths);
        let read_transcript =
            |buffers: &mut ReadBuffers, (transcript, rows): (PendingTranscript, Vec<Row>)| {
                let PendingTranscript { file, is_indexed, .. } = transcript;
                let mut remaining_bytes = if is_indexed { 0 } else { file.size };
                let mut advance_progress = |bytes: u64| {
                    let step_bytes = bytes.min(remaining_bytes);
                    remaining_bytes -= step_bytes;
                    let cumulative_bytes =
                        parsed_bytes.fetch_add(step_bytes, Ordering::Relaxed) + step_bytes;
                    if let Some(report) = report_progress.filter(|_| step_bytes > 0) {
                        report(cumulative_bytes.min(*total_bytes), *total_bytes);
                    }
                };
                let search_path = &search_paths[file.search_path_index];
                let mut refreshed = refresher.refresh_transcript(
                    &file,
                    search_path,
                    rows,
                    buffers,
                    &mut advance_progress,
                );
                advance_progress(u64::MAX);
                if !is_archive {
                    let discarded_ids = refreshed.retained.drain(..).map(|(entry, _)| entry.row_id);
                    refreshed.obsolete_ids.extend(discarded_ids);
                }
                LoadedTranscript::new(file, refreshed, cutoff)
            };
        let jobs = transcripts.into_iter().zip(rows).par_bridge();
        let mut loaded_transcripts: Vec<LoadedTranscript> =
            jobs.map_init(ReadBuffers::default, read_transcript).collect();
        loaded_transcripts.sort_unstable_by(|a, b| a.file.source.key().cmp(&b.file.source.key()));
        for LoadedTranscript { file, refreshed, .. } in &mut loaded_transcripts {
            collected.add_digest(&refreshed.entry);
            collected.obsolete_ids.append(&mut refreshed.obsolete_ids);
            match &refreshed.error {
                Some(error) => {
                    collected.warnings.push(LoadWarning::from_file_error(&file.source.path, error))
                }
                None => (collected.retained_entries)
                    .extend(refreshed.retained.iter().map(|(entry, _)| entry.clone())),
            }
        }
        loaded_transcripts
    }

    /// Adds the events of deleted transcripts, except those of which a copy is on disk.
    fn load_deleted(&mut self, mut entries: Vec<&Entry>, collected: &mut CollectedEvents) {
        entries.retain(|entry| !collected.is_on_disk(entry));
        let groups: Vec<&[Entry]> = entries.into_iter().map(std::slice::from_ref).collect();
        let rows = self.with_index(|index| index.fetch_rows(&groups)).unwrap_or_default();
        let decode_row = |row: Row| (index::decode::<ParsedTranscript>(&row.events), row.entry);
        let decoded: Vec<_> = rows.into_par_iter().flatten_iter().map(decode_row).collect();
        for (transcript, entry) in decoded {
            let path = &entry.source.path;
            let Some(transcript) = transcript else {
                let reason =
                    "the file is deleted, and its events in the index need a newer insights";
                collected.warnings.push(LoadWarning::from_file_error(path, reason));
                continue;
            };
            let warnings = transcript.warnings(path);
            collected
                .warnings
                .extend(warnings.filter(|warning| matches!(warning.loss, WarningKind::Lines(_))));
            collected.add_retained(&entry, transcript.into_threads());
        }
    }
}

impl LoadedTranscript {
    /// Frees the events if they are older than `cutoff` and can be decoded again.
    fn new(file: TranscriptFile, mut refreshed: RefreshResult, cutoff: Millis) -> LoadedTranscript {
        let earlier_times = refreshed.retained.iter().map(|(entry, _)| entry.last_active_at);
        let last_active_at = match file.is_explicit {
            true => Millis::MAX,
            false => earlier_times.fold(refreshed.entry.last_active_at, Millis::max),
        };
        let is_evicted = last_active_at < cutoff && refreshed.new_row.is_some();
        if is_evicted {
            refreshed.current = ParsedTranscript::default();
        }
        LoadedTranscript { file, refreshed, last_active_at, is_evicted }
    }
}

impl CollectedEvents {
    /// Returns `true` if `entry` has no events, or the same ones as a transcript on disk.
    pub fn is_on_disk(&self, entry: &Entry) -> bool {
        entry.digest.is_none_or(|digest| self.digests_on_disk.contains_key(&digest))
    }

    fn add_digest(&mut self, entry: &Entry) {
        if let Some(digest) = entry.digest {
            let roots = self.digests_on_disk.entry(digest).or_default();
            roots.extend((!roots.contains(&entry.root_name)).then(|| entry.root_name.clone()));
        }
    }

    fn add_retained(&mut self, entry: &Entry, agents: Vec<AgentEvents>) {
        self.retained_agents.extend(agents.into_iter().map(|agent| (entry.row_id, agent)));
    }

    fn add_transcript(
        &mut self,
        LoadedTranscript { file, refreshed, is_evicted, .. }: LoadedTranscript,
    ) {
        let RefreshResult { current, new_row, retained, error, .. } = refreshed;
        let evicted_row = new_row.as_ref().filter(|_| is_evicted);
        let current = evicted_row.and_then(|row| index::decode(&row.events)).unwrap_or(current);
        let path = &file.source.path;
        match current.kind {
            _ if error.is_some() => {}
            TranscriptKind::Records => self.record_files.push(path.clone()),
            TranscriptKind::Unknown
                if file.is_explicit && file.size > 0 && !current.has_read_error() =>
            {
                let reason = "the file contains no JSON line of a supported engine";
                self.warnings.push(LoadWarning::from_file_error(path, reason));
            }
            _ => {
                self.warnings.extend(current.warnings(path));
                self.agents.extend(current.into_threads());
            }
        }
        for (entry, earlier) in retained {
            let agents = match error {
                Some(_) => earlier.into_threads(),
                None => earlier.into_overwritten_threads(),
            };
            self.add_retained(&entry, agents);
        }
        self.new_rows.extend(new_row);
    }
}

/// Returns a lower bound on the start of the sessions that are active at `since` or later, and of
/// the history that they inherit.
fn find_earliest_start(collected: &CollectedEvents, since: Millis) -> Millis {
    let retained = || collected.retained_agents.iter().map(|(_, agent)| agent);
    let all_agents = || collected.agents.iter().chain(retained());
    let active_session_ids: HashSet<&str> = all_agents()
        .filter(|agent| agent.timestamps().any(|timestamp| timestamp >= since))
        .map(|agent| agent.session_id.as_str())
        .collect();
    (all_agents().filter(|agent| active_session_ids.contains(agent.session_id.as_str())))
        .map(|agent| match agent.ancestor {
            // Replayed lines have new timestamps, so their source could be of any age.
            Some(_) if agent.requests.iter().any(|request| request.totals_hash.is_some()) => 0,
            // The start of a transcript that has lost its header is unknown.
            _ if agent.session_id.is_empty() => 0,
            _ => (agent.timestamps().chain(agent.opened_at).min())
                .map_or(Millis::MAX, |timestamp| timestamp - ACTIVITY_MARGIN),
        })
        .min()
        .unwrap_or(Millis::MAX)
}
