//! A stable 64-bit hash.

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A 64-bit hash of an identifier or an input, stable across releases.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Encode,
    Decode,
)]
#[cbor(transparent)]
pub struct Hash64(pub u64);

impl Hash64 {
    /// Hashes `bytes`.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Hash64 {
        Hash64(xxh3_64(bytes.as_ref()))
    }

    /// Returns the hash of `self` followed by `other`. The order matters.
    pub fn combine(self, other: Hash64) -> Hash64 {
        Hash64(xxh3_64_with_seed(&other.0.to_le_bytes(), self.0))
    }
}
