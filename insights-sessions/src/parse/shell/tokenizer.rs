//! Splits a shell script into words, and removes their quotes as a POSIX shell does.

use std::borrow::Cow;

/// The maximum number of words to tokenize. The first words suffice for classification, and
/// here-documents can be very large.
const MAX_WORDS: usize = 48;

/// A word without its quotes and escapes.
pub(super) type Word<'a> = Cow<'a, str>;

/// Splits `script` into words, with `;` after each statement. The flag is `false` if tokenizing
/// stopped early.
pub(super) fn tokenize(script: &str) -> (Vec<Word<'_>>, bool) {
    let mut words = Vec::with_capacity(12);
    for line in script.lines() {
        let (mut rest, mut has_heredoc) = (line.trim_ascii_start(), false);
        while !rest.is_empty() && !rest.starts_with('#') {
            // Stop at an unclosed quote or a here-document, because arbitrary data follows.
            let Some((word, length)) = read_word(rest).filter(|_| words.len() < MAX_WORDS) else {
                return (words, false);
            };
            let raw_word = rest[..length].trim_end_matches(';');
            has_heredoc |= raw_word.as_bytes().windows(2).any(|pair| pair == b"<<");
            let is_separator = matches!(raw_word, "&&" | "||" | "");
            words.extend((!is_separator).then_some(word));
            words.extend((is_separator || raw_word.len() < length).then_some(";".into()));
            rest = rest[length..].trim_ascii_start();
        }
        words.push(";".into());
        if has_heredoc {
            return (words, false);
        }
    }
    (words, true)
}

/// Returns the word at the start of `line`, without trailing semicolons, and the number of bytes
/// that it occupies. Returns `None` if `line` ends inside a quote or an escape.
fn read_word(line: &str) -> Option<(Word<'_>, usize)> {
    let (bytes, mut open_quote) = (line.as_bytes(), None);
    // The word so far is `unquoted` followed by `line[start..end]`.
    let (mut unquoted, mut start, mut end) = (String::new(), 0, 0);
    while let Some(&byte) = bytes.get(end) {
        let (is_removed, length) = match (byte, open_quote) {
            (b'\\', None) => (true, 2),
            (b'\\', Some(b'"')) => (b"$`\"\\".contains(bytes.get(end + 1)?), 2),
            (b'"' | b'\'', _) if open_quote.is_none_or(|quote| quote == byte) => {
                open_quote = open_quote.xor(Some(byte));
                (true, 1)
            }
            (_, None) if byte.is_ascii_whitespace() => break,
            _ => (false, 1),
        };
        if is_removed {
            unquoted.push_str(&line[start..end]);
            start = end + 1;
        }
        end += length;
    }
    let suffix = line.get(start..end).filter(|_| open_quote.is_none())?;
    if unquoted.is_empty() {
        return Some((suffix.trim_end_matches(';').into(), end));
    }
    unquoted.push_str(suffix);
    unquoted.truncate(unquoted.trim_end_matches(';').len());
    Some((unquoted.into(), end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded_config;

    proptest! {
        #![proptest_config(seeded_config(2048))]

        #[test]
        fn quoting_matches_shlex(line in r#"[aé$`# \t'"\\]{0,14}"#) {
            let (mut words, is_complete) = tokenize(&line);
            words.retain(|word| word != ";");
            let words = words.into_iter().map(Cow::into_owned).collect();
            assert_eq!(is_complete.then_some(words), shlex::split(&line));
        }
    }
}
