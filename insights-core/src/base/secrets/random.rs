//! Finds tokens that are too random to be words, identifiers or paths.

use std::ops::Range;

use super::file_names::is_path;
use crate::base::text::get_range;

/// For each pair of letters, 3 plus the rounded log2 of how much likelier the second is in random
/// text than after the first in a word. The counts are from English and source code.
const BIGRAM_SCORES: [&[u8; 26]; 26] = [
    b"73237548395132939121446647",
    b"15451589257058278225279948",
    b"16461682392367078341379959",
    b"25530657169475277325357759",
    b"36214457687331645113746369",
    b"25451259098256189343298949",
    b"28790632299352378235267869",
    b"07970789199546179353398949",
    b"34233439996330248422939594",
    b"27570777374777157737177757",
    b"36550556197383567514474967",
    b"27631578197176168733357929",
    b"13760879198536219935379979",
    b"27222417385574369621447959",
    b"55336549475320339133233689",
    b"19661774398188128132398959",
    b"48858888888365866446085888",
    b"16440548194534269323356949",
    b"38361673195456336621276949",
    b"28460682099467368223396739",
    b"33343449399221539111889798",
    b"17570759199857376765698688",
    b"18751781188592179235894788",
    b"25251494199859407951567549",
    b"44473656299331219412753674",
    b"15550768287557376848455844",
];
/// The evidence for randomness, in bits, at which a run of characters is masked.
const MIN_SCORE: i32 = 19;
const MIN_LENGTH: usize = 14;
/// Shorter runs of hexadecimal digits are usually commits and ids.
const MIN_HEX_LENGTH: usize = 24;
/// The characters besides letters and digits in the alphabets of keys.
const SEPARATORS: &str = "+/=_~.-";

/// Adds the range of each random token in `text` to `ranges`.
pub(super) fn find_random_tokens(text: &str, ranges: &mut Vec<Range<usize>>) {
    let tokens = text.split(|c: char| !c.is_ascii_alphanumeric() && !SEPARATORS.contains(c));
    // A file path is often long and partly random, so its components are scored separately.
    let parts = tokens.filter(|token| token.len() >= MIN_LENGTH).flat_map(|token| {
        let is_file_path =
            token.starts_with(['/', '~', '.']) && !token.contains(['=', '+']) && is_path(token);
        token.split(move |c| c == '/' && is_file_path)
    });
    for part in parts {
        if is_base32_seed(part) {
            ranges.push(get_range(text, part));
        }
        let (start, token, mut offset) = (get_range(text, part).start, part.as_bytes(), 0);
        while let Some(run) = find_random_run(&token[offset..]) {
            let range = extend_to_words(token, offset + run.start..offset + run.end);
            offset = range.end;
            if !is_identifier(&token[range.clone()]) {
                ranges.push(start + range.start..start + range.end);
            }
        }
    }
}

/// Returns `true` for a one-time password seed, whose alphabet is too small for a high score.
fn is_base32_seed(token: &str) -> bool {
    token.len().is_multiple_of(8)
        && token.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'))
        && score_word(token) >= MIN_SCORE / 3
}

/// Adds each run of four or more groups of equal length that is random as a whole, as licence keys,
/// recovery codes and one-time password seeds are.
pub(super) fn find_grouped_codes(text: &str, ranges: &mut Vec<Range<usize>>) {
    let groups: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_same_run = |first: &&str, second: &&str| {
        first.len() == second.len() && text[get_range(text, first).end..].starts_with([' ', '-'])
    };
    let runs = groups
        .chunk_by(is_same_run)
        .filter(|run| run.len() >= 4 && (4..=6).contains(&run[0].len()));
    for run in runs {
        let score: i32 = run.iter().map(|group| score_word(group)).sum();
        let range = get_range(text, run[0]).start..get_range(text, run[run.len() - 1]).end;
        ranges.extend((score >= 2 * run.len() as i32).then_some(range));
    }
}

/// Returns the evidence that `word` is random, in bits. It is negative for most words.
pub(super) fn score_word(word: &str) -> i32 {
    word.as_bytes().array_windows().map(|&[first, second]| score_pair(first, second)).sum()
}

fn score_pair(first: u8, second: u8) -> i32 {
    let get_index = |letter: u8| usize::from(letter.to_ascii_lowercase() - b'a');
    match (first, second) {
        _ if !second.is_ascii_alphanumeric() => -2,
        _ if !first.is_ascii_alphanumeric() => 0,
        _ if first == second => 0,
        (b'0'..=b'9', b'0'..=b'9') => 0,
        (b'0'..=b'9', _) | (_, b'0'..=b'9') | (b'a'..=b'z', b'A'..=b'Z') => 2,
        _ => i32::from(BIGRAM_SCORES[get_index(first)][get_index(second)] - b'0') - 3,
    }
}

/// Returns the first run of `token` whose score reaches [`MIN_SCORE`], up to its highest score.
fn find_random_run(token: &[u8]) -> Option<Range<usize>> {
    if token.len() < MIN_LENGTH {
        return None;
    }
    let (mut start, mut score, mut best, mut word_length) = (0, 0, (0, 0), 0);
    for (index, &[first, second]) in token.array_windows().enumerate() {
        let end = index + 2;
        word_length = if second.is_ascii_alphanumeric() { word_length + 1 } else { 0 };
        let word = &token[end - word_length..end];
        // Hexadecimal keys have many pairs of digits, which score 0.
        let count_digits = || word.iter().filter(|byte| byte.is_ascii_digit()).count();
        if word_length == MIN_HEX_LENGTH
            && (MIN_HEX_LENGTH / 3..MIN_HEX_LENGTH).contains(&count_digits())
        {
            return Some(end - word_length..end);
        }
        score += score_pair(first, second);
        best = best.max((score, end));
        if score <= 0 || end == token.len() {
            if best.0 >= MIN_SCORE && best.1 - start >= MIN_LENGTH {
                return Some(start..best.1);
            }
            (start, score, best) = (index + 1, 0, (0, 0));
        }
    }
    None
}

/// Extends `run` over the parts of `token` on both sides, up to a name that it is assigned to, or a
/// plain word of a path.
fn extend_to_words(token: &[u8], run: Range<usize>) -> Range<usize> {
    let is_path = token.contains(&b'/');
    let is_boundary = |part: &&[u8]| {
        let is_plain = part.iter().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(byte));
        is_path
            && part.len() >= 3
            && is_plain
            && score_word(str::from_utf8(part).unwrap_or_default()) <= 5
    };
    let is_separator = |byte: &u8| b"/.".contains(byte);
    let value_start =
        token[..run.start].iter().rposition(|&byte| byte == b'=').map_or(0, |index| index + 1);
    let before = token[value_start..run.start].rsplit(is_separator).enumerate();
    let after = token[run.end..].split(is_separator).enumerate();
    // The first part on each side is the rest of a word that the run includes.
    let count_included_bytes = |parts: &mut dyn Iterator<Item = (usize, &[u8])>| {
        let included = parts.take_while(|(index, part)| *index == 0 || !is_boundary(part));
        included.map(|(_, part)| part.len() + 1).sum::<usize>() - 1
    };
    let (start, mut end) = (
        run.start - count_included_bytes(&mut { before }),
        run.end + count_included_bytes(&mut { after }),
    );
    while end > run.end && token[end - 1] == b'.' {
        end -= 1;
    }
    start..end
}

/// Returns `true` if only UUIDs and short hashes, which name sessions and commits, make `token` random.
fn is_identifier(token: &[u8]) -> bool {
    let parts = || token.split(|byte| !byte.is_ascii_alphanumeric());
    let is_hex =
        |part: &&[u8]| part.len() < MIN_HEX_LENGTH && part.iter().all(u8::is_ascii_hexdigit);
    let other_score: i32 = (parts().filter(|part| !is_hex(part)))
        .map(|part| score_word(str::from_utf8(part).unwrap_or_default()))
        .sum();
    let hex_length: usize = parts().filter(is_hex).map(<[u8]>::len).max().unwrap_or(0);
    parts().all(|part| part.len() < MIN_HEX_LENGTH)
        && hex_length >= 7
        && other_score < MIN_SCORE / 2
}
