//! Archives the events of every transcript in one SQLite file.
//!
//! Engines delete their transcripts, so the events are user data and not a cache. Only the
//! fingerprints and checkpoints are disposable.

mod database;
mod encoding;
mod entry;
mod error;
mod format1;
mod migration;
mod pages;
mod salvage;
mod tables;

pub(crate) use self::database::EventIndex;
pub(crate) use self::encoding::{decode, decode_checkpoint, encode, encode_checkpoint};
pub(crate) use self::entry::{Entry, Row, compute_digest};
pub use self::error::IndexError;
pub(crate) use self::salvage::{list_corrupt_copies, salvage_index};
pub use self::tables::INDEX_FORMAT;
