//! Builds the cache keys of model requests, and resolves the labels in their responses.

use std::fmt;

use insights_core::base::hash::Hash64;
use insights_core::model::session::Session;
use insights_spawn::{CacheKey, ModelRequest};

/// The kinds of cache entry that a session has.
#[derive(Clone, Copy)]
pub(crate) enum CacheEntryKind {
    Recap,
    Suggestion,
    Speculation,
    Facet {
        chunk_index: usize,
    },
    /// Records that a facet request failed.
    FailedFacet,
}

/// The text is hashed into stored cache keys, so it must not change.
impl fmt::Display for CacheEntryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CacheEntryKind::Recap => f.write_str("recap"),
            CacheEntryKind::Suggestion => f.write_str("suggestion"),
            CacheEntryKind::Speculation => f.write_str("speculation"),
            CacheEntryKind::Facet { chunk_index } => write!(f, "facet {chunk_index}"),
            CacheEntryKind::FailedFacet => f.write_str("failed facet"),
        }
    }
}

/// Returns the cache key of the entry of this `kind` for `session`.
pub(crate) fn build_session_cache_key(
    kind: CacheEntryKind,
    session: &Session,
    input_hash: Hash64,
) -> CacheKey {
    CacheKey {
        key: Hash64::from_bytes(format!("{kind} {} {}", session.engine.id(), session.id)),
        input_hash,
    }
}

/// Builds a cached request. `prompt` contains only labels, while the cached response contains the
/// `ids` that they refer to, so the input hash covers `prompt`, `ids` and `model`.
pub(crate) fn build_labeled_request<'a>(
    key: Hash64,
    prompt: String,
    ids: impl Iterator<Item = &'a str>,
    model: Option<&'a str>,
) -> ModelRequest {
    let parts = ids.chain([model.unwrap_or_default()]);
    let input_hash = parts.fold(Hash64::from_bytes(&prompt), |input_hash, part| {
        input_hash.combine(Hash64::from_bytes(part))
    });
    ModelRequest { prompt, cache_key: Some(CacheKey { key, input_hash }) }
}

/// Returns the item that a 1-based `label` such as `s1` refers to.
pub(crate) fn resolve_label<'a, T>(items: &'a [T], prefix: char, label: &str) -> Option<&'a T> {
    items.get(label.strip_prefix(prefix)?.parse::<usize>().ok()?.checked_sub(1)?)
}
