//! Reads the optional metadata file that an engine writes next to a transcript.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use super::lines::trim_bom_and_whitespace;

const MAX_SIDECAR_BYTES: u64 = 16 << 20;

/// Reads the sidecar file at `path`. Returns no bytes if it is missing or unreadable, because it is
/// optional.
pub(crate) fn read_sidecar(path: Option<PathBuf>) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1024);
    if let Some(file) = path.and_then(|path| File::open(path).ok()) {
        let _ = file.take(MAX_SIDECAR_BYTES).read_to_end(&mut bytes);
    }
    trim_bom_and_whitespace(&bytes).to_vec()
}
