//! Validates and escapes untrusted text, and formats numbers for display.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::time::{HOUR, MINUTE, Millis};

/// The maximum length of a text in a finding, in UTF-16 code units.
pub const MAX_TEXT_LENGTH: usize = 2000;

/// Returns `true` if `c` is a control or format character, or a line or paragraph separator. These
/// can control a terminal, reorder text or be invisible.
pub fn is_non_printable(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    matches!(c.general_category(), Control | Format | LineSeparator | ParagraphSeparator)
}

/// Returns the length of `text` in UTF-16 code units, the unit of JavaScript and of Agent Deck's
/// limits.
pub fn utf16_len(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The reason that a text is invalid for display.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidText {
    /// The text is empty or only whitespace.
    #[error("is blank")]
    Blank,
    /// The text is longer than [`MAX_TEXT_LENGTH`].
    #[error("is longer than 2,000 characters")]
    TooLong,
    /// The text contains a character for which [`is_non_printable`] is `true`.
    #[error("contains a control or invisible character (U+{:04X})", *.0 as u32)]
    NonPrintable(char),
}

/// Validates `text` as a single line.
pub fn validate_line(text: &str) -> Result<(), InvalidText> {
    validate_text(text, text.chars())
}

/// Validates `text`, allowing tabs and line breaks.
pub fn validate_paragraph(text: &str) -> Result<(), InvalidText> {
    validate_text(text, text.lines().flat_map(str::chars).filter(|&c| c != '\t'))
}

fn validate_text(text: &str, mut chars: impl Iterator<Item = char>) -> Result<(), InvalidText> {
    if text.trim().is_empty() {
        return Err(InvalidText::Blank);
    }
    if utf16_len(text) > MAX_TEXT_LENGTH {
        return Err(InvalidText::TooLong);
    }
    chars.find(|&c| is_non_printable(c)).map_or(Ok(()), |c| Err(InvalidText::NonPrintable(c)))
}

/// Escapes the non-printable characters in `text`, including line breaks, so that it is one line.
pub fn escape_line(text: &str) -> Cow<'_, str> {
    escape_matching(text, is_non_printable)
}

/// Escapes the non-printable characters in `text`, except tabs and line feeds.
pub fn escape_control(text: &str) -> Cow<'_, str> {
    escape_matching(text, |c| is_non_printable(c) && c != '\n' && c != '\t')
}

/// Serializes `value` as one line of JSON that is safe to print: non-printable characters are `\u`
/// escapes.
pub fn to_json_line(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("all map keys are strings");
    escape_line(&json).into_owned()
}

/// Escapes `text` for a prompt, so that no `@path` attaches a file and no `$name` loads a skill.
pub fn escape_prompt(text: &str) -> String {
    let text = escape_control(text);
    let mut escaped = String::with_capacity(text.len());
    for (offset, c) in text.char_indices() {
        match c {
            '@' if !text[..offset].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/') => {
                escaped.push_str("\\u0040")
            }
            '$' if text[offset + 1..].starts_with(char::is_alphabetic) => {
                escaped.push_str("\\u0024")
            }
            c => escaped.push(c),
        }
    }
    escaped
}

/// Replaces each character that `should_escape` accepts with `\uXXXX`, which is equivalent inside a
/// JSON string.
fn escape_matching(text: &str, should_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&should_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if should_escape(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// Trims `text` and replaces each run of whitespace with one space.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns the last component of the path `project`.
pub fn project_name(project: &str) -> &str {
    project.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(project)
}

/// Truncates `text` to at most `max_chars` characters, the last of which is `…` if it was
/// truncated.
pub fn truncate(text: &str, max_chars: usize) -> Cow<'_, str> {
    if text.chars().nth(max_chars).is_none() {
        return Cow::Borrowed(text);
    }
    text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// Formats `number` with thousands separators: `184,875`.
pub fn format_integer(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::with_capacity(digits.len() + digits.len() / 3);
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Formats `count` and `noun`, which is plural unless `count` is 1: `1 session`, `2 sessions`.
pub fn pluralize(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    format!("{} {noun}{}", format_integer(count), if count == 1 { "" } else { "s" })
}

/// Formats `duration`: `40s`, `3m 05s`, `2h 10m`.
pub fn format_duration(duration: Millis) -> String {
    match duration {
        ..MINUTE => format!("{}s", duration / 1000),
        MINUTE..HOUR => format!("{}m {:02}s", duration / MINUTE, duration % MINUTE / 1000),
        HOUR.. => format!("{}h {:02}m", duration / HOUR, duration % HOUR / MINUTE),
    }
}

/// Formats `count` with about three significant digits: `950`, `12.3k`, `184k`, `1.2M`.
pub fn format_abbreviated(count: u64) -> String {
    let scales = [(1e9, "B"), (1e6, "M"), (1e3, "k")];
    let Some((scale, suffix)) =
        scales.into_iter().find(|(scale, _)| count as f64 >= scale * 0.9995)
    else {
        return count.to_string();
    };
    let scaled = count as f64 / scale;
    format!("{scaled:.*}{suffix}", usize::from(scaled < 99.95))
}

/// Formats `usd` rounded to cents: `$1,204.50`, or `<$0.01`.
pub fn format_usd(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 {
        return "<$0.01".to_owned();
    }
    let cents = (usd.abs() * 100.0).round() as u64;
    let sign = if usd < 0.0 && cents > 0 { "-" } else { "" };
    format!("{sign}${}.{:02}", format_integer(cents / 100), cents % 100)
}

/// Returns the range of `part`, which is a slice of `text`.
pub fn get_range(text: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    start..start + part.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paragraphs_allow_line_breaks_and_reject_non_printable_characters() {
        assert_eq!(validate_paragraph("a\tb\r\nc\nżółć 日本語"), Ok(()));
        for c in
            ['\r', '\u{1b}', '\u{9b}', '\u{ad}', '\u{200b}', '\u{202e}', '\u{2028}', '\u{e0041}']
        {
            assert_eq!(validate_paragraph(&format!("a{c}b")), Err(InvalidText::NonPrintable(c)));
        }
        assert_eq!(validate_line("a\nb"), Err(InvalidText::NonPrintable('\n')));
    }

    #[test]
    fn length_is_counted_in_utf16_units() {
        assert_eq!(validate_line(&"😀".repeat(1000)), Ok(()));
        assert_eq!(validate_line(&"😀".repeat(1001)), Err(InvalidText::TooLong));
    }

    #[test]
    fn json_line_escapes_non_printable_characters_and_round_trips() {
        let text = "a\u{202e}b\u{9b}\u{e0041}\n";
        let json = to_json_line(&text);
        assert!(!json.contains(is_non_printable));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }

    #[test]
    fn integers_and_usd_are_formatted_with_separators() {
        assert_eq!(
            [format_integer(0), format_integer(999), format_integer(184_875)],
            ["0", "999", "184,875"]
        );
        assert_eq!([format_usd(1204.499), format_usd(-0.001)], ["$1,204.50", "$0.00"]);
    }
}
