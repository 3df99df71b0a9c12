//! Indexes a payload's statistics for validation.

use foldhash::HashSet;
use serde_json::{Map, Value};

use crate::names::NameMatcher;
use crate::numbers::Quantity;

/// The statistics that a response may cite, with indexes of their names and numbers.
#[derive(Debug)]
pub struct PayloadIndex {
    root: Value,
    pub(crate) names: NameMatcher,
    /// The accepted values of every number in the statistics.
    quantities: HashSet<Quantity>,
}

/// The error for text that is not in the format that `insights payload` prints.
#[derive(Debug, thiserror::Error)]
#[error("not a payload: {0}")]
pub struct InvalidPayload(String);

/// The statistic at a path, with the objects that contain it.
pub(crate) struct ResolvedPath<'a> {
    pub value: &'a Value,
    /// The object that directly contains `value`. Its path is `row_path`.
    pub row: &'a Map<String, Value>,
    pub row_path: &'a str,
    /// The key of `value` in `row`, without an array index.
    pub field: &'a str,
    /// The element of the top-level array that contains `value`.
    pub top_level_item: &'a Value,
}

impl PayloadIndex {
    /// Parses the JSON at the start of `payload`, and ignores the prompt after it.
    pub fn parse(payload: &str) -> Result<PayloadIndex, InvalidPayload> {
        let json = serde_json::Deserializer::from_str(payload.trim_start_matches('\u{feff}'));
        match json.into_iter::<Value>().next() {
            Some(Ok(root)) if root["sessions"].is_array() => Ok(PayloadIndex::new(root)),
            Some(Ok(_)) => Err(InvalidPayload("its JSON has no `sessions` list".into())),
            Some(Err(error)) => {
                Err(InvalidPayload(format!("it should start with JSON, but: {error}")))
            }
            None => Err(InvalidPayload("it is empty".into())),
        }
    }

    /// Indexes the parsed statistics in `root`.
    pub fn new(root: Value) -> PayloadIndex {
        let (mut strings, mut quantities) = (Vec::new(), HashSet::default());
        visit_leaves(&root, "", &mut |field, leaf| match leaf {
            Value::String(text) => strings.push((field, text.as_str())),
            Value::Number(number) => {
                quantities.extend(Quantity::list_accepted_values(field, number))
            }
            _ => {}
        });
        PayloadIndex { names: NameMatcher::new(strings), quantities, root }
    }

    pub(crate) fn contains_number(&self, quantity: Quantity) -> bool {
        self.quantities.contains(&quantity)
    }

    /// Resolves a `path` such as `sessions[2].loops[0].count`.
    pub(crate) fn resolve_path<'a>(&'a self, path: &'a str) -> Option<ResolvedPath<'a>> {
        let (row_path, last_segment) = path.rsplit_once('.')?;
        let mut segments = row_path.split('.');
        let first_segment = segments.next().filter(|first_segment| first_segment.ends_with(']'))?;
        let top_level_item = resolve_segment(&self.root, first_segment)?;
        let row = segments.try_fold(top_level_item, resolve_segment)?;
        let strip_index = |segment: &'a str| segment.split('[').next().unwrap_or(segment);
        let value = resolve_segment(row, last_segment)?;
        Some(ResolvedPath {
            value,
            row: row.as_object()?,
            row_path,
            field: strip_index(last_segment),
            top_level_item,
        })
    }
}

/// Resolves one path segment, `key` or `key[n]`, in `value`.
fn resolve_segment<'a>(value: &'a Value, segment: &str) -> Option<&'a Value> {
    let Some((key, index)) = segment.strip_suffix(']').and_then(|rest| rest.split_once('[')) else {
        return value.get(segment);
    };
    let is_canonical_index =
        index.bytes().all(|b| b.is_ascii_digit()) && (index == "0" || !index.starts_with('0'));
    value.get(key)?.get(index.parse::<usize>().ok().filter(|_| is_canonical_index)?)
}

fn visit_leaves<'a>(value: &'a Value, field: &'a str, visit: &mut impl FnMut(&'a str, &'a Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit_leaves(item, field, visit)),
        Value::Object(members) => {
            members.iter().for_each(|(key, item)| visit_leaves(item, key, visit))
        }
        leaf => visit(field, leaf),
    }
}
