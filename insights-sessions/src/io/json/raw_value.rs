//! A JSON value that is kept as bytes, and parsed, measured or hashed on demand.

use insights_core::base::hash::Hash64;

use super::cursor::{Cursor, ParseResult};
use super::from_json::FromJson;
use super::string::JsonStr;
use super::{Json, parse};

/// A JSON value that has been validated but not deserialized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RawValue<'a>(pub &'a [u8]);

impl<'a> RawValue<'a> {
    /// Parses the value as a `T`. Returns `T::default()` if it is missing or cannot be parsed.
    pub fn parse_or_default<T: FromJson<'a>>(self) -> T {
        if self.0.is_empty() { T::default() } else { parse(self.0).unwrap_or_default() }
    }

    /// Calls `visit` with each key and value of an object. Does nothing for other types.
    pub fn visit_members(self, mut visit: impl FnMut(JsonStr<'a>, RawValue<'a>)) {
        if self.0.starts_with(b"{") {
            let visit_member = |key, cursor: &mut Cursor<'a, '_>| {
                cursor.read_raw_value().map(|value| visit(JsonStr(key), RawValue(value)))
            };
            let _ = Json::from(self.0).with_cursor(|cursor| cursor.visit_members(visit_member));
        }
    }

    /// Returns the contents of a string value, or an empty string for other types.
    pub fn as_text(self) -> JsonStr<'a> {
        match self.0 {
            [b'"', inner @ .., b'"'] => JsonStr(inner),
            _ => JsonStr::default(),
        }
    }

    /// Returns the value if it is a number in `0.0..1e9`, the valid range of a cost or percentage.
    pub fn as_amount(self) -> Option<f64> {
        str::from_utf8(self.0).ok()?.parse().ok().filter(|number| (0.0..1e9).contains(number))
    }

    /// Returns `true` if the value is a number other than 0, such as the exit code of a failure.
    pub fn is_nonzero(self) -> bool {
        self.0.iter().all(|byte| b"-.0123456789".contains(byte))
            && self.as_amount() != Some(0.0)
            && !self.0.is_empty()
    }

    /// Returns the total size in bytes of all nested string values, independent of whitespace.
    pub fn size(self) -> usize {
        let mut size = self.as_text().size();
        self.visit_members(|_, value| size += value.size());
        let elements = if self.0.starts_with(b"[") { self.parse_or_default() } else { Vec::new() };
        size + elements.into_iter().map(RawValue::size).sum::<usize>()
    }

    /// Returns a hash of the value that is independent of whitespace and key order.
    pub fn fingerprint(self) -> Hash64 {
        match self.0.first() {
            Some(b'{') => {
                let mut sum = 0_u64;
                self.visit_members(|key, value| {
                    sum =
                        sum.wrapping_add(Hash64::from_bytes(key.0).combine(value.fingerprint()).0);
                });
                Hash64(sum)
            }
            Some(b'[') => (self.parse_or_default::<Vec<RawValue>>().iter())
                .fold(Hash64(1), |id, element| id.combine(element.fingerprint())),
            _ => Hash64::from_bytes(self.0),
        }
    }
}

impl<'a> FromJson<'a> for RawValue<'a> {
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        cursor.read_raw_value().map(|value| self.0 = value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fingerprints_ignore_key_order_but_not_array_order() {
        let fingerprint = |json: &str| RawValue(json.as_bytes()).fingerprint();
        assert_eq!(
            fingerprint(r#"{"a":1,"b":{"c":2,"d":3}}"#),
            fingerprint(r#"{"b":{"d":3,"c":2},"a":1}"#)
        );
        assert_ne!(fingerprint(r#"{"a":1,"b":2}"#), fingerprint(r#"{"a":2,"b":1}"#));
        assert_ne!(fingerprint("[1,2]"), fingerprint("[2,1]"));
    }
}
