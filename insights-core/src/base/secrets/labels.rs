//! Finds the identifiers and words that name a secret, such as `DB_PASSWORD` or `API key`.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::words::{contains_word, is_unspaced};
use crate::base::text::get_range;

/// The kind of value that a label names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LabelKind {
    /// The word also has meanings that are not secret, as `key` and `session` do.
    Ambiguous,
    /// The value is a key or token, which is not a plain word.
    Token,
    /// The value can be anything, plain words and numbers included.
    Password,
}

#[derive(Clone, Debug)]
pub(super) struct Label {
    /// The whole identifier, with any leading dashes.
    pub range: Range<usize>,
    pub kind: LabelKind,
    /// The word is usually a verb, as `pass` and `pin` are.
    pub is_verb: bool,
}

/// A word that ends in one of these is a label too, as `PGPASSWORD` is.
const PASSWORD_SUFFIXES: &str = "\
    password passwords passwd passphrase passcode pwd pass mnemonic passwort kennwort wachtwoord \
    contraseña senha passe hasło пароль";
const UNSPACED_LABELS: [&str; 8] =
    ["密码", "密碼", "口令", "密钥", "令牌", "パスワード", "トークン", "비밀번호"];
const TOKEN_SUFFIXES: &str =
    "secret secrets token apikey credential credentials accesskey secretkey";
const PASSWORD_WORDS: &str = "pw pin puk psk rootpw bindpw cvv cvc creds";
const TOKEN_WORDS: &str =
    "tokens authorization bearer cookie otp totp pat jwt pepper sessionid secure community";
const AMBIGUOUS_WORDS: &str =
    "key keys auth session sid sig signature salt dsn seed hmac login bypass";
/// One of these before `key`, `code` or `phrase` makes it a label.
const QUALIFIERS: &str = "\
    access account activation disarm admin aes api app application auth backup client decryption deploy \
    encryption gpg hmac license licence master mfa private product recovery root secret security seed \
    service shared sign signing ssh subscription unlock unseal verification webhook wep wifi wpa write";
/// An identifier that ends in one of these names a property of a secret.
const PROPERTY_WORDS: &str = "\
    age arn at budget bytes changed cmd command count dir directory enabled endpoint env error expired \
    expires expiry field file form format header helper id ids input label len length lifetime limit \
    location manager max method min mode name names page path policy prefix prompt provider ref regex \
    required reset rs scope service size source status stdin store strength test timeout ts tsx ttl \
    type uri url usage used user username version";

/// Returns the labels in `text`.
pub(super) fn find_labels(text: &str) -> Vec<Label> {
    static LABEL_WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let lists =
            [PASSWORD_SUFFIXES, TOKEN_SUFFIXES, PASSWORD_WORDS, TOKEN_WORDS, AMBIGUOUS_WORDS];
        let words = lists.into_iter().flat_map(|list| list.split(' ')).chain([
            "code",
            "phrase",
            "content",
            "material",
            "Пароль",
        ]);
        AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(words)
            .expect("the word list is within the automaton's size limit")
    });
    let is_separator = |c: char| is_unspaced(c) || !(c.is_alphanumeric() || "_-.".contains(c));
    let (mut labels, mut offset) = (Vec::new(), 0);
    while let Some(matched) = LABEL_WORDS.find(&text[offset..]) {
        let (before, after) = text.split_at(offset + matched.start());
        let start = before.trim_end_matches(|c| !is_separator(c)).len();
        offset = before.len() + after.find(is_separator).unwrap_or(after.len());
        let identifier = text[start..offset].trim_end_matches('.');
        let previous = text[..start].trim_end_matches(is_separator).rsplit(is_separator).next();
        if let Some(kind) = classify_identifier(previous.unwrap_or_default(), identifier) {
            let is_verb = ["pass", "Pass", "pin", "Pin"].contains(&identifier);
            labels.push(Label { range: get_range(text, identifier), kind, is_verb });
        }
    }
    for name in UNSPACED_LABELS.into_iter().filter(|_| !text.is_ascii()) {
        let ranges = text.matches(name).map(|matched| get_range(text, matched));
        labels.extend(ranges.map(|range| Label {
            range,
            kind: LabelKind::Password,
            is_verb: false,
        }));
    }
    labels
}

/// Classifies `identifier`, which follows the word `previous`.
pub(super) fn classify_identifier(previous: &str, identifier: &str) -> Option<LabelKind> {
    if identifier.len() > 80 || identifier.eq_ignore_ascii_case("1password") {
        return None;
    }
    let words = split_identifier(identifier);
    let is_secret_id = words.ends_with(&["secret".to_owned(), "id".to_owned()]);
    if contains_word(PROPERTY_WORDS, words.last()?) && !is_secret_id {
        return None;
    }
    let is_constant = words.len() > 1 && !identifier.contains(char::is_lowercase);
    let previous = previous.to_lowercase();
    let classify = |(before, word): (&String, &String)| {
        let has_suffix = |list: &str| list.split(' ').any(|suffix| word.ends_with(suffix));
        Some(match word.as_str() {
            "pass" | "pin" if words.len() > 2 && words[0] == *word => return None,
            // `pass` alone is usually a verb, and `tokens` a count.
            "pass" | "tokens" if !is_constant && (words.len() == 1 || word == "tokens") => {
                if word == "pass" { LabelKind::Token } else { LabelKind::Ambiguous }
            }
            "key" | "keys"
                if contains_word("public primary foreign cache sort partition", before) =>
            {
                return None;
            }
            "key" | "code" | "codes" | "phrase" if contains_word(QUALIFIERS, before) => {
                match &**word {
                    "key" => LabelKind::Token,
                    _ => LabelKind::Password,
                }
            }
            "content" | "material" if before == "key" => LabelKind::Password,
            "key" | "auth" | "salt" | "bypass" if is_constant => LabelKind::Token,
            _ if contains_word(AMBIGUOUS_WORDS, word) => LabelKind::Ambiguous,
            _ if contains_word(PASSWORD_WORDS, word) || has_suffix(PASSWORD_SUFFIXES) => {
                LabelKind::Password
            }
            _ if contains_word(TOKEN_WORDS, word) || has_suffix(TOKEN_SUFFIXES) => LabelKind::Token,
            _ if word.ends_with("key") && is_constant => LabelKind::Ambiguous,
            _ => return None,
        })
    };
    [&previous].into_iter().chain(&words).zip(&words).filter_map(classify).max()
}

/// Splits `identifier` into lower-case words at punctuation, digits and camel-case boundaries.
fn split_identifier(identifier: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = '_';
    for c in identifier.chars() {
        if !c.is_alphabetic() || c.is_uppercase() && previous.is_lowercase() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphabetic()) {
            word.extend(c.to_lowercase());
        }
        previous = c;
    }
    words.retain(|word| !word.is_empty());
    words
}
