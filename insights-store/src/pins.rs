//! Stores saved breakdowns, with every version of each.

use std::path::PathBuf;

use insights_core::base::time::Millis;
use serde::{Deserialize, Serialize};

use crate::{DataDirs, Error, Filters, files, journal};

/// One version of a saved breakdown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    /// The pin's name.
    pub name: String,
    /// The version number, which starts at 1 for each name.
    pub version: u32,
    /// The time at which this version was saved.
    pub created_at: Millis,
    /// The metric's name.
    pub metric: String,
    /// The names of the dimensions and outcomes to group by.
    pub by: Vec<String>,
    /// The filters that select the sessions.
    pub filters: Filters,
    /// The question that it was proposed for.
    pub question: Option<String>,
    /// Whether it was removed, and is no longer displayed.
    pub removed: bool,
}

/// The journal of pins.
#[derive(Clone, Debug)]
pub struct PinStore {
    directory: PathBuf,
}

impl DataDirs {
    /// Returns the store of pins in the data directory.
    pub fn pins(&self) -> PinStore {
        PinStore { directory: self.data.join("pins") }
    }
}

impl PinStore {
    fn journal_file(&self) -> PathBuf {
        self.directory.join("pins.jsonl")
    }

    /// Returns the latest state of every version, newest first, and an error for each unreadable
    /// line.
    pub fn list_versions(&self) -> (Vec<Pin>, Vec<Error>) {
        journal::read_latest_by_key(self.journal_file(), |pin: &Pin| {
            (pin.name.clone(), pin.version)
        })
    }

    /// Returns the newest version of each pin, unless that version was removed, and an error for
    /// each unreadable line.
    pub fn list_current(&self) -> (Vec<Pin>, Vec<Error>) {
        let (mut pins, errors) = self.list_versions();
        pins.sort_by(|a, b| (&a.name, b.version).cmp(&(&b.name, a.version)));
        pins.dedup_by(|older, newer| older.name == newer.name);
        pins.retain(|pin| !pin.removed);
        (pins, errors)
    }

    /// Saves `pin` with the next version number for its name.
    pub fn add(&self, pin: Pin) -> Result<Pin, Error> {
        let _lock = files::lock_file(&self.directory.join("lock"))?;
        let (versions, errors) = self.list_versions();
        // A line in a newer format could already have the next version number.
        errors
            .into_iter()
            .find(|error| matches!(error, Error::UnsupportedVersion { .. }))
            .map_or(Ok(()), Err)?;
        let previous_versions = versions.into_iter().filter(|stored| stored.name == pin.name);
        let pin = Pin {
            version: previous_versions.map(|stored| stored.version).max().unwrap_or(0) + 1,
            ..pin
        };
        journal::append(&self.journal_file(), &pin).map(|()| pin)
    }

    /// Marks `pin` as removed.
    pub fn remove(&self, pin: Pin) -> Result<Pin, Error> {
        let pin = Pin { removed: true, ..pin };
        journal::append(&self.journal_file(), &pin).map(|()| pin)
    }
}
