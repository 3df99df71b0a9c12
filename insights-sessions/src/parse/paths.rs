//! Lexical operations on the paths in transcripts, which may come from another machine or platform.

use std::borrow::Cow;

pub(crate) const SEPARATORS: [char; 2] = ['/', '\\'];

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":")
}

/// Resolves `path` against `base_dir` without accessing the file system.
pub(crate) fn join<'a>(base_dir: &'a str, path: &'a str) -> Cow<'a, str> {
    if base_dir.is_empty() || is_absolute(path) {
        return path.into();
    }
    let separator = if base_dir.contains('\\') { '\\' } else { '/' };
    let mut joined = base_dir.trim_end_matches(SEPARATORS).to_owned();
    for component in path.split(SEPARATORS).filter(|component| !matches!(*component, "" | ".")) {
        if component == ".." {
            joined.truncate(joined.rfind(SEPARATORS).unwrap_or(joined.len()));
        } else {
            joined.push(separator);
            joined.push_str(component);
        }
    }
    if joined.is_empty() { base_dir.into() } else { joined.into() }
}

/// Converts a `file://` URL to a path. Returns any other `text` unchanged.
pub(crate) fn from_url(text: &str) -> Cow<'_, str> {
    let Some(encoded) = text.strip_prefix("file://") else { return text.into() };
    let path = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    match path.strip_prefix('/') {
        Some(windows_path) if windows_path.get(1..2) == Some(":") => {
            windows_path.replace('/', "\\").into()
        }
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_resolve_on_either_platform() {
        assert_eq!(join(&from_url("file:///my%20app/web"), "./../src/a.rs"), "/my app/src/a.rs");
        assert_eq!(join(&from_url("file:///C:/app"), "src/a.rs"), r"C:\app\src\a.rs");
        assert_eq!(join("/app", "/etc/hosts"), "/etc/hosts");
    }
}
