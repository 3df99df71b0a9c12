//! A JSON parser for transcript lines that skips fields which are not requested.
//!
//! Nearly all bytes of a transcript are tool output that no statistic needs, so strings are
//! delimited with SIMD instructions and decoded lazily ([`JsonStr`]). The structure of the whole
//! line is still validated, so a truncated line is detected. Formats change between versions, so a
//! field of an unexpected type gets its default value. Counts are the exception: an invalid count
//! is an error.

mod cursor;
mod error;
mod from_json;
mod raw_value;
mod string;
mod structural_index;

pub(crate) use self::cursor::{Cursor, ParseResult};
pub(crate) use self::error::Error;
pub(crate) use self::from_json::{Content, FromJson, json_structs};
pub(crate) use self::raw_value::RawValue;
pub(crate) use self::string::JsonStr;
pub(crate) use self::structural_index::StructuralIndex;

/// The text of one JSON value.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    pub bytes: &'a [u8],
    /// A buffer that ends with `bytes`, and its structural index, if one was already built.
    pub indexed_buffer: Option<(&'a [u8], &'a StructuralIndex)>,
}

impl<'a> From<&'a [u8]> for Json<'a> {
    fn from(bytes: &'a [u8]) -> Json<'a> {
        Json { bytes, indexed_buffer: None }
    }
}

impl<'a> Json<'a> {
    #[inline(always)]
    pub fn parse<T: FromJson<'a>>(self) -> Result<T, Error> {
        let mut value = T::default();
        self.parse_into(&mut value).map(|()| value)
    }

    /// Parses into `value` in place, which avoids moving a large struct.
    pub fn parse_into(self, value: &mut impl FromJson<'a>) -> Result<(), Error> {
        self.with_cursor(|cursor| value.read_json(cursor))
    }

    fn with_cursor(
        self,
        read: impl FnOnce(&mut Cursor<'a, '_>) -> ParseResult,
    ) -> Result<(), Error> {
        let mut local_index;
        let (text, index) = match self.indexed_buffer {
            Some(indexed_buffer) => indexed_buffer,
            None => {
                local_index = StructuralIndex::default();
                local_index.extend(self.bytes);
                (self.bytes, &local_index)
            }
        };
        let mut cursor =
            Cursor::new(text, text.len() - self.bytes.len(), index.quotes.as_flattened());
        read(&mut cursor).and_then(|()| cursor.expect_end()).map_err(|_| cursor.error)
    }
}

/// Parses `json`, which must contain exactly one JSON value.
#[inline(always)]
pub(crate) fn parse<'a, T: FromJson<'a>>(json: &'a [u8]) -> Result<T, Error> {
    Json::from(json).parse()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::tests::seeded_config;

    json_structs! {
        #[derive(Debug, PartialEq)]
        struct Sample<'a> {
            name: JsonStr<'a>,
            count: Option<u64>,
            flag: bool,
            rows: Vec<Sample<'a>>,
        }
    }

    fn generate_text() -> impl Strategy<Value = String> {
        let alphabet = &['\\', '\\', '"', '\n', 'a', 'u', '}', ' ', 'é', '😀', '\u{1}'];
        prop::collection::vec(prop::sample::select(alphabet), 0..90).prop_map(String::from_iter)
    }

    fn generate_value() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            1 => prop::sample::select(vec![json!(null), json!(true), json!(false), json!(-1.5e-7)]),
            1 => any::<u64>().prop_map(Value::from),
            2 => generate_text().prop_map(Value::from),
        ];
        scalar.prop_recursive(3, 12, 3, |element| {
            prop_oneof![
                prop::collection::vec(element.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((generate_text(), element), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(seeded_config(512))]

        #[test]
        fn matches_serde_json_and_detects_truncation(
            name in generate_text(),
            skipped_value in generate_value(),
            truncation: prop::sample::Index,
        ) {
            let value = json!({"before": skipped_value, "name": name, "count": 7});
            let (compact, pretty) = (value.to_string(), format!("{value:#}"));
            for line in [&compact, &pretty] {
                let sample: Sample = parse(line.as_bytes()).unwrap();
                assert_eq!((&*sample.name.decode(), sample.count), (&*name, Some(7)));
                let truncated = &line.as_bytes()[..truncation.index(line.len())];
                assert_eq!(parse::<Sample>(truncated), Err(Error::Truncated), "{line}");
            }
            assert_eq!(
                RawValue(compact.as_bytes()).fingerprint(),
                RawValue(pretty.as_bytes()).fingerprint()
            );
        }
    }

    #[test]
    fn mistyped_field_defaults_but_invalid_count_is_an_error() {
        let mistyped = br#"{"name":{"a":1},"flag":"yes","rows":"none","count":null}"#;
        assert_eq!(parse::<Sample>(mistyped), Ok(Sample::default()));
        assert_eq!(parse::<Sample>(br#"{"count":12.0}"#).unwrap().count, Some(12));
        for count in ["-1", "1.5", "\"3\"", "1e30", "99999999999999999999999"] {
            let line = format!(r#"{{"count":{count}}}"#);
            assert_eq!(parse::<Sample>(line.as_bytes()), Err(Error::NotACount(10)), "{count}");
        }
    }

    #[test]
    fn truncated_line_joined_to_next_line_is_an_error() {
        assert!(parse::<Sample>(br#"{"other":"cut he{"name":"next"}"#).is_err());
        assert!(parse::<Sample>(br#"{"name":"a"}{"name":"b"}"#).is_err());
    }

    #[test]
    fn nesting_beyond_max_depth_is_an_error() {
        assert_eq!(parse::<RawValue>("[".repeat(100_000).as_bytes()), Err(Error::TooDeep));
        assert_eq!(parse::<Sample>(r#"{"rows":["#.repeat(100_000).as_bytes()), Err(Error::TooDeep));
    }
}
