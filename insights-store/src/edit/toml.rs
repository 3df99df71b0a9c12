//! Edits one key or table of a TOML file, preserving its formatting.

use std::ops::Range;

use toml_edit::{Document, Item};

use super::text::{detect_newline, splice};

fn parse_document(text: &str) -> Result<Document<&str>, String> {
    Document::parse(text).map_err(|error| format!("it is not valid TOML: {}", error.message()))
}

fn find_item<'d>(document: &'d Document<&str>, path: &[String]) -> Option<&'d Item> {
    path.iter().try_fold(document.as_item(), |item, key| item.get(key))
}

/// Returns the range of the value at `path`.
fn find_value(text: &str, path: &[String]) -> Result<Option<Range<usize>>, String> {
    let get_span = |item: &Item| {
        item.as_value()
            .and_then(|value| value.span())
            .ok_or(format!("`{}` is a table", path.join(".")))
    };
    find_item(&parse_document(text)?, path).map(get_span).transpose()
}

/// Returns the source text of the value at `path`.
pub(super) fn get_value<'a>(text: &'a str, path: &[String]) -> Result<Option<&'a str>, String> {
    Ok(find_value(text, path)?.map(|range| &text[range]))
}

/// Sets the key at `path` to `value`, or removes its line if `value` is `None`. A new key must be
/// top-level, and is inserted first, because a later line could be inside a table.
pub(super) fn set_value(
    text: &str,
    path: &[String],
    value: Option<&str>,
) -> Result<String, String> {
    let text_start = find_text_start(text);
    Ok(match (find_value(text, path)?, value, path) {
        (Some(range), Some(value), _) => splice(text, range, value),
        (None, Some(value), [key]) => splice(
            text,
            text_start..text_start,
            &format!("{key} = {value}{}", detect_newline(text)),
        ),
        (None, Some(_), _) => return Err(format!("`{}` no longer exists", path.join("."))),
        (Some(range), None, _) => splice(text, extend_to_lines(text, range), ""),
        (None, None, _) => text.to_owned(),
    })
}

/// Appends `table`, which is a header and its lines, unless `text` has a table of that name.
pub(super) fn add_table(text: &str, table: &str) -> Result<String, String> {
    if find_item(&parse_document(text)?, &parse_header(table)).is_some() {
        return Ok(text.to_owned());
    }
    let separator = if text.is_empty() { "" } else { "\n" };
    let added =
        text.to_owned() + &format!("{separator}{table}").replace('\n', detect_newline(text));
    parse_document(&added)?;
    Ok(added)
}

/// Removes the header and lines of `table`, if it still has exactly its original keys and values.
/// Any other key would become part of the preceding table.
pub(super) fn remove_table(text: &str, table: &str) -> Result<String, String> {
    let (path, document) = (parse_header(table), parse_document(text)?);
    let Some(item) = find_item(&document, &path) else { return Ok(text.to_owned()) };
    let get_content = |text: &str| {
        let root: toml::Value = toml::from_str(text).ok()?;
        path.iter().try_fold(&root, |value, key| value.get(key)).cloned()
    };
    let unchanged = item.as_table().filter(|_| get_content(text) == get_content(table));
    let header = (unchanged.and_then(|table| table.span()))
        .ok_or(format!("`{}` has been changed since", path.join(".")))?;
    let value_ends =
        unchanged.into_iter().flatten().filter_map(|(_, value)| Some(value.span()?.end));
    let mut range = extend_to_lines(text, header.start..value_ends.max().unwrap_or(header.end));
    let newline = detect_newline(text);
    if text[..range.start].ends_with(&newline.repeat(2)) {
        range.start -= newline.len();
    }
    Ok(splice(text, range, ""))
}

/// Returns the keys in the header of `table`, which has only bare keys.
fn parse_header(table: &str) -> Vec<String> {
    let header = table.lines().next().unwrap_or_default();
    header.trim_matches(['[', ']']).split('.').map(str::to_owned).collect()
}

/// Returns the offset after a byte order mark.
fn find_text_start(text: &str) -> usize {
    text.len() - text.trim_start_matches('\u{feff}').len()
}

/// Extends `range` to the start of its first line, and past the end of its last.
fn extend_to_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(find_text_start(text), |index| index + 1);
    start..text[range.end..].find('\n').map_or(text.len(), |index| range.end + index + 1)
}
