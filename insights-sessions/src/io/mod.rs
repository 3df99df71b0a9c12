//! Reads JSON, lines, databases and file metadata, independently of any engine.

pub(crate) mod document;
pub(crate) mod fingerprint;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod sidecar;
pub(crate) mod sqlite;
pub(crate) mod system_time;
pub(crate) mod transcript_id;
pub(crate) mod warning;
