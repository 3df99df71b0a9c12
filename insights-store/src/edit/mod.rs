//! Reversible edits to a user's files. Every change to such a file goes through this module.
//!
//! All text outside the edited key, block or substring is preserved byte for byte.

mod block;
mod file_change;
mod json;
mod operation;
mod text;
mod toml;

pub use self::file_change::{AppliedEdit, FileChange};
pub use self::operation::EditOperation;
