//! Validates a model's prose against the data in its request. Error messages are displayed to the
//! user, so they do not include the fabricated text.

use std::collections::HashSet;
use std::sync::LazyLock;

use insights_core::base::text::{collapse_whitespace, validate_paragraph};
use regex::Regex;
use serde_json::Value;

use crate::numbers::{Quantity, Unit, parse_numbers};

/// The minimum length of a quote, unless it is the entire message. A shorter one could match by
/// chance.
const MIN_QUOTE_CHARS: usize = 8;

/// "One" and "two" are omitted, as they rarely state a count.
const NUMBER_WORDS: &str = "three=3 four=4 five=5 six=6 seven=7 eight=8 nine=9 ten=10 eleven=11 \
    twelve=12 dozen=12 dozens=24 thirteen=13 fourteen=14 fifteen=15 sixteen=16 seventeen=17 \
    eighteen=18 nineteen=19 twenty=20 thirty=30 forty=40 fifty=50 sixty=60 seventy=70 eighty=80 \
    ninety=90 hundred=100 hundreds=200 thousands=2000";

/// The numbers and text in one request's data.
#[derive(Debug, Default)]
pub struct SourceData {
    numbers: HashSet<NumberWithUnit>,
    /// Every string in the data, normalized, one per line.
    normalized_text: String,
}

/// A number, with its unit if that is dollars or percent.
type NumberWithUnit = (Quantity, Option<Unit>);

impl SourceData {
    /// Collects the numbers and strings in `data`.
    pub fn from_json(data: &Value) -> SourceData {
        let mut source_data = SourceData::default();
        source_data.add(data);
        source_data
    }

    fn add(&mut self, data: &Value) {
        match data {
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(members) => members.values().for_each(|member| self.add(member)),
            Value::Number(number) => {
                self.numbers.extend(number.as_f64().map(|value| (Quantity::from_f64(value), None)))
            }
            Value::String(text) => {
                self.numbers.extend(extract_numbers(text));
                self.normalized_text.extend([&normalize_text(text), "\n"]);
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Checks that every number and quote in `text`, which may be empty, occurs in the data. An
    /// error message is a phrase to be prefixed with the name of the text.
    pub fn check_prose(&self, text: &str) -> Result<(), String> {
        self.check_numbers(text)?;
        check_quotes_with(text, |quote| self.normalized_text.contains(quote))
    }

    /// Like [`Self::check_prose`], but does not check quotes.
    pub fn check_numbers(&self, text: &str) -> Result<(), String> {
        if !text.trim().is_empty() {
            validate_paragraph(text).map_err(|error| error.to_string())?;
        }
        match extract_numbers(text).all(|number| self.numbers.contains(&number)) {
            true => Ok(()),
            false => Err("has a number that is not in its data".to_owned()),
        }
    }
}

/// Checks that every quoted phrase in `prose` occurs in one of `messages`.
pub fn check_quotes(prose: &str, messages: &[&str]) -> Result<(), String> {
    check_quotes_with(prose, |quote| {
        messages.iter().any(|message| normalize_text(message).contains(quote))
    })
}

/// Checks every quoted phrase in `prose` with `is_in_source`, which receives it normalized.
fn check_quotes_with(prose: &str, is_in_source: impl Fn(&str) -> bool) -> Result<(), String> {
    static QUOTE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        // Code spans match first, so that quotation marks inside them are ignored. An apostrophe
        // inside a word is not a quotation mark.
        Regex::new(r#"`[^`]*`|["“„«「『]([^"“”»」』]*)["“”»」』]?|(?:^|[ (\n])['‘]((?:[^'’]|['’][A-Za-z])+)['’]"#).expect("the regex is valid")
    });
    for captures in QUOTE_PATTERN.captures_iter(prose) {
        let quote = captures
            .get(1)
            .or(captures.get(2))
            .map_or("", |quote| quote.as_str().trim_matches(|c: char| !c.is_alphanumeric()));
        if !quote.is_empty() && !is_in_source(&normalize_text(quote)) {
            return Err("contains a quotation that is not in the conversation".to_owned());
        }
    }
    Ok(())
}

fn extract_numbers(text: &str) -> impl Iterator<Item = NumberWithUnit> {
    let numerals = parse_numbers(text).into_iter().map(|number| {
        let unit = number.unit.filter(|unit| matches!(unit, Unit::Dollars | Unit::Percent));
        (number.quantity, unit)
    });
    let number_words = text.split(|c: char| !c.is_alphabetic()).filter_map(|word| {
        let mut entries = NUMBER_WORDS.split(' ').filter_map(|pair| pair.split_once('='));
        let (_, value) = entries.find(|(name, _)| name.eq_ignore_ascii_case(word))?;
        Some((Quantity::from_f64(value.parse().ok()?), None))
    });
    numerals.chain(number_words)
}

fn normalize_text(text: &str) -> String {
    collapse_whitespace(text).to_lowercase()
}

/// Returns `true` if `quote` equals `message`, or is a substring of at least `MIN_QUOTE_CHARS`
/// characters. Whitespace is collapsed in both. An empty `quote` never matches.
pub fn is_verbatim_quote(quote: &str, message: &str) -> bool {
    let (quote, message) = (collapse_whitespace(quote), collapse_whitespace(message));
    let has_min_length = quote.chars().count() >= MIN_QUOTE_CHARS;
    !quote.is_empty() && (quote == message || has_min_length && message.contains(&quote))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_may_contain_only_numbers_and_quotes_from_the_source_data() {
        let source_data = SourceData::from_json(
            &serde_json::json!({"sessions": 1204, "messages": ["Run\n5 tests, not 40%"]}),
        );
        for valid_text in [
            "",
            "In 1,204 sessions, five tests ran.",
            "You said “run 5 tests”.",
            "You don't mind the users' 'run 5 tests'.",
            "40% of `\"x\"` in s7",
        ] {
            assert_eq!(source_data.check_prose(valid_text), Ok(()), "{valid_text}");
        }
        for invalid_text in [
            "88 times",
            "eighty times",
            "5% of them",
            "$5",
            "40 tests",
            "You said \"never\".",
            "` 'don't ever' so",
            "‘never’",
            "「never」",
            "a\u{1b}[2J",
        ] {
            assert!(source_data.check_prose(invalid_text).is_err(), "{invalid_text}");
        }
    }

    #[test]
    fn quote_cannot_span_two_messages() {
        let source_data =
            SourceData::from_json(&serde_json::json!(["Keep it or not", "Delete the\ntests"]));
        assert_eq!(source_data.check_prose("You said “delete the tests”."), Ok(()));
        assert!(source_data.check_prose("You said “not delete the tests”.").is_err());
    }

    #[test]
    fn verbatim_quote_is_case_sensitive_and_has_a_minimum_length() {
        assert!(
            is_verbatim_quote("use pnpm, not", "No: use  pnpm,\nnot npm")
                && is_verbatim_quote("no", "no")
        );
        assert!(
            !is_verbatim_quote("Use pnpm, not", "use pnpm, not npm")
                && !is_verbatim_quote("no", "not npm")
                && !is_verbatim_quote("", "")
        );
    }
}
