//! Parses coding agents' transcripts into sessions. This is the only crate that opens a transcript.
//!
//! A [`Loader`] searches directories and returns a [`TranscriptSet`]. Loading that set parses the
//! files in parallel, with one parser per engine, or reads their events from the index. It then
//! assigns each request to the session that paid for it, and returns a [`LoadResult`]: the
//! sessions, and a [`LoadWarning`] for each input that was skipped.
//!
//! The modules are layers, each of which imports only the earlier ones: `io`, `parse`, `engines`,
//! `index`, `assemble`, `load`.
//!
//! ```
//! use insights_sessions::Loader;
//!
//! let result = Loader::default().discover_paths(&["../fixtures/sample".into()], None).load(0);
//! assert_eq!((result.sessions.len(), result.warnings.len()), (7, 0));
//! ```

mod assemble;
mod engines;
mod index;
mod io;
mod load;
mod parse;

pub use assemble::{find_repository_root, is_local_directory};
pub use index::{INDEX_FORMAT, IndexError};
pub use io::warning::{LoadWarning, WarningKind};
pub use load::{
    DeletedTranscripts, IndexSummary, LoadFingerprint, LoadResult, Loader, ProgressCallback, Root,
    RootKind, TranscriptSet, load_records, read_call_text, read_line_texts, read_texts,
};
pub use parse::shell::{CommandKey, UNKNOWN_PROGRAM};
pub use parse::text_collector::ByteLimitFn;

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    /// Returns a configuration that generates the same `case_count` cases in every run.
    pub fn seeded_config(case_count: u32) -> Config {
        Config {
            cases: case_count,
            rng_seed: RngSeed::Fixed(13),
            failure_persistence: None,
            ..Config::default()
        }
    }
}
