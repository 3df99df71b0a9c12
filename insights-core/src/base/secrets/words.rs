//! Classifies single words: prose, a reference to a value, or something that looks like a password.

use std::ops::Range;

use super::file_names::is_path;
use super::random::score_word;
use crate::base::text::get_range;

/// Words that follow a label in ordinary sentences and code, where they are not its value.
const COMMON_WORDS: &str = "\
    a about above after again all already also always an and any anymore are as at auth back bad be \
    because been before being below between blank bool boolean both broken but by bytes can cannot \
    change check correct could default did different do does done each either else empty env error \
    even every everything exist exists fail fails false field file fine fix flow for from get gets \
    given gone good had has have he here hidden how i if in incorrect inside instead int into invalid \
    is it its just kept known leave left like long lost make may me might more must my need needs \
    never new next nil no none not nothing now null number of off ok okay old on once one only optional \
    or other our out over part per please present read really reset right same see sent set shall \
    short should shown since so some something still str string such text than that the their them \
    then there these they this those through to too true type uint8array undefined under unknown unset \
    until up us use valid value via was way we weak were what when where whether which while who why \
    will with within without work works would write wrong yes yet you your";

/// Technical terms that have digits, without their trailing digits.
const TECHNICAL_TERMS: &str = "\
    aes amd argon arm base bip blake chacha curve ec ecdsa ed es float hs http i int ipv iso log md \
    net node oauth p pbkdf pkcs ps python rfc rs rsa s secp sha sqlite tls u uint utf v web win x";

/// Returns the words of `text[range]`, each without the punctuation around it.
pub(super) fn split_words(
    text: &str,
    range: Range<usize>,
) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let words = text[range]
        .split(|c: char| c.is_whitespace() || is_unspaced(c) || "\"'`“”‘’|\\".contains(c));
    words
        .map(trim_punctuation)
        .filter(|word| !word.is_empty())
        .map(move |word| get_range(text, word))
}

/// Returns `true` for the characters of Chinese, Japanese and Korean, which join a value with no space.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{ffef}')
}

pub(super) fn trim_punctuation(word: &str) -> &str {
    let word = word.strip_prefix("**").unwrap_or(word).trim_start_matches(['(', '[', '{', '<']);
    let word = word.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '>', '?']);
    word.strip_suffix("**").unwrap_or(word)
}

/// Returns `true` for a word that continues a sentence, such as `is`, `expired` or `missing`.
pub(super) fn is_common_word(word: &str) -> bool {
    let word = word.trim_end_matches('!');
    let stem = word.split(['\'', '’']).next().unwrap_or(word);
    let is_inflected = ["ed", "ing", "ly"].iter().any(|suffix| word.ends_with(suffix));
    contains_word(COMMON_WORDS, &stem.to_ascii_lowercase())
        || word.ends_with("n't")
        || is_inflected && word.len() <= 13 && word.bytes().skip(1).all(|b| b.is_ascii_lowercase())
}

/// Returns `true` if `value` refers to a value that is stored elsewhere: a variable, template or
/// file.
pub(super) fn is_reference(value: &str) -> bool {
    let is_name =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_:".contains(&byte));
    let prefixes =
        ["${", "$(", "{{", "#{", "%(", "./", "../", "~/", "process.env", "2>", "%{", "os.environ"];
    prefixes.iter().any(|prefix| value.starts_with(prefix))
        || value.strip_prefix('$').is_some_and(is_name)
        || value.starts_with('<') && value.ends_with('>')
        || value.starts_with('/') && is_path(value)
        || !value.contains(char::is_alphanumeric)
}

/// Returns `true` if `word` mixes letters with digits or symbols, or has random letters, and is not
/// a path, an address, a version or a technical term.
pub(super) fn is_password_like(word: &str) -> bool {
    let has_symbol =
        || word.trim_end_matches('!').trim_start_matches(['@', '#']).contains(is_symbol);
    let has_digit = || {
        !word.split_once(':').is_some_and(|(_, tag)| is_number(tag))
            && (word.split(['-', '_', '.', '/', ':', '=', '(', '[']))
                .any(|part| part.contains(|c: char| c.is_ascii_digit()) && !is_technical_term(part))
    };
    let is_random = || word.len() >= 10 && score_word(word) >= word.len() as i32;
    word.len() >= 6
        && word.chars().filter(|c| c.is_alphabetic()).count() >= 2
        && (has_symbol() || has_digit() || is_random())
        && !word.contains(char::is_whitespace)
        && !(is_reference(word) || is_path(word) || word.contains("://") || word.starts_with("--"))
}

/// Returns `true` for a word with digits such as `sha256`, a short commit hash or an error code.
fn is_technical_term(word: &str) -> bool {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    contains_word(TECHNICAL_TERMS, &stem.to_ascii_lowercase())
        || (7..=9).contains(&word.len())
            && word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        || stem.len() <= 3 && !stem.is_empty() && stem.bytes().all(|byte| byte.is_ascii_uppercase())
        || word.eq_ignore_ascii_case("1password")
}

/// Returns `true` if `word` looks like a password even where names such as `k8s-manifests` occur.
pub(super) fn is_strong_password(word: &str) -> bool {
    let has_number_suffix = word
        .rsplit(char::is_alphabetic)
        .next()
        .is_some_and(|suffix| suffix.len() >= 3 && is_number(suffix));
    let is_name = !word.contains(|c: char| c.is_uppercase() || is_symbol(c))
        && !(has_number_suffix && !word.contains(['.', '/']))
        && (word.contains(['-', '_', '.', '/']) || word.starts_with(|c: char| c.is_ascii_digit()));
    is_password_like(word) && !is_name && !word.contains(['{', '('])
}

/// Adds the ranges of the words in `text` that look like passwords in any context to `ranges`. A
/// `text` of one word is treated as a name, such as a test's, unless it is random.
pub(super) fn find_password_shapes(text: &str, ranges: &mut Vec<Range<usize>>) {
    ranges.extend(split_words(text, 0..text.len()).filter(|range| {
        let word = &text[range.clone()];
        (8..=128).contains(&word.len())
            && (is_generated_password(word) || word.len() < text.len() && is_chosen_password(word))
            && is_password_like(word)
    }));
}

fn is_symbol(c: char) -> bool {
    "!@#$%^&*".contains(c)
}

/// Returns `true` if `word` has both cases and a symbol, in random order.
fn is_generated_password(word: &str) -> bool {
    let compute_score =
        || word.split(|c: char| !c.is_ascii_alphanumeric()).map(score_word).sum::<i32>();
    word.len() >= 12
        && word.contains(is_symbol)
        && word.contains(char::is_lowercase)
        && word.contains(char::is_uppercase)
        && compute_score() * 3 >= word.len() as i32 * 2
}

/// Returns `true` for letters followed by digits and symbols, as in `Falcon982` or `apple%Pie#8`.
fn is_chosen_password(word: &str) -> bool {
    let count_chars = |predicate: fn(char) -> bool| word.matches(predicate).count();
    let (digit_count, symbol_count) = (count_chars(|c| c.is_ascii_digit()), count_chars(is_symbol));
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit() || is_symbol(c));
    // `repository#123` and `package@20` are references.
    let is_numbered_reference = symbol_count == 1
        && word[stem.len()..].starts_with(['#', '@'])
        && !word.contains(char::is_uppercase);
    word.starts_with(char::is_alphabetic)
        && stem.len() >= 5
        && !is_numbered_reference
        && stem.chars().all(|c| c.is_ascii_alphabetic() || is_symbol(c))
        && (digit_count >= 3 || digit_count >= 1 && symbol_count >= 1)
}

pub(super) fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit() || b",_.- ".contains(&byte))
}

/// Returns `true` if `word` is one of the space-separated words of `list`.
pub(super) fn contains_word(list: &str, word: &str) -> bool {
    let is_whole = |(index, _): (usize, &str)| {
        (index == 0 || list.as_bytes()[index - 1] == b' ')
            && list.as_bytes().get(index + word.len()).is_none_or(|&byte| byte == b' ')
    };
    !word.is_empty() && list.match_indices(word).any(is_whole)
}
