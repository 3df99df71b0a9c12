//! Recognizes paths, file names and host names, which are not secrets.

/// Returns `true` for a file name, a host name, an e-mail address, or a path of plain words.
pub(super) fn is_path(word: &str) -> bool {
    let is_plain =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let name = word.split(':').next().unwrap_or(word);
    let has_extension = name
        .rsplit_once('.')
        .is_some_and(|(_, extension)| extension.len() <= 4 && is_plain(extension));
    has_extension
        || word.contains('/')
            && word.split('/').filter(|part| part.len() > 2 && is_plain(part)).count() >= 2
}
