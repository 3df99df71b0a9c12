//! Defines the result of a load.

use insights_core::model::record::Record;
use insights_core::model::session::Session;

use super::fingerprint::LoadFingerprint;
use crate::io::warning::LoadWarning;

/// The sessions, records and warnings from one load.
#[derive(Debug, Default)]
pub struct LoadResult {
    /// The sessions that have a transcript or retained events, oldest first.
    pub sessions: Vec<Session>,
    /// The precomputed records of sessions that have no transcript.
    pub records: Vec<Record>,
    /// Warnings about input that could not be read, and about index failures.
    pub warnings: Vec<LoadWarning>,
    /// The fingerprint for `TranscriptSet::is_unchanged_since`, or `None` if the result must not
    /// be cached.
    pub fingerprint: Option<LoadFingerprint>,
}
