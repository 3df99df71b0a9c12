//! Finds the value that the syntax after a label assigns to it, in any language or file format.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::file_names::is_path;
use super::labels::{Label, LabelKind, classify_identifier};
use super::words::{is_common_word, is_number, is_password_like, is_reference, trim_punctuation};
use crate::base::text::get_range;

/// The maximum distance from a label to the end of its value.
const MAX_VALUE_BYTES: usize = 2048;
/// The maximum length of a passphrase, which is that of a wallet's seed phrase.
const MAX_PHRASE_WORDS: usize = 24;

/// Words after which a name and its value are separated by a space alone.
const SETTERS: [&str; 10] =
    ["env", "set", "setx", "setenv", "config", "global", "add", "put", "define", "x"];

/// Matches the text between a label and its value.
static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
    let closing_delimiters = r#"(?:\\*["'`]|&quot;|[\]*)}?])*"#;
    // `"name": "TOKEN", "value":`, `key="Password" value=` and `</key><string>`.
    let value_key = r#"(?:</[a-z]+>|\\n|[\s,;"'\\]|(?:type|is_?secret|name|id|class)[ :="'\\]+\w+)*(?:<[a-z]+>|<?-{0,2}(?:[a-z_]*value|default|string|body|data|plaintext)[\\"']*[ \t]*(?:=>|[:=>]|[ \t]))"#;
    let annotation = r"[ \t]*(?::[ \t]*(?-i:[&\[A-Z]|str|bytes)[&'\w<>\[\].:?; ]*?[ \t]|\[\d*\]|[ \t](?:as[ \t])?(?:string|str|text|varchar\(\d+\)|\[\]byte))[ \t]*:?=";
    let operator = r"[ \t]*(?:===?|!==?|=>|:=|[?+|]{0,2}=|<-|->|\|\||\?\?|:-|::|[:>(,|\t])";
    Regex::new(&format!(r"(?i-u)\A{closing_delimiters}(?:(?<key>{value_key})|(?<type>{annotation})|(?<operator>{operator}))?\*{{0,2}}[ \t]*"))
        .expect("the pattern is valid")
});

/// Matches the calls and prefixes before a quoted literal, as in `Some(b"` or `<![CDATA[`.
static WRAPPERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\A(?:(?:new )?[\w.:\[\]!]+\(|[A-Z]\w+-\w+ (?:-\w+ )?|[(\[]\s*)*(?:[a-zA-Z@$]{1,2}#?)?(?<quote>\\*["'`]|&quot;)"#)
        .expect("the pattern is valid")
});

/// The syntax that binds a value to its label.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    /// `LABEL=value` or `--label value`, where any value is a literal.
    Argument,
    /// `label = value` or `label: value`, which can also be code or a sentence.
    Field,
    /// `label "value"` or `label(value)`, where only a quoted value counts.
    Adjacent,
}

/// Returns the range of the literal that is assigned to `label`, if there is one.
pub(super) fn find_assigned_value(text: &str, label: &Label) -> Option<Range<usize>> {
    let rest = &text[label.range.end..text.floor_char_boundary(label.range.end + MAX_VALUE_BYTES)];
    let (name, captures) = (&text[label.range.clone()], OPERATOR.captures(rest)?);
    let (separator, rest) = rest.split_at(captures.get_match().end());
    let line_start = text[..label.range.start].trim_end_matches([' ', '\t', '-', '"', '\'']);
    let starts_line = line_start.is_empty() || line_start.ends_with('\n');
    let previous_word = line_start.rsplit(|c: char| !c.is_alphabetic()).next()?.to_lowercase();
    let follows_setter =
        SETTERS.contains(&&*previous_word) && !text[..label.range.start].ends_with('$');
    let is_quoted = separator.starts_with(['"', '\'', '\\', '`']);
    let operator =
        captures.name("operator").map(|operator| operator.as_str().trim_start_matches(' '));
    let binding = match operator {
        _ if captures.name("key").is_some() => Binding::Argument,
        _ if captures.name("type").is_some() => Binding::Field,
        Some("=" | ":-") if !separator.contains(' ') => Binding::Argument,
        Some(">") if text[..label.range.start].ends_with(['<', ':']) => Binding::Argument,
        Some(",") if !is_quoted => return None,
        Some("::") => return None,
        Some("(" | "," | ">" | "||" | "??") => Binding::Adjacent,
        Some(_) => Binding::Field,
        None if separator.trim_matches(' ').is_empty() && !separator.is_empty() => match name {
            _ if name.starts_with('-') => Binding::Argument,
            // `ENV DB_PASSWORD value`, `config set db.password value` and `requirepass value`.
            _ if follows_setter
                && name.contains(['_', '.'])
                && !is_common_word(rest.split(' ').next()?) =>
            {
                Binding::Field
            }
            _ if starts_line
                && is_last_word(rest)
                && !is_path(rest.lines().next().unwrap_or(rest)) =>
            {
                Binding::Field
            }
            _ => Binding::Adjacent,
        },
        None => return None,
    };
    let is_block =
        binding != Binding::Adjacent && operator.is_some() || captures.name("key").is_some();
    let (value, is_literal) = match find_quoted(rest) {
        Some(value) => (value, true),
        None if binding == Binding::Adjacent => return None,
        None => match find_block(rest).filter(|_| is_block) {
            Some(block) => (block, true),
            None => (find_unquoted(rest, label.kind, binding, operator == Some(">"))?, false),
        },
    };
    let is_name = || {
        !value.contains(|c: char| c.is_ascii_digit() || c == ' ')
            && value.contains(['_', '.'])
            && classify_identifier("", value).is_some()
    };
    let is_secret = match label.kind {
        _ if is_reference(value) || is_name() || value.starts_with("--") => false,
        LabelKind::Ambiguous => {
            is_password_like(value)
                || (is_literal || operator == Some(">")) && is_phrase(value)
                || name.starts_with("--")
                    && value.len() >= 6
                    && !is_path(value)
                    && !is_common_word(value)
        }
        LabelKind::Token if is_number(value) => {
            value.len() > 5 && !name.to_lowercase().contains("tokens")
        }
        LabelKind::Token if binding == Binding::Adjacent => {
            is_password_like(value) || operator.is_some() && !is_path(value)
        }
        LabelKind::Token
            if binding == Binding::Field && !is_literal && !is_password_like(value) =>
        {
            let remainder = &rest[get_range(rest, value).end..];
            !is_path(value)
                && (!name.bytes().all(|byte| byte.is_ascii_alphabetic())
                    || starts_line && is_line_end(remainder)
                    || name.contains("ecret"))
        }
        LabelKind::Token | LabelKind::Password => true,
    };
    is_secret.then(|| get_range(text, value))
}

fn is_line_end(text: &str) -> bool {
    let text = text.trim_start_matches([' ', '\t', ',', ';']);
    text.is_empty() || text.starts_with(['\n', '\r', '#'])
}

fn is_last_word(text: &str) -> bool {
    is_line_end(&text[text.find(char::is_whitespace).unwrap_or(text.len())..])
}

/// Returns the content of the string literal at the start of `text`. An unterminated literal ends
/// at the end of its line.
fn find_quoted(text: &str) -> Option<&str> {
    let quote = WRAPPERS.captures(text)?.name("quote")?;
    let (delimiter, content) = (quote.as_str(), &text[quote.end()..]);
    if let Some(content) = content.strip_prefix(&delimiter.repeat(2)) {
        return Some(content.split(&delimiter.repeat(3)).next()?.trim());
    }
    let line = content.lines().next()?;
    let mut ends = line.match_indices(delimiter).map(|(index, _)| index);
    Some(&line[..ends.find(|&index| !line[..index].ends_with('\\')).unwrap_or(line.len())])
}

/// Returns the lines of a YAML block scalar or a here-document whose marker starts `text`.
fn find_block(text: &str) -> Option<&str> {
    let (marker, body) = text.split_once('\n')?;
    if let Some(terminator) = marker.trim().strip_prefix("<<") {
        return Some(
            body.split(terminator.trim_matches(|c: char| !c.is_alphanumeric())).next()?.trim(),
        );
    }
    if !["|", "|-", "|+", ">", ">-", ">+"].contains(&marker.trim()) {
        return None;
    }
    let indent = &body[..body.len() - body.trim_start_matches([' ', '\t']).len()];
    let lines = body.split_inclusive('\n').enumerate();
    let block_lines = lines
        .take_while(|(index, line)| *index == 0 || !indent.is_empty() && line.starts_with(indent));
    Some(body[..block_lines.map(|(_, line)| line.len()).sum()].trim())
}

/// Returns the word at the start of `text`, or the words of a passphrase.
fn find_unquoted(text: &str, kind: LabelKind, binding: Binding, is_element: bool) -> Option<&str> {
    if is_element {
        let content = text.trim_start();
        let cdata = content.strip_prefix("<![CDATA[").and_then(|data| data.split("]]>").next());
        return cdata.or(content.split('<').next()).map(str::trim);
    }
    let schemes = ["Bearer ", "Basic ", "Token ", "token ", "bearer ", "ApiKey ", "Bot "];
    let text = schemes.iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
    let word = text.split(|c: char| c.is_whitespace() || "\"'`".contains(c)).next()?;
    // In a query or connection string, the next `name=` starts another field.
    let starts_field = |(index, _): &(usize, &str)| {
        let is_in_name = |byte: &u8| byte.is_ascii_alphabetic() || b"_- ".contains(byte);
        text.bytes().skip(index + 1).take(30).find(|byte| !is_in_name(byte)) == Some(b'=')
    };
    let word = &word[..word
        .match_indices(['&', ';', ','])
        .find(starts_field)
        .map_or(word.len(), |(index, _)| index)];
    let word = word.split("</").next()?.trim_end_matches(['\\', ',', ';']);
    if binding == Binding::Field {
        let name = word.split(['(', '[', '<']).next()?;
        let is_name =
            name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_.:?".contains(&byte));
        let is_expression =
            is_name && (name.len() < word.len() || trim_punctuation(name).contains(['.', ':']));
        if is_expression || is_common_word(trim_punctuation(word)) && !is_phrase(text) {
            return None;
        }
    }
    let is_plain = word.chars().all(char::is_alphanumeric);
    Some(if is_plain && kind == LabelKind::Password && is_phrase(text) {
        take_phrase(text)
    } else {
        word
    })
}

/// Returns the leading words of `text` that are separated by single spaces and are not prose.
pub(super) fn take_phrase(text: &str) -> &str {
    let mut end = 0;
    for (index, part) in
        text.lines().next().unwrap_or(text).split(' ').take(MAX_PHRASE_WORDS).enumerate()
    {
        let word = trim_punctuation(part);
        let is_word =
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "!'".contains(c));
        if index > 0 && (!is_word || word.len() <= 4 && is_common_word(word)) {
            break;
        }
        end = get_range(text, word).end;
        if word.len() < part.len() {
            break;
        }
    }
    &text[..end]
}

/// Returns `true` if `text` starts with three or more words that are not prose.
pub(super) fn is_phrase(text: &str) -> bool {
    let words: Vec<_> = take_phrase(text).split(' ').collect();
    words.len() >= 3 && words.iter().filter(|word| is_common_word(word)).count() * 3 <= words.len()
}
