//! Encodes and decodes the blobs of the index. Each ends in a checksum of the preceding bytes.
//!
//! Entries and events are CBOR with numbered fields, which every later release can decode. A
//! checkpoint is postcard, and only the build that wrote it can decode it.

use insights_core::base::hash::Hash64;
use minicbor::{Decode, Encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The checksum seed of blobs that do not depend on the build.
const STABLE_SEED: Hash64 = Hash64(0);

pub(crate) fn encode_checkpoint(checkpoint: &impl Serialize, parser_hash: Hash64) -> Vec<u8> {
    append_checksum(
        postcard::to_vec(checkpoint).expect("a checkpoint is serializable"),
        parser_hash,
    )
}

/// Returns `None` if `blob` is corrupt, or was encoded with another `parser_hash`.
pub(crate) fn decode_checkpoint<T: DeserializeOwned>(
    blob: &[u8],
    parser_hash: Hash64,
) -> Option<T> {
    postcard::from_bytes(strip_seeded_checksum(blob, parser_hash)?).ok()
}

pub(crate) fn encode(value: &impl Encode<()>) -> Vec<u8> {
    append_checksum(minicbor::to_vec(value).expect("writing to a vector succeeds"), STABLE_SEED)
}

/// Returns `None` if `blob` is corrupt, or has an enum variant that a later release added.
pub(crate) fn decode<T: for<'b> Decode<'b, ()>>(blob: &[u8]) -> Option<T> {
    minicbor::decode(strip_checksum(blob)?).ok()
}

/// Returns the bytes before the checksum of an entry or events blob, or `None` on a mismatch.
pub(super) fn strip_checksum(blob: &[u8]) -> Option<&[u8]> {
    strip_seeded_checksum(blob, STABLE_SEED)
}

fn append_checksum(mut bytes: Vec<u8>, seed: Hash64) -> Vec<u8> {
    bytes.extend(Hash64::from_bytes(&bytes).combine(seed).0.to_le_bytes());
    bytes.shrink_to_fit();
    bytes
}

fn strip_seeded_checksum(blob: &[u8], seed: Hash64) -> Option<&[u8]> {
    let (bytes, checksum) = blob.split_last_chunk()?;
    (Hash64::from_bytes(bytes).combine(seed).0.to_le_bytes() == *checksum).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checkpoint_of_another_parser_is_rejected() {
        let blob = encode_checkpoint(&7_u32, Hash64(1));
        assert_eq!(decode_checkpoint(&blob, Hash64(1)), Some(7_u32));
        assert_eq!(decode_checkpoint::<u32>(&blob, Hash64(2)), None);
    }
}
