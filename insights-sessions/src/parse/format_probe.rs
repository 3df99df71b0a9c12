//! Gives format detection access to a line's top-level members, without parsing it once per engine.

use smallvec::SmallVec;

use crate::io::json::{Cursor, FromJson, JsonStr, ParseResult, RawValue};

/// The keys and values of a JSON object, in order.
#[derive(Default)]
pub(crate) struct FormatProbe<'a>(SmallVec<(&'a [u8], RawValue<'a>), 16>);

impl<'a> FormatProbe<'a> {
    /// Returns the value of `key`, which is empty if the key is missing.
    pub fn get_value(&self, key: &str) -> RawValue<'a> {
        self.list_values(key).next_back().unwrap_or_default()
    }

    /// Returns the string value of `key`, which is empty if there is none.
    pub fn get_string(&self, key: &str) -> JsonStr<'a> {
        let is_string = |value: &RawValue| value.0.starts_with(b"\"");
        self.list_values(key).rfind(is_string).unwrap_or_default().as_text()
    }

    /// Returns `true` if the value of `key` is an object.
    pub fn has_object(&self, key: &str) -> bool {
        self.get_value(key).0.starts_with(b"{")
    }

    fn list_values(&self, key: &str) -> impl DoubleEndedIterator<Item = RawValue<'a>> {
        self.0.iter().filter(move |(name, _)| *name == key.as_bytes()).map(|(_, value)| *value)
    }
}

impl<'a> FromJson<'a> for FormatProbe<'a> {
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        cursor.visit_members(|key, cursor| {
            cursor.read_raw_value().map(|value| self.0.push((key, RawValue(value))))
        })
    }
}
