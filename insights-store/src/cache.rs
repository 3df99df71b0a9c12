//! The cache directory. Everything in it can be recomputed.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{DataDirs, Error, files};

impl DataDirs {
    /// Returns the path of the cache directory.
    pub fn cache_dir(&self) -> PathBuf {
        self.data.join("cache")
    }

    /// Reads the value that [`DataDirs::write_cache`] stored under `name`. Returns `None` if it is
    /// missing or is not a `T`.
    pub fn read_cache<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.cache_dir().join(name)).ok()?).ok()
    }

    /// Stores `value` as JSON under `name`. Errors are ignored.
    pub fn write_cache(&self, name: &str, value: &impl Serialize) {
        let _ = serde_json::to_vec(value)
            .map(|json| files::write_private_file(&self.cache_dir().join(name), &json));
    }

    /// Writes `text` to the file `name`, for the user to open, and returns its path.
    pub fn write_cache_file(&self, name: &str, text: &str) -> Result<PathBuf, Error> {
        let path = self.cache_dir().join(name);
        files::write_private_file(&path, text.as_bytes()).map(|()| path)
    }

    /// Deletes the cache directory.
    pub fn clear_cache(&self) -> Result<(), Error> {
        files::ignore_not_found(&self.cache_dir(), std::fs::remove_dir_all(self.cache_dir()))
            .map(drop)
    }
}
