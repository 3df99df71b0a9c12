//! Stores the license key, and the secret key for hashing commands.

use std::io::{Read, Write};
use std::path::PathBuf;

use crate::error::io_error_at;
use crate::{DataDirs, Error, files};

impl DataDirs {
    /// Returns the path at which the license key is stored if there is no keychain.
    pub fn license_file(&self) -> PathBuf {
        self.config.join("license.key")
    }

    /// Reads the key in [`DataDirs::license_file`].
    pub fn read_license_key(&self) -> Result<Option<String>, Error> {
        files::read_text(&self.license_file())
    }

    /// Writes `key` to [`DataDirs::license_file`].
    pub fn write_license_key(&self, key: &str) -> Result<(), Error> {
        files::replace_file(&self.license_file(), key.as_bytes())
    }

    /// Deletes [`DataDirs::license_file`]. Returns `true` if it existed.
    pub fn remove_license_key(&self) -> Result<bool, Error> {
        let path = self.license_file();
        Ok(files::ignore_not_found(&path, std::fs::remove_file(&path))?.is_some())
    }

    /// Loads the secret key for hashing commands, generating it on first use. If it cannot be
    /// stored, returns a new random key.
    pub fn load_command_key(&self) -> [u8; 16] {
        let path = self.data.join("command-v1.key");
        let stored = std::fs::read(&path).ok().and_then(|bytes| bytes.first_chunk().copied());
        stored.unwrap_or_else(|| {
            let mut key = [0; 16];
            getrandom::fill(&mut key).expect("the OS random number generator is available");
            let persisted = files::lock_file(&path).and_then(|mut file| {
                // Another process may have written a key before this one got the lock.
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes).map_err(io_error_at(&path))?;
                file.write_all(key.get(bytes.len()..).unwrap_or_default())
                    .map_err(io_error_at(&path))?;
                bytes.extend(key.iter().skip(bytes.len()));
                Ok(bytes.first_chunk().copied())
            });
            persisted.ok().flatten().unwrap_or(key)
        })
    }
}
