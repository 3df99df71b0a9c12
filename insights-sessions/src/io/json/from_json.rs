//! Deserializes JSON into typed values in place.

use smallvec::SmallVec;

use super::cursor::{Cursor, ParseResult};
use super::string::JsonStr;

/// A type that is deserialized in place, starting from its default value.
pub(crate) trait FromJson<'a>: Default {
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult;
}

/// Declares structs that are deserialized from JSON objects. A field's key is its name, or the
/// literal after `as`.
macro_rules! json_structs {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
            $($(#[$doc:meta])* $field_visibility:vis $field:ident $(as $key:literal)?: $type:ty,)*
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Default)]
        $visibility struct $name $(<$lifetime>)? {
            $($(#[$doc])* $field_visibility $field: $type,)*
        }

        impl<'a> $crate::io::json::FromJson<'a> for $name $(<$lifetime>)? {
            fn read_json(
                &mut self,
                json: &mut $crate::io::json::Cursor<'a, '_>,
            ) -> $crate::io::json::ParseResult {
                json.visit_members(#[inline(always)] |key, json| {
                    $(if key == const { [$($key,)? stringify!($field)][0].as_bytes() } {
                        return $crate::io::json::FromJson::read_json(&mut self.$field, json);
                    })*
                    json.skip_value()
                })
            }
        }
    )*};
}
pub(crate) use json_structs;

impl<'a> FromJson<'a> for JsonStr<'a> {
    #[inline(always)]
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        if cursor.peek()? != b'"' {
            return cursor.read_raw_value().map(drop);
        }
        cursor.read_string().map(|text| self.0 = text)
    }
}

impl<'a> FromJson<'a> for bool {
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        cursor.read_raw_value().map(|value| *self = value == b"true")
    }
}

impl<'a> FromJson<'a> for u64 {
    #[inline]
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        cursor.read_count().map(|count| *self = count)
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Option<T> {
    #[inline]
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        if cursor.peek()? == b'n' {
            cursor.read_raw_value().map(drop)
        } else {
            self.get_or_insert_default().read_json(cursor)
        }
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Vec<T> {
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        cursor.visit_elements(|cursor| self.push_mut(T::default()).read_json(cursor))
    }
}

/// Message content, which every provider writes as either a string or a list of parts.
#[derive(Debug, Default)]
pub(crate) struct Content<'a, Part> {
    pub text: JsonStr<'a>,
    pub parts: SmallVec<Part, 1>,
}

impl<'a, Part: FromJson<'a>> FromJson<'a> for Content<'a, Part> {
    fn read_json(&mut self, cursor: &mut Cursor<'a, '_>) -> ParseResult {
        if cursor.peek()? != b'[' {
            return self.text.read_json(cursor);
        }
        cursor.visit_elements(|cursor| {
            self.parts.push(Part::default());
            self.parts.last_mut().map_or(Ok(()), |part| part.read_json(cursor))
        })
    }
}
