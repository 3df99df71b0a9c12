//! The interface through which a job persists probe results, runs and cached responses.

use std::path::Path;

use insights_core::base::hash::Hash64;
use insights_core::model::finding::{AnalyzerKind, FindingSet, Investigation};
use insights_store::{CachedResponse, Filters, StoredRun};

/// Persists state between jobs. The default methods store nothing, and `()` uses them all.
pub trait Store: Sync {
    /// Returns `true` if the agent CLI at `path` has passed the probe with this `version`.
    fn probe_passed(&self, _path: &Path, _version: &str) -> bool {
        false
    }

    /// Records a passed probe. If the write fails, the probe is only repeated.
    fn keep_probe(&self, _path: &Path, _version: &str) {}

    /// Returns the previous finding set for `analyzer_kind` and `filters`, which a new set is compared
    /// with.
    fn baseline(&self, _analyzer_kind: AnalyzerKind, _filters: &Filters) -> Option<FindingSet> {
        None
    }

    /// Stores a completed or refused run.
    fn keep_run(&self, _run: &StoredRun) {}

    /// Stores a completed or refused investigation.
    fn keep_investigation(&self, _investigation: &Investigation) {}

    /// Returns the latest validated response that is cached under `key`.
    fn answer(&self, _key: Hash64) -> Option<CachedResponse> {
        None
    }

    /// Caches a validated `response` under `key`.
    fn keep_answer(&self, _key: Hash64, _response: &CachedResponse) {}
}

impl Store for () {}
