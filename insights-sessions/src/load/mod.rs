//! Discovers transcripts, keeps the index up to date, and loads sessions, records and text.

mod checkpoint;
mod collect;
mod detection;
mod discovery;
mod fingerprint;
mod index_access;
mod index_summary;
mod purge;
mod reader;
mod records;
mod refresh;
mod result;
mod retained;
mod root;
mod root_filter;
mod sessions;
mod text;
mod transcript_set;

pub use self::fingerprint::LoadFingerprint;
pub use self::index_summary::IndexSummary;
pub use self::purge::DeletedTranscripts;
pub use self::records::load_records;
pub use self::result::LoadResult;
pub use self::root::{Root, RootKind};
pub use self::text::{read_call_text, read_line_texts, read_texts};
pub use self::transcript_set::{Loader, ProgressCallback, TranscriptSet};
