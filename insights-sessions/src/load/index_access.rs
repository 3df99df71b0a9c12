//! Opens, reads and writes the index during a load, and recovers from its errors.

use std::mem::take;
use std::time::Duration;

use insights_core::base::time::Millis;

use super::collect::CollectedEvents;
use super::transcript_set::{IndexScope, TranscriptSet};
use crate::index::{self, EventIndex, IndexError, Row};
use crate::io::warning::{LoadWarning, WarningKind};

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

impl TranscriptSet<'_> {
    pub(crate) fn open_index(&mut self) {
        let busy_timeout = if self.loader.non_blocking { Duration::ZERO } else { BUSY_TIMEOUT };
        match self
            .loader
            .index_path
            .as_ref()
            .map(|path| EventIndex::open(path, busy_timeout))
            .transpose()
        {
            Ok(index) => self.index = index,
            Err(error) => self.recover_index(error),
        }
    }

    /// Runs `operation` on the index, and once more if the index had to be repaired. Returns `None`
    /// if there is no usable index, in which case results come from the files alone.
    pub(crate) fn with_index<T>(
        &mut self,
        operation: impl Fn(&mut EventIndex) -> Result<T, IndexError>,
    ) -> Option<T> {
        match operation(self.index.as_mut()?) {
            Ok(value) => return Some(value),
            Err(error) => self.recover_index(error),
        }
        operation(self.index.as_mut()?).map_err(|error| self.disable_index(error)).ok()
    }

    /// Inserts `rows` into the index and deletes the rows with `obsolete_ids`. Returns the warning
    /// for a failed write.
    pub(crate) fn write_index(
        &mut self,
        rows: Vec<Row>,
        mut obsolete_ids: Vec<i64>,
    ) -> Option<LoadWarning> {
        if self.scope == IndexScope::ExternalPaths && !rows.is_empty() && !self.loader.non_blocking
        {
            let entries = self.with_index(|index| index.list_entries())?.into_iter();
            let deleted_entries = entries.filter(|entry| !entry.source.path.exists());
            obsolete_ids.extend(deleted_entries.map(|entry| entry.row_id));
        }
        let error = self.with_index(|index| match index.write(&rows, &obsolete_ids) {
            Err(IndexError::Corrupt) => Err(IndexError::Corrupt),
            result => Ok(result.err()),
        })??;
        let path = self.loader.index_path.as_ref().filter(|_| !self.loader.non_blocking)?;
        Some(LoadWarning::from_write_error(path, error))
    }

    /// Parses and stores every file that the index lacks, and loads no events.
    pub(crate) fn synchronize_index(&mut self) -> CollectedEvents {
        let mut collected = self.collect_events(Millis::MAX);
        let warning =
            self.write_index(take(&mut collected.new_rows), take(&mut collected.obsolete_ids));
        collected.warnings.extend(warning);
        collected
    }

    /// Handles `error` by repairing a corrupt archive, replacing an unusable cache, or else
    /// disabling the index.
    fn recover_index(&mut self, error: IndexError) {
        self.index = None;
        let Some(path) = self.loader.index_path.as_ref().filter(|_| !self.loader.non_blocking)
        else {
            return;
        };
        let recovered = match (error, self.scope) {
            (
                IndexError::Corrupt | IndexError::UnsupportedVersion(_),
                IndexScope::ExternalPaths,
            ) => (std::fs::remove_file(path).map_err(IndexError::Io))
                .and_then(|()| EventIndex::open(path, BUSY_TIMEOUT)),
            (IndexError::Corrupt, _) => {
                index::salvage_index(path, BUSY_TIMEOUT).map(|(index, warnings)| {
                    self.warnings.extend(warnings);
                    index
                })
            }
            (error, _) => Err(error),
        };
        match recovered {
            Ok(index) => self.index = Some(index),
            Err(error) => self.disable_index(error),
        }
    }

    fn disable_index(&mut self, error: IndexError) {
        self.index = None;
        // Only the index of the engines' directories can hold events that no file has.
        let loss = if self.scope == IndexScope::Roots {
            WarningKind::File
        } else {
            WarningKind::WriteFailed
        };
        let warning =
            self.loader.index_path.as_ref().map(|path| LoadWarning::from_file_error(path, error));
        self.warnings.extend(warning.map(|warning| LoadWarning { loss, ..warning }));
    }
}
