//! Stores a path in JSON without loss: as a string, or as a list of bytes if it is not UTF-8.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<PathBuf> for StoredPath {
    fn from(path: PathBuf) -> StoredPath {
        let text = path.into_os_string().into_string();
        text.map_or_else(|bytes| StoredPath::Bytes(bytes.into_encoded_bytes()), StoredPath::Text)
    }
}

impl From<StoredPath> for PathBuf {
    fn from(stored: StoredPath) -> PathBuf {
        match stored {
            StoredPath::Text(text) => text.into(),
            StoredPath::Bytes(bytes) => Path::to_owned(&bytes.to_path_lossy()),
        }
    }
}
