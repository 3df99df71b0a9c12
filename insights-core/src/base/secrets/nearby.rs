//! Finds the value of a label in a sentence, or in syntax that does not assign it directly.

use std::ops::Range;

use super::assignment::{is_phrase, take_phrase};
use super::file_names::is_path;
use super::labels::{Label, LabelKind, classify_identifier};
use super::random::score_word;
use super::words::{is_common_word, is_number, is_password_like, is_reference, split_words};
use crate::base::text::get_range;

/// The maximum distance from a label to the start of its value.
const MAX_DISTANCE_BYTES: usize = 160;
const MAX_WORDS_AFTER: usize = 14;
const MAX_WORDS_BEFORE: usize = 7;
/// Words after which a sentence states a value.
const INTRODUCERS: [&str; 16] = [
    "-", "—", "–", "type", "enter", "use", "try", "is", "was", "now", "be", "it's", "still",
    "just", "ist", "es",
];

/// Adds the ranges of the words near `label` that could be its value to `ranges`.
pub(super) fn find_nearby_values(text: &str, label: &Label, ranges: &mut Vec<Range<usize>>) {
    let Range { start, end } = label.range;
    // The word that crosses the maximum distance is included whole.
    let [near_end, far_end] =
        [1, 3].map(|factor| text.floor_char_boundary(end + factor * MAX_DISTANCE_BYTES));
    let window_end =
        text[near_end..far_end].find(char::is_whitespace).map_or(far_end, |index| near_end + index);
    let window_start = text.floor_char_boundary(start.saturating_sub(MAX_DISTANCE_BYTES));
    let window_start =
        text[window_start..start].rfind('\n').map_or(window_start, |index| window_start + index);
    let is_ambiguous = label.kind == LabelKind::Ambiguous;
    let follows_determiner =
        ["the ", "The ", "my ", "My ", "our "].iter().any(|word| text[..start].ends_with(word));
    let (count_after, count_before) = if is_ambiguous || label.is_verb && !follows_determiner {
        (2, 0)
    } else {
        (MAX_WORDS_AFTER, MAX_WORDS_BEFORE)
    };
    let after = || split_words(text, end..window_end).take(count_after);
    let before = split_words(text, window_start..start)
        .rev()
        .filter(|word| !text[word.clone()].ends_with('/'))
        .take(count_before);
    for range in after().chain(before) {
        // In `--user=name1`, the word is another label's value.
        let word = &text[range.clone()];
        let is_field = word.split_once('=').is_some_and(|(_, value)| value.len() > 1);
        if is_password_like(word)
            && !is_field
            && classify_identifier("", word).is_none_or(|_| !word.contains('_'))
        {
            ranges.push(range);
        }
    }
    let follows_preposition =
        ["with ", "using ", "and ", ", "].iter().any(|word| text[..start].ends_with(word));
    let context = text[window_start..window_end].to_lowercase();
    let is_changed =
        ["set ", "chang", "updat", "rotat", "default"].iter().any(|verb| context.contains(verb));
    let (mut previous, mut previous_end) = ("", end);
    for range in after().take_while(|_| !is_ambiguous) {
        let (word, gap) = (&text[range.clone()], &text[previous_end..range.start]);
        if gap.starts_with(['.', '?']) && gap.contains(char::is_whitespace) {
            break;
        }
        let position = match previous {
            _ if INTRODUCERS.contains(&previous) || gap.contains(':') => Position::Introduced,
            "to" if is_changed => Position::Introduced,
            "user" | "username" | "for" | "as" => Position::Subject,
            "" if follows_preposition && !label.is_verb => Position::Introduced,
            "" => Position::AfterLabel,
            _ => Position::Other,
        };
        let value = find_stated_value(&text[range.start..], word, gap, position, label.kind);
        if let Some(value) = value {
            ranges.push(get_range(text, value));
            break;
        }
        (previous, previous_end) = (word, range.end);
    }
}

/// The position of a word in the sentence after a label.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// After a colon or one of the [`INTRODUCERS`].
    Introduced,
    AfterLabel,
    /// After a word that introduces the owner of the value.
    Subject,
    Other,
}

/// Returns the plain word, number or phrase at the start of `rest`, if the sentence gives it as the
/// value of a label, as in "the password for the database is swordfish". `word` is the first word
/// of `rest`, and `gap` is the punctuation before it.
fn find_stated_value<'a>(
    rest: &'a str,
    word: &'a str,
    gap: &str,
    position: Position,
    kind: LabelKind,
) -> Option<&'a str> {
    let is_password = kind == LabelKind::Password;
    let is_introduced = position == Position::Introduced;
    // A quote directly after the label closes a string that the label is in.
    let is_opening =
        |quote: &char| position != Position::AfterLabel || gap.len() > quote.len_utf8();
    let quote = gap.chars().next_back().filter(|c| "\"'“‘`".contains(*c)).filter(is_opening);
    if position == Position::Subject
        || is_reference(word)
        || is_path(word)
        || classify_identifier("", word).is_some()
    {
        None
    } else if is_number(word) {
        (word.len() >= if is_password { 4 } else { 10 }).then_some(word)
    } else if quote.is_some()
        && (is_introduced && is_password || (is_introduced || is_password) && quote != Some('`'))
    {
        rest.split(['"', '\'', '”', '’', '`', '\n']).next()
    } else if !is_password || position == Position::Other || is_common_word(word) && !is_introduced
    {
        None
    } else if is_introduced && is_phrase(rest) {
        Some(take_phrase(rest))
    } else {
        let is_value = is_introduced && !is_common_word(word) && word.len() >= 4;
        (is_value || score_word(word) >= 6).then_some(word)
    }
}
