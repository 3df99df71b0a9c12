//! Detects whether a load would give the same result as an earlier one.

use std::path::PathBuf;

use insights_core::base::hash::Hash64;
use serde::{Deserialize, Serialize};

use super::root_filter::RootState;
use super::transcript_set::TranscriptSet;
use crate::assemble::find_repository_root;

/// A fingerprint of every input that determined the result of a load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadFingerprint {
    pub(crate) files: Hash64,
    pub(crate) revision: i64,
    /// The directories that were looked up, each with the root of the repository that contains it.
    pub(crate) repositories: Vec<(String, Option<String>)>,
    /// The roots that are in the index but were not read, each with its state.
    pub(crate) other_roots: Vec<(PathBuf, RootState)>,
}

impl TranscriptSet<'_> {
    /// Returns `true` if loading now would give the same result as the load that produced
    /// `fingerprint`.
    pub fn is_unchanged_since(&self, fingerprint: &LoadFingerprint) -> bool {
        let has_same_repository =
            |(directory, root): &(String, Option<String>)| find_repository_root(directory) == *root;
        self.compute_files_hash() == Some(fingerprint.files)
            && self.index.as_ref().and_then(|index| index.revision) == Some(fingerprint.revision)
            && fingerprint.repositories.iter().all(has_same_repository)
            && (fingerprint.other_roots.iter()).all(|(path, state)| RootState::read(path) == *state)
    }

    /// Hashes the parser, the root names and every file's path and fingerprint. Returns `None` if
    /// there are warnings or a file has no stable fingerprint.
    pub(crate) fn compute_files_hash(&self) -> Option<Hash64> {
        let roots_hash =
            self.search_paths.iter().fold(self.refresher.parser_hash(), |hash, search_path| {
                hash.combine(Hash64::from_bytes(&search_path.root_name))
            });
        self.files.iter().try_fold(self.warnings.is_empty().then_some(roots_hash)?, |hash, file| {
            let path_hash = Hash64::from_bytes(file.source.path.as_os_str().as_encoded_bytes());
            Some(hash.combine(path_hash).combine(self.refresher.get_fingerprint(file)?))
        })
    }
}
