//! Hashes shell commands with a secret key, so that a stored hash does not reveal its command.

use insights_core::base::hash::Hash64;
use siphasher::sip::SipHasher13;

/// The per-user secret key for hashing commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandKey(pub [u8; 16]);

impl CommandKey {
    pub(crate) fn hash(self, script: &str) -> Hash64 {
        Hash64(SipHasher13::new_with_key(&self.0).hash(script.trim().as_bytes()))
    }
}
