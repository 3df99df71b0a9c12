//! Stores the results of model jobs in the data directory, and collects their warnings.

use std::path::Path;
use std::sync::Mutex;

use insights_core::base::hash::Hash64;
use insights_core::model::finding::{AnalyzerKind, FindingSet, Investigation};
use insights_sessions::LoadWarning;
use insights_spawn::{JobError, Store};
use insights_store::{CachedResponse, DataDirs, Filters, History, StoredRun};

use crate::{Error, FreeContext, WithWarnings};

/// The result or error of a job that calls a model, with the warnings that it produced.
pub type JobResult<T> = WithWarnings<Result<T, JobError>>;

/// Stores probe results, responses and runs in the data directory, and collects I/O errors as
/// warnings.
pub(crate) struct RunStore<'a> {
    home: &'a DataDirs,
    is_history_enabled: bool,
    warnings: Mutex<Vec<LoadWarning>>,
}

impl FreeContext<'_> {
    pub(crate) fn create_run_store(&self) -> Result<RunStore<'_>, Error> {
        let is_history_enabled = self.settings()?.store.enabled;
        Ok(RunStore { home: &self.app.home, is_history_enabled, warnings: Mutex::default() })
    }
}

impl RunStore<'_> {
    pub fn add_warnings(&self, warnings: impl IntoIterator<Item = LoadWarning>) {
        self.warnings.lock().expect("the warnings mutex is not poisoned").extend(warnings);
    }

    /// Returns `value` with the collected warnings.
    pub fn into_result<T>(self, value: T) -> WithWarnings<T> {
        WithWarnings { value, warnings: self.warnings.into_inner().unwrap_or_default() }
    }

    fn append_to_history(&self, append: impl FnOnce(History) -> Result<(), insights_store::Error>) {
        let write_error =
            self.is_history_enabled.then(|| append(self.home.history()).err()).flatten();
        self.add_warnings(
            write_error.map(|error| LoadWarning::from_write_error(&self.home.data, error)),
        );
    }
}

impl Store for RunStore<'_> {
    fn probe_passed(&self, path: &Path, version: &str) -> bool {
        self.home.has_passed_probe(path, version)
    }

    fn keep_probe(&self, path: &Path, version: &str) {
        let _ = self.home.record_passed_probe(path, version);
    }

    fn baseline(&self, analyzer: AnalyzerKind, filters: &Filters) -> Option<FindingSet> {
        self.home.history().find_baseline(analyzer, filters).map(|run| run.set)
    }

    fn answer(&self, key: Hash64) -> Option<CachedResponse> {
        let report_read_error =
            |error| self.add_warnings([LoadWarning::from_write_error(&self.home.data, error)]);
        self.home.load_response(key).map_err(report_read_error).ok()?
    }

    fn keep_answer(&self, key: Hash64, response: &CachedResponse) {
        let write_error = self.home.save_response(key, response).err();
        self.add_warnings(
            write_error.map(|error| LoadWarning::from_write_error(&self.home.data, error)),
        );
    }

    fn keep_run(&self, run: &StoredRun) {
        self.append_to_history(|history| history.append(run));
    }

    fn keep_investigation(&self, investigation: &Investigation) {
        self.append_to_history(|history| history.append_investigation(investigation));
    }
}
