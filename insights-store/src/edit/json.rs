//! Edits one key or array element of a JSON file, preserving its formatting.

use std::ops::Range;

use indexmap::IndexMap;
use insights_core::base::text::get_range;
use serde_json::Value;
use serde_json::value::RawValue;

use super::text::{detect_newline, splice};

/// A JSON object, with the byte range of each member's value in the whole text.
struct Object {
    range: Range<usize>,
    members: IndexMap<String, Range<usize>>,
}

impl Object {
    fn parse(text: &str, range: Range<usize>) -> Result<Object, String> {
        let json = text[range].trim_start_matches('\u{feff}').trim();
        let members: IndexMap<String, &RawValue> = serde_json::from_str(json)
            .map_err(|error| format!("expected a JSON object: {error}"))?;
        let members =
            members.into_iter().map(|(key, value)| (key, get_range(text, value.get()))).collect();
        Ok(Object { range: get_range(text, json), members })
    }
}

/// Returns the source text of the value at `path`.
pub(super) fn get_value<'a>(text: &'a str, path: &[String]) -> Result<Option<&'a str>, String> {
    let mut range = (!is_blank(text)).then_some(0..text.len());
    for key in path {
        range = range
            .map(|range| Object::parse(text, range))
            .transpose()?
            .and_then(|object| object.members.get(key).cloned());
    }
    Ok(range.map(|range| &text[range]))
}

fn is_blank(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim().is_empty()
}

/// Sets the value at `path` to the JSON text `value`, or removes it if `value` is `None`.
pub(super) fn set_value(
    text: &str,
    path: &[String],
    value: Option<&str>,
) -> Result<String, String> {
    let text = if is_blank(text) { "{}\n" } else { text };
    let mut object = Object::parse(text, 0..text.len())?;
    for (depth, key) in (1..).zip(path) {
        let is_last = depth == path.len();
        object = match (object.members.get(key).cloned(), value) {
            (Some(range), _) if !is_last => Object::parse(text, range)?,
            (Some(range), Some(value)) => return Ok(splice(text, range, value)),
            (Some(range), None) => {
                return Ok(remove_item(text, object.range, object.members.values(), range));
            }
            (None, None) => break,
            (None, Some(value)) if is_last => {
                return Ok(insert_member(text, &object, key, value, depth));
            }
            (None, Some(_)) => {
                return set_value(&insert_member(text, &object, key, "{}", depth), path, value);
            }
        };
    }
    Ok(text.to_owned())
}

fn parse_elements<'a>(text: &'a str, path: &[String]) -> Result<Vec<&'a RawValue>, String> {
    serde_json::from_str(get_value(text, path)?.unwrap_or("[]"))
        .map_err(|_| format!("`{}` is not an array", path.join(".")))
}

fn find_element(elements: &[&RawValue], target: &Value) -> Option<usize> {
    elements.iter().position(|element| {
        serde_json::from_str::<Value>(element.get()).is_ok_and(|value| value == *target)
    })
}

/// Prepends `value` to the array at `path`, unless the array contains it.
pub(super) fn add_element(text: &str, path: &[String], value: &Value) -> Result<String, String> {
    let elements = parse_elements(text, path)?;
    match get_value(text, path)? {
        _ if find_element(&elements, value).is_some() => Ok(text.to_owned()),
        Some(array) if !elements.is_empty() => {
            Ok(prepend_item(text, get_range(text, array), &value.to_string()))
        }
        _ => set_value(text, path, Some(&format!("[{value}]"))),
    }
}

/// Removes `value` from the array at `path`. An array that becomes empty is restored to its state
/// in `original`.
pub(super) fn remove_element(
    text: &str,
    original: &str,
    path: &[String],
    value: &Value,
) -> Result<String, String> {
    let elements = parse_elements(text, path)?;
    let (index, array) = (find_element(&elements, value).zip(get_value(text, path)?))
        .ok_or(format!("`{}` has been changed since", path.join(".")))?;
    if elements.len() == 1 {
        let was_empty = parse_elements(original, path)?.is_empty();
        let restored = set_value(text, path, get_value(original, path)?.filter(|_| was_empty))?;
        return remove_empty_parents(&restored, original, path);
    }
    let ranges: Vec<_> = elements.iter().map(|element| get_range(text, element.get())).collect();
    Ok(remove_item(text, get_range(text, array), ranges.iter(), ranges[index].clone()))
}

/// Removes the ancestor objects of `path` that are empty and do not exist in `original`.
pub(super) fn remove_empty_parents(
    text: &str,
    original: &str,
    path: &[String],
) -> Result<String, String> {
    (1..path.len()).rev().map(|depth| &path[..depth]).try_fold(text.to_owned(), |text, parent| {
        match get_value(&text, parent)?.is_some_and(is_empty_object)
            && get_value(original, parent)?.is_none()
        {
            true => set_value(&text, parent, None),
            false => Ok(text),
        }
    })
}

pub(super) fn is_empty_object(json: &str) -> bool {
    json.chars().filter(|c| !c.is_whitespace()).eq("{}".chars())
}

/// Inserts `item` first in the non-empty object or array at `container`, indented like the next
/// item.
fn prepend_item(text: &str, container: Range<usize>, item: &str) -> String {
    let start = container.start + 1;
    let indent = &text[start..text.len() - text[start..].trim_start().len()];
    splice(text, start..start, &format!("{indent}{item},"))
}

/// Inserts the member `key` first in `object`, so that no other line changes.
fn insert_member(text: &str, object: &Object, key: &str, value: &str, depth: usize) -> String {
    let member = format!("{}: {value}", Value::from(key));
    let content_range = object.range.start + 1..object.range.end - 1;
    if object.members.is_empty() {
        let format_indent =
            |depth: usize| format!("{}{}", detect_newline(text), "  ".repeat(depth));
        return splice(
            text,
            content_range,
            &format!("{}{member}{}", format_indent(depth), format_indent(depth - 1)),
        );
    }
    prepend_item(text, object.range.clone(), &member)
}

/// Removes the item whose value is at `value` from the object or array at `container`, whose values
/// are at `values`. Also removes the comma before the item or, if it is first, the one after.
fn remove_item<'a>(
    text: &str,
    container: Range<usize>,
    values: impl Iterator<Item = &'a Range<usize>>,
    value: Range<usize>,
) -> String {
    let previous_end = values.map(|range| range.end).filter(|&end| end <= value.start).max();
    let rest = text[value.end..].trim_start();
    let range = match previous_end {
        Some(end) => end..value.end,
        None if rest.starts_with(',') => container.start + 1..text.len() - rest.len() + 1,
        None => container.start + 1..container.end - 1,
    };
    splice(text, range, "")
}
