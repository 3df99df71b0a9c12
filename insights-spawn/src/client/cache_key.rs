//! Loads and saves cached responses.

use insights_core::base::hash::Hash64;
use insights_store::CachedResponse;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::Store;

/// Identifies a cached response and the input that it was generated from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheKey {
    /// The cache entry's key. A new response replaces the previous one with the same key.
    pub key: Hash64,
    /// A hash of the request's input. A cached response with a different hash is stale.
    pub input_hash: Hash64,
}

impl CacheKey {
    /// Returns the cached response, or `None` if it is missing, stale or not a `T`.
    pub fn load<T: DeserializeOwned>(self, store: &dyn Store) -> Option<T> {
        let cached =
            store.answer(self.key).filter(|cached| cached.input_hash == self.input_hash)?;
        serde_json::from_value(cached.response).ok()
    }

    /// Caches `response` under this key.
    pub fn save(self, store: &dyn Store, response: &impl Serialize) {
        store.keep_answer(
            self.key,
            &CachedResponse { input_hash: self.input_hash, response: serde_json::json!(response) },
        );
    }
}
