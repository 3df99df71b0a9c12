//! The locations of the settings and data files.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::error::io_error_at;
use crate::{Error, files};

/// One user's configuration and data directories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataDirs {
    /// The directory of `config.toml` and the license key.
    pub config: PathBuf,
    /// The directory of all other files.
    pub data: PathBuf,
}

impl DataDirs {
    /// Uses `directory` for both configuration and data.
    pub fn from_directory(directory: impl Into<PathBuf>) -> DataDirs {
        let directory = directory.into();
        DataDirs { config: directory.clone(), data: directory }
    }

    /// Returns the platform's default directories, or `None` if the user has no home directory.
    pub fn from_platform_defaults() -> Option<DataDirs> {
        let base = etcetera::choose_base_strategy().ok()?;
        Some(DataDirs {
            config: base.config_dir().join("insights"),
            data: base.data_dir().join("insights"),
        })
    }

    /// Returns the path of the event index for the engines' default directories. It retains the
    /// events of deleted transcripts.
    pub fn index_file(&self) -> PathBuf {
        self.data.join("events.db")
    }

    /// Returns the path of the database of problems that agents report.
    pub fn ledger_file(&self) -> PathBuf {
        self.data.join("ledger.db")
    }

    /// Writes the report `text` to `path`, or else to `name` in the data directory. Returns the
    /// absolute path.
    pub fn save_report(
        &self,
        path: Option<PathBuf>,
        name: &str,
        text: &str,
    ) -> Result<PathBuf, Error> {
        let path = path.unwrap_or_else(|| self.data.join(name));
        let path = std::path::absolute(&path).map_err(io_error_at(&path))?;
        files::write_private_file(&path, text.as_bytes()).map(|()| path)
    }
}
