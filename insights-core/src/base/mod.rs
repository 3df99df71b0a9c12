//! Utilities that know nothing of sessions: time, text, hashes and secret masking.

pub mod hash;
pub mod lossy_path;
pub mod money;
pub mod secrets;
pub mod text;
pub mod time;
