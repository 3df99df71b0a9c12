//! The wording and formatting that the front ends share.

pub mod format;
pub mod messages;
