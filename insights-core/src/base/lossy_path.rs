//! Serializes paths as text, for `#[serde(serialize_with)]`. Serde's own implementation fails on a
//! path that is not UTF-8; these write U+FFFD for each invalid sequence.

use std::path::Path;

use serde::{Serialize, Serializer};

/// Serializes one path.
pub fn serialize<S: Serializer>(path: &impl AsRef<Path>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().to_string_lossy().serialize(serializer)
}

/// Serializes an optional path.
pub fn serialize_option<S: Serializer>(
    path: &Option<impl AsRef<Path>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.as_ref().to_string_lossy()).serialize(serializer)
}

/// Serializes a list of paths.
pub fn serialize_list<S: Serializer>(
    paths: &[impl AsRef<Path>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.as_ref().to_string_lossy()))
}
