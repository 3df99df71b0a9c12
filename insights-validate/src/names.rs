//! Finds mentions of the statistics' files, projects, tools and identifiers in prose.

use std::cmp::Reverse;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashMap;

const TOKEN_SEPARATORS: [char; 5] = ['.', '/', '\\', '-', '_'];

/// The kind of entity that a string in the statistics names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NameKind {
    /// An ID, a model name or similar. It needs no citation, and its digits are not parsed as a
    /// number.
    Identifier,
    Tool,
    Project,
    File,
}

#[derive(Debug)]
pub(crate) struct NameMatcher {
    automaton: AhoCorasick,
    kinds: Vec<NameKind>,
}

/// An occurrence of a name in a text.
pub(crate) struct Mention {
    pub range: Range<usize>,
    pub kind: NameKind,
}

impl NameMatcher {
    pub fn new(strings: Vec<(&str, &str)>) -> NameMatcher {
        let models = strings.iter().filter(|(field, _)| *field == "model");
        let display_names: Vec<String> =
            models.filter_map(|(_, model)| format_model_name(model)).collect();
        let mut kinds: HashMap<&str, NameKind> =
            display_names.iter().map(|name| (&**name, NameKind::Identifier)).collect();
        for (field, text) in strings.into_iter().filter(|(_, text)| !text.trim().is_empty()) {
            let name_kind = match field {
                "filePath" => NameKind::File,
                "projectSlug" | "project" => NameKind::Project,
                "toolName" => NameKind::Tool,
                // Exclude numeric IDs, which would exempt the same number from validation.
                _ if text.contains(char::is_numeric) && text.parse::<f64>().is_err() => {
                    NameKind::Identifier
                }
                _ => continue,
            };
            kinds.entry(text).and_modify(|kind| *kind = name_kind.max(*kind)).or_insert(name_kind);
        }
        let automaton = (AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)))
            .build(kinds.keys())
            .expect("statistics that fit in memory fit the automaton");
        NameMatcher { automaton, kinds: kinds.into_values().collect() }
    }

    /// Returns the mentions in `text`, in order. If two overlap, the earlier one is used, or the
    /// longer if they start together.
    pub fn find_mentions(&self, text: &str) -> Vec<Mention> {
        let mut mentions: Vec<Mention> = (self.automaton.find_overlapping_iter(text))
            .filter(|name_match| is_whole_token(text, name_match.range()))
            .map(|name_match| {
                let kind = match self.kinds[name_match.pattern()] {
                    NameKind::Tool if !is_tool_reference(text, name_match.range()) => {
                        NameKind::Identifier
                    }
                    kind => kind,
                };
                Mention { range: name_match.range(), kind }
            })
            .collect();
        mentions.sort_by_key(|mention| (mention.range.start, Reverse(mention.range.end)));
        mentions.dedup_by(|next, previous| next.range.start < previous.range.end);
        mentions
    }
}

/// Returns `true` if `range` of `text` is not part of a longer word or path.
pub(crate) fn is_whole_token(text: &str, range: Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    // `./src/a.rs` is still `src/a.rs`, but `../src/a.rs` is not.
    let before =
        if before.ends_with("...") { "" } else { before.strip_suffix("./").unwrap_or(before) };
    let is_path_suffix = before.ends_with(['/', '\\', '.']);
    // A separator extends the token only if a word character follows: `a.rs` matches in "see a.rs."
    // but not in "a.rs.bak".
    let before = before.strip_suffix(TOKEN_SEPARATORS).unwrap_or(before);
    let after = after
        .strip_prefix("/.")
        .or(after.strip_prefix("/_"))
        .or(after.strip_prefix(TOKEN_SEPARATORS))
        .unwrap_or(after);
    !is_path_suffix && !before.ends_with(is_word_char) && !after.starts_with(is_word_char)
}

/// Returns `true` for alphanumeric characters below the CJK blocks. CJK text has no spaces, so it
/// does not extend an adjacent name.
fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2e80}'
}

/// Returns `true` if `range` of `text` is in backticks or is followed by the word "tool".
fn is_tool_reference(text: &str, range: Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let unquoted = after.trim_start_matches(['*', '_', '"', '\'', '”', '’']);
    let next_word = unquoted.trim_start().split(|c: char| !c.is_alphanumeric()).next();
    before.ends_with('`') && after.starts_with('`')
        || unquoted.starts_with(char::is_whitespace)
            && next_word.is_some_and(|word| word.eq_ignore_ascii_case("tool"))
}

/// Returns the display name of a Claude `model`: `claude-opus-4-8` is "Opus 4.8".
fn format_model_name(model: &str) -> Option<String> {
    let mut parts = model.strip_prefix("claude-")?.split('-');
    let (initial, rest) = parts.next()?.split_at_checked(1)?;
    let version: Vec<_> = parts.take_while(|part| part.len() < 3).collect();
    Some(format!("{}{rest} {}", initial.to_uppercase(), version.join(".")))
}
