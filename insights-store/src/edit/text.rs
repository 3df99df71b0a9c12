//! String operations that every file format uses.

use std::ops::Range;

/// Returns the line ending that `text` uses.
pub(super) fn detect_newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Replaces `old`, which must occur exactly once in `text`, with `new`.
pub(super) fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    let [old, new] =
        [old, new].map(|pattern| pattern.replace("\r\n", "\n").replace('\n', detect_newline(text)));
    match text.matches(&old).count() {
        1 => Ok(text.replacen(&old, &new, 1)),
        0 => Err("the text to replace no longer exists".to_owned()),
        _ => Err("the text to replace occurs more than once".to_owned()),
    }
}

/// Returns `text` with `range` replaced by `replacement`.
pub(super) fn splice(text: &str, range: Range<usize>, replacement: &str) -> String {
    [&text[..range.start], replacement, &text[range.end..]].concat()
}
