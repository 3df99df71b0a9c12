//! Caches the result of the last scan until its inputs change.

use insights_core::base::hash::Hash64;
use insights_sessions::{LoadFingerprint, LoadWarning};
use insights_store::{Filters, StoredRun};
use serde::{Deserialize, Serialize};

use super::fix_decision::{FindingContexts, list_contexts};
use super::scan_data::ScanData;
use crate::{Context, Error, Query};

const SCAN_CACHE_FILE: &str = "scan-v1.json";

/// The result of the last scan, with the hash and fingerprint of its inputs.
#[derive(Serialize, Deserialize)]
struct ScanCache {
    #[serde(rename = "question")]
    cache_key: Hash64,
    #[serde(rename = "receipt")]
    fingerprint: LoadFingerprint,
    result: ScanResult,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ScanResult {
    pub run: StoredRun,
    #[serde(rename = "problems")]
    pub warnings: Vec<LoadWarning>,
    pub contexts: FindingContexts,
}

impl Context<'_> {
    /// Returns the cached result if no input has changed. Otherwise scans, and updates the cache.
    pub(crate) fn scan_cached(&self, query: &Query) -> Result<ScanResult, Error> {
        let (period, transcripts) =
            (self.resolve_period(query)?, self.discover_transcripts(query)?);
        let executable_mtime =
            std::env::current_exe().and_then(|path| path.metadata()?.modified()).ok();
        let cache_inputs = (
            env!("CARGO_PKG_VERSION"),
            executable_mtime,
            period,
            self.build_filters(query)?,
            self.settings()?,
        );
        let cache_key = Hash64::from_bytes(format!("{cache_inputs:?}"));
        let cached = self
            .app
            .home
            .read_cache::<ScanCache>(SCAN_CACHE_FILE)
            .filter(|cache| cache.cache_key == cache_key);
        if let Some(ScanCache { mut result, .. }) = cached.filter(|cache| {
            transcripts
                .as_ref()
                .is_some_and(|transcripts| transcripts.is_unchanged_since(&cache.fingerprint))
        }) {
            let new_set = StoredRun::new(self.now(), Filters::default()).set;
            (result.run.set.run_id, result.run.set.created_at) =
                (new_set.run_id, new_set.created_at);
            return Ok(result);
        }
        let scan_data = self.scan_transcripts(query, period, transcripts)?;
        let contexts = list_contexts(&scan_data);
        let ScanData { run, warnings, sessions, records, fingerprint, .. } = scan_data;
        let fingerprint = fingerprint
            .filter(|_| !sessions.iter().any(|session| session.has_pending_call(self.now())));
        let result = ScanResult { run, warnings, contexts };
        // Drop these in the background, because that takes as long as the rest of the command.
        rayon::spawn(move || drop((sessions, records)));
        let Some(fingerprint) = fingerprint else { return Ok(result) };
        let cache = ScanCache { cache_key, fingerprint, result };
        self.app.home.write_cache(SCAN_CACHE_FILE, &cache);
        Ok(cache.result)
    }
}
