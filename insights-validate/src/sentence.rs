//! Finds sentence boundaries in prose.

const ABBREVIATIONS: &[&str] = &["e.g", "i.e", "vs", "cf", "approx", "incl"];
const CLOSING_PUNCTUATION: [char; 6] = ['"', '\'', ')', '”', '’', '*'];

/// Returns the number of sentences in `text`.
pub fn count_sentences(text: &str) -> usize {
    let suffixes = std::iter::successors(Some(text.trim()), |rest| {
        Some(rest[find_first_sentence_end(rest)..].trim_start())
    });
    let cjk_boundary_count =
        text.trim().trim_end_matches(['。', '！', '？']).matches(['。', '！', '？']).count();
    suffixes.take_while(|rest| !rest.is_empty()).count() + cjk_boundary_count
}

/// Returns the end offset of the first sentence in `text`: a period, question mark or exclamation
/// mark that precedes whitespace, is outside backticks, and does not end an abbreviation or list
/// number.
pub(crate) fn find_first_sentence_end(text: &str) -> usize {
    let mut in_code_span = false;
    for (offset, c) in text.char_indices() {
        if c == '`' {
            in_code_span = !in_code_span && text[offset + 1..].contains('`');
        }
        if in_code_span || !matches!(c, '.' | '?' | '!') {
            continue;
        }
        let rest = text[offset + 1..].trim_start_matches(CLOSING_PUNCTUATION);
        let word =
            text[..offset].rsplit([' ', '(', '\n']).next().unwrap_or_default().to_ascii_lowercase();
        let is_list_number = text[..offset].trim().parse::<u8>().is_ok();
        let continues_sentence = is_list_number
            || ABBREVIATIONS.contains(&&*word)
            || word == "etc" && !rest.trim_start().starts_with(char::is_uppercase);
        if rest.starts_with(char::is_whitespace) && !(c == '.' && continues_sentence) {
            return text.len() - rest.len();
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    #[test]
    fn first_sentence_end_skips_abbreviations_paths_and_code_spans() {
        for (first, rest) in [
            ("Use a narrower search, e.g. Grep on src/main.rs first.", " Then read."),
            ("Stop rereading.", " src/main.rs was read often."),
            ("Run `ls . && make` once.", "\nIt saves $2.14."),
            ("Skip logs, caches, etc. when searching!", ""),
            ("Skip logs, caches, etc.", " They are large."),
            ("Say \"stop.\"", " Then wait"),
            ("A stray ` changes nothing.", " More."),
            ("No full stop", ""),
        ] {
            assert_eq!(
                super::find_first_sentence_end(&format!("{first}{rest}")),
                first.len(),
                "{first}"
            );
        }
    }
}
