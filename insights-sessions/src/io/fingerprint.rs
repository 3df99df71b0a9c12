//! Detects whether a file has changed, without parsing it.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use insights_core::base::hash::Hash64;

use super::lines::CHUNK_BYTES;
use super::system_time::duration_since_epoch;

/// The number of bytes at each end of the parsed prefix that are compared before parsing resumes.
const PREFIX_SAMPLE_BYTES: u64 = 4096;

/// A hash of a file's metadata. A rewrite changes it even if the size and modification time are
/// preserved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FileFingerprint {
    pub hash: Hash64,
    /// The time of the last change to the file's contents or metadata.
    pub changed_at: Duration,
}

impl FileFingerprint {
    pub fn from_metadata(metadata: &Metadata) -> FileFingerprint {
        let modified_at = duration_since_epoch(metadata.modified());
        #[cfg(unix)]
        let changed_at = {
            use std::os::unix::fs::MetadataExt;
            Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
        };
        #[cfg(not(unix))]
        let changed_at = modified_at.max(duration_since_epoch(metadata.created()));
        let parts = [metadata.len(), modified_at.as_nanos() as u64, changed_at.as_nanos() as u64];
        FileFingerprint {
            hash: parts
                .into_iter()
                .fold(get_file_id(metadata), |hash, part| hash.combine(Hash64(part))),
            changed_at,
        }
    }

    /// Returns a fingerprint that covers both this file and `other`.
    pub fn combine(self, other: FileFingerprint) -> FileFingerprint {
        FileFingerprint {
            hash: self.hash.combine(other.hash),
            changed_at: self.changed_at.max(other.changed_at),
        }
    }

    /// Returns `true` if a write at `now` would change the timestamp, given the file system's clock
    /// resolution.
    pub fn is_stable(self, now: Duration) -> bool {
        let resolution_ms = if self.changed_at.subsec_nanos() == 0 { 2000 } else { 20 };
        self.changed_at.abs_diff(now) > Duration::from_millis(resolution_ms)
    }
}

impl From<Hash64> for FileFingerprint {
    fn from(hash: Hash64) -> FileFingerprint {
        FileFingerprint { hash, changed_at: Duration::ZERO }
    }
}

/// Returns an id that changes when the file is replaced: the inode on Unix, and the creation time
/// elsewhere.
fn get_file_id(metadata: &Metadata) -> Hash64 {
    #[cfg(unix)]
    return Hash64(std::os::unix::fs::MetadataExt::ino(metadata));
    #[cfg(not(unix))]
    Hash64(duration_since_epoch(metadata.created()).as_nanos() as u64)
}

/// Hashes the file id and both ends of the first `length` bytes at `path`. Appending to the file
/// does not change the result.
pub(crate) fn hash_prefix(path: &Path, length: u64) -> io::Result<Hash64> {
    let mut file = File::open(path)?;
    let mut bytes = vec![0; length.min(PREFIX_SAMPLE_BYTES) as usize];
    let mut hash = get_file_id(&file.metadata()?);
    for offset in [0, length.saturating_sub(PREFIX_SAMPLE_BYTES)] {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        hash = hash.combine(Hash64::from_bytes(&bytes));
    }
    Ok(hash)
}

/// Returns the CRC-32 of the first `length` bytes of the file at `path`.
pub(crate) fn checksum_prefix(path: &Path, length: u64) -> io::Result<u32> {
    let mut reader = BufReader::with_capacity(CHUNK_BYTES, File::open(path)?.take(length));
    let mut hasher = crc32fast::Hasher::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let size = chunk.len();
        hasher.update(chunk);
        reader.consume(size);
    }
    Ok(hasher.finalize())
}
