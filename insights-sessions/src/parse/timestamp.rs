//! Parses the timestamps of transcript lines.

use insights_core::base::time::Millis;
use serde::{Deserialize, Serialize};

use crate::io::json::{Error, JsonStr};

/// The length of `2027-01-04T12:30:`.
const MINUTE_PREFIX_LEN: usize = 17;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TimestampParser {
    previous: Option<Millis>,
    /// The last parsed minute prefix and its start time. Most lines have the same prefix as the
    /// previous line.
    #[serde(skip)]
    cached_minute: Option<([u8; MINUTE_PREFIX_LEN], Millis)>,
}

impl TimestampParser {
    /// Parses `timestamp`. If it is missing or invalid, returns the last valid timestamp.
    pub fn parse_or_previous(&mut self, timestamp: JsonStr) -> Result<Millis, Error> {
        self.previous = self.parse(timestamp).or(self.previous);
        self.previous.ok_or(Error::Content("the line has no valid timestamp"))
    }

    fn parse(&mut self, timestamp: JsonStr) -> Option<Millis> {
        let Some((minute_prefix, &[a @ b'0'..=b'5', b, b'.', c, d, e, b'Z'])) =
            timestamp.0.split_first_chunk()
        else {
            return timestamp.parse_timestamp();
        };
        let append_digit =
            |sum: Millis, byte: u8| Some(sum * 10 + Millis::from(char::from(byte).to_digit(10)?));
        let Some(millis_in_minute) = [a, b, c, d, e].into_iter().try_fold(0, append_digit) else {
            return timestamp.parse_timestamp();
        };
        if self.cached_minute.is_none_or(|(cached_prefix, _)| cached_prefix != *minute_prefix) {
            self.cached_minute =
                Some((*minute_prefix, timestamp.parse_timestamp()? - millis_in_minute));
        }
        self.cached_minute.map(|(_, minute_start)| minute_start + millis_in_minute)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded_config;

    /// Generates a timestamp in one of two minutes. About half have one byte replaced.
    fn generate_timestamp() -> impl Strategy<Value = Vec<u8>> {
        let replacement = prop::option::of((0..24_usize, prop::sample::select(b"0Z: +")));
        (0..2, 0..62, 0..1000, replacement).prop_map(|(minute, second, millis, replacement)| {
            let mut text = format!("2027-01-04T12:3{minute}:{second:02}.{millis:03}Z").into_bytes();
            if let Some((index, byte)) = replacement {
                text[index] = byte;
            }
            text
        })
    }

    proptest! {
        #![proptest_config(seeded_config(256))]

        #[test]
        fn cached_minute_gives_same_result_as_full_parse(
            timestamps in prop::collection::vec(generate_timestamp(), 1..40),
        ) {
            let mut parser = TimestampParser::default();
            for text in &timestamps {
                let expected = JsonStr(text).parse_timestamp();
                assert_eq!(parser.parse(JsonStr(text)), expected, "{}", text.escape_ascii());
            }
        }
    }
}
