//! Hashes the parsers' source, so that indexed transcripts are parsed again when it changes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// Feeds the file at `path`, or every file below it in sorted order, to `hasher`.
fn hash_path(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut paths =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_path(path, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    // Parsing also depends on the core crate's events, hashes and timestamps. A published package
    // has no sibling directory, but its version changes with each release.
    let sources = ["src", "../insights-core/src"].map(Path::new);
    for source in sources.into_iter().filter(|source| source.exists()) {
        hash_path(source, &mut hasher)?;
        println!("cargo::rerun-if-changed={}", source.display());
    }
    println!("cargo::rustc-env=PARSER_HASH={:x}", hasher.finish());
    Ok(())
}
