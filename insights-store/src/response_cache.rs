//! A cache of validated model responses, so that no request is billed twice.

use std::path::PathBuf;

use insights_core::base::hash::Hash64;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{DataDirs, Error, files};

/// A model response, with the hash of its input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CachedResponse {
    /// The hash of the input. The response is stale if it differs.
    #[serde(rename = "basis")]
    pub input_hash: Hash64,
    /// The validated response.
    #[serde(rename = "answer")]
    pub response: Value,
}

impl DataDirs {
    /// Returns the cache directory. Its name has a format version, so that no release overwrites
    /// another's responses.
    fn responses_dir(&self) -> PathBuf {
        self.data.join("answers-v1")
    }

    fn response_file(&self, key: Hash64) -> PathBuf {
        self.responses_dir().join(format!("{:016x}.json", key.0))
    }

    /// Loads the response that is cached under `key`.
    pub fn load_response(&self, key: Hash64) -> Result<Option<CachedResponse>, Error> {
        let path = self.response_file(key);
        let response = files::read_text(&path)?.map(|text| serde_json::from_str(&text)).transpose();
        response.map_err(|error| Error::Invalid {
            path,
            line: error.line(),
            reason: format!("the cached response is corrupt: {error}"),
        })
    }

    /// Caches `response` under `key`, replacing any previous one.
    pub fn save_response(&self, key: Hash64, response: &CachedResponse) -> Result<(), Error> {
        files::replace_file(
            &self.response_file(key),
            insights_core::base::text::to_json_line(response).as_bytes(),
        )
    }

    /// Deletes all cached responses.
    pub fn clear_responses(&self) -> Result<(), Error> {
        files::ignore_not_found(
            &self.responses_dir(),
            std::fs::remove_dir_all(self.responses_dir()),
        )
        .map(drop)
    }
}
