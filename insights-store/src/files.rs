//! Crash-safe operations on files that only their owner can read.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::error::io_error_at;

pub(crate) fn ensure_dir(path: &Path) -> Result<(), Error> {
    create_private_dir(path).map_err(io_error_at(path))
}

fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn parent_dir(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// Creates an empty, owner-only file at `path`, and its parent directories, unless it exists.
pub fn create_private_file(path: &Path) -> io::Result<()> {
    // Opening and closing a database would release this process's locks on it.
    if path.exists() {
        return Ok(());
    }
    create_private_dir(parent_dir(path))?;
    open_private_file(path).map(drop)
}

fn open_private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

/// Opens or creates the owner-only file at `path`, and blocks until it has an exclusive lock.
pub fn lock_file(path: &Path) -> Result<File, Error> {
    ensure_dir(parent_dir(path))?;
    let file = open_private_file(path).map_err(io_error_at(path))?;
    file.lock().map_err(io_error_at(path))?;
    Ok(file)
}

/// Appends `line` to the file at `path`. A partial last line left by a crash is terminated first.
pub(crate) fn append_line(path: &Path, line: &str) -> Result<(), Error> {
    let mut file = lock_file(path)?;
    let mut append = || {
        let mut last_byte = *b"\n";
        let length = file.metadata()?.len();
        if length > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last_byte)?;
        }
        let separator = if last_byte == *b"\n" { "" } else { "\n" };
        // Truncate on failure, so that a full disk leaves no partial line.
        let result = file.write_all(format!("{separator}{line}\n").as_bytes());
        result.inspect_err(|_| _ = file.set_len(length))?;
        file.sync_data()
    };
    append().map_err(io_error_at(path))
}

/// Atomically replaces the `insights` data file at `path` with `content`.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> Result<(), Error> {
    ensure_dir(parent_dir(path))?;
    write_atomically(&resolve_symlinks(path), content, 0o600).map_err(io_error_at(path))
}

/// Atomically writes an owner-only file at `path`. It does not call `fsync`, so `content` must be
/// recomputable.
pub fn write_private_file(path: &Path, content: &[u8]) -> Result<(), Error> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io_error_at(path)(io::Error::other("it is not a regular file")));
    }
    let path = &resolve_symlinks(path);
    ensure_dir(parent_dir(path))?;
    let mut temp_file =
        tempfile::NamedTempFile::new_in(parent_dir(path)).map_err(io_error_at(path))?;
    temp_file.write_all(content).map_err(io_error_at(path))?;
    temp_file.persist(path).map(drop).map_err(|error| io_error_at(path)(error.error))
}

/// Atomically writes `content` to `target`. An existing file keeps its permissions, and a new one
/// gets `mode`.
pub(crate) fn write_atomically(target: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let existing = fs::metadata(target).ok();
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if existing.is_some() {
        0o600
    } else {
        mode
    }));
    #[cfg(not(unix))]
    let _ = mode;
    let mut temp_file = builder.prefix(".insights-").tempfile_in(parent_dir(target))?;
    temp_file.write_all(content)?;
    if let Some(existing) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only a privileged user can differ from the owner here, and only they can restore it.
            let _ = fchown(temp_file.as_file(), Some(existing.uid()), Some(existing.gid()));
        }
        temp_file.as_file().set_permissions(existing.permissions())?;
    }
    temp_file.as_file().sync_data()?;
    temp_file.persist(target).map(drop).map_err(io::Error::from)
}

/// Returns `true` if the file at `path` has other hard links, which replacing it by a rename would
/// break.
pub(crate) fn has_hard_links(path: &Path) -> bool {
    cfg_select! {
        unix => fs::metadata(path).is_ok_and(|metadata| std::os::unix::fs::MetadataExt::nlink(&metadata) > 1),
        _ => { _ = path; false }
    }
}

/// Overwrites `target` without replacing its inode. If that fails, the old content is written back.
pub(crate) fn write_in_place(target: &Path, content: &[u8]) -> io::Result<()> {
    let (previous, mut file) = (fs::read(target)?, OpenOptions::new().write(true).open(target)?);
    let mut overwrite = |bytes: &[u8]| {
        file.rewind()?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    };
    overwrite(content).inspect_err(|_| _ = overwrite(&previous))
}

/// Resolves the symlinks in `path`, even if the final target does not exist.
pub fn resolve_symlinks(path: &Path) -> PathBuf {
    let targets = std::iter::successors(Some(path.to_owned()), |link| {
        Some(parent_dir(link).join(fs::read_link(link).ok()?))
    });
    let target = targets.take(40).last().unwrap_or_default();
    let canonical_parts = dunce::canonicalize(parent_dir(&target)).ok().zip(target.file_name());
    canonical_parts.map_or(target.clone(), |(directory, name)| directory.join(name))
}

/// Maps a `NotFound` error in `result` to `None`, and adds `path` to any other error.
pub(crate) fn ignore_not_found<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(io_error_at(path)),
    }
}

pub(crate) fn read_text(path: &Path) -> Result<Option<String>, Error> {
    ignore_not_found(path, fs::read_to_string(path))
}
