//! Decides which deleted transcripts count for the roots that are being read.
//!
//! Two roots that both exist, such as two values of `CLAUDE_CONFIG_DIR`, stay separate. The events
//! of a root that was deleted or replaced count for every other root, since nothing else could load
//! them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use insights_core::base::time::Millis;
use serde::{Deserialize, Serialize};

use super::root::Root;
use crate::index::Entry;
use crate::io::system_time::duration_since_epoch;

/// A filter for the index entries of deleted transcripts. The default includes no entry.
#[derive(Default)]
pub(crate) struct RootFilter {
    /// The name and canonical path of each root that is being read.
    roots: Vec<(String, PathBuf)>,
    /// The directory that `~` expands to in the name of a root.
    home_directory: Option<PathBuf>,
    pub includes_deleted_roots: bool,
    /// The path of each other root that has entries, with its state.
    pub other_roots: BTreeMap<PathBuf, RootState>,
}

impl RootFilter {
    pub fn new(roots: &[&Root]) -> RootFilter {
        let canonicalize_root =
            |root: &&Root| Some((root.name.clone(), dunce::canonicalize(&root.path).ok()?));
        let copy_root = |root: &&Root| (root.name.clone(), root.path.clone());
        RootFilter {
            roots: roots
                .iter()
                .map(|root| canonicalize_root(root).unwrap_or_else(|| copy_root(root)))
                .collect(),
            home_directory: roots.iter().find_map(|root| root.home_directory().map(Path::to_owned)),
            includes_deleted_roots: true,
            other_roots: BTreeMap::new(),
        }
    }

    /// Returns `true` if the events of `entry`, whose file was not found, should be loaded.
    pub fn includes(&mut self, entry: &Entry) -> bool {
        if self.roots.iter().any(|(name, _)| *name == entry.root_name)
            || self.roots.iter().any(|(_, path)| entry.source.path.starts_with(path))
        {
            return true;
        }
        let path = match (entry.root_name.strip_prefix("~/"), &self.home_directory) {
            (Some(relative_path), Some(home)) => home.join(relative_path),
            (Some(_), None) => return false,
            (None, _) => PathBuf::from(&entry.root_name),
        };
        let state = self.other_roots.entry(path).or_insert_with_key(|path| RootState::read(path));
        let is_replaced = || {
            entry
                .root_created_at
                .zip(state.created_at)
                .is_some_and(|(indexed_time, current_time)| indexed_time != current_time)
                && !entry.source.path.exists()
        };
        self.includes_deleted_roots && (state.is_deleted || is_replaced())
    }
}

/// The state of a root directory, used to detect its deletion or replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RootState {
    is_deleted: bool,
    pub created_at: Option<Millis>,
}

impl RootState {
    pub fn read(root: &Path) -> RootState {
        let metadata = root.metadata();
        let created = metadata.as_ref().ok().and_then(|metadata| metadata.created().ok());
        RootState {
            is_deleted: metadata.is_err_and(|error| error.kind() == ErrorKind::NotFound),
            created_at: created.map(|time| duration_since_epoch(Ok(time)).as_millis() as Millis),
        }
    }
}
