//! JSON strings that are unescaped lazily.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::{ByteSlice, ByteVec};
use insights_core::base::hash::Hash64;
use insights_core::base::time::{Millis, parse_timestamp};
use memchr::memmem::Finder;

/// The escaped contents of a JSON string. It is empty if the field was missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct JsonStr<'a>(pub &'a [u8]);

impl<'a> JsonStr<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn non_empty(self) -> Option<JsonStr<'a>> {
        (!self.is_empty()).then_some(self)
    }

    /// Returns `self`, or `other` if `self` is empty.
    pub fn or(self, other: JsonStr<'a>) -> JsonStr<'a> {
        self.non_empty().unwrap_or(other)
    }

    pub fn to_hash(self) -> Option<Hash64> {
        self.non_empty().map(|text| Hash64::from_bytes(text.0))
    }

    pub fn to_owned_string(self) -> Option<String> {
        self.non_empty().map(|text| text.decode().into_owned())
    }

    pub fn parse_timestamp(self) -> Option<Millis> {
        parse_timestamp(str::from_utf8(self.0).ok()?)
    }

    /// Decodes the first `max_bytes` escaped bytes.
    pub fn decode_prefix(self, max_bytes: usize) -> Cow<'a, str> {
        JsonStr(&self.0[..self.0.len().min(max_bytes)]).decode()
    }

    /// Decodes the last `max_bytes` escaped bytes.
    pub fn decode_suffix(self, max_bytes: usize) -> Cow<'a, str> {
        JsonStr(&self.0[self.0.len().saturating_sub(max_bytes)..]).decode()
    }

    /// Decodes the string. Invalid Unicode, such as an unpaired surrogate, becomes U+FFFD.
    pub fn decode(self) -> Cow<'a, str> {
        if memchr::memchr(b'\\', self.0).is_none() {
            return self.0.to_str_lossy();
        }
        Cow::Owned(self.unescape().into_string_lossy())
    }

    /// Returns the lines, still escaped, so that the caller decodes only those that it needs.
    pub fn lines(self) -> impl Iterator<Item = JsonStr<'a>> {
        static LINE_FEED: LazyLock<Finder> = LazyLock::new(|| Finder::new(br"\n"));
        let is_escape = move |&offset: &usize| {
            self.0[..offset].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
        };
        let ends = LINE_FEED.find_iter(self.0).filter(is_escape).chain([self.0.len()]);
        ends.scan(0, move |start, end| {
            Some(JsonStr(&self.0[std::mem::replace(start, end + 2)..end]))
        })
    }

    /// Returns the bytes with all escape sequences decoded.
    pub fn unescape(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.len());
        let mut rest = self.0;
        // Escapes are too frequent for a SIMD search to be faster.
        while let Some(backslash) = rest.iter().position(|&byte| byte == b'\\') {
            bytes.extend_from_slice(&rest[..backslash]);
            let (character, length) = decode_escape(&rest[backslash..]);
            bytes.push_char(character);
            rest = rest.get(backslash + length..).unwrap_or_default();
        }
        bytes.extend_from_slice(rest);
        bytes
    }

    /// Returns the size in bytes, which is the same whether or not non-ASCII characters are
    /// escaped.
    pub fn size(self) -> usize {
        static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\\u"));
        let escape_overhead =
            ESCAPE.find_iter(self.0).filter_map(|offset| {
                match parse_code_unit(&self.0[offset..])? {
                    0..0x80 => None,
                    0x80..0x800 | 0xd800..0xe000 => Some(4),
                    _ => Some(3),
                }
            });
        self.0.len() - escape_overhead.sum::<usize>()
    }
}

/// Decodes the escape sequence at the start of `escape`. Returns the character and the sequence's
/// length.
fn decode_escape(escape: &[u8]) -> (char, usize) {
    if let Some(first) = parse_code_unit(escape) {
        let units = [first].into_iter().chain(parse_code_unit(&escape[6..]));
        let decoded = char::decode_utf16(units).next().and_then(Result::ok);
        let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
        return (character, 6 * character.len_utf16());
    }
    let character = match escape.get(1) {
        Some(b'n') => '\n',
        Some(b't') => '\t',
        Some(b'r') => '\r',
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
        _ => char::REPLACEMENT_CHARACTER,
    };
    (character, 2)
}

fn parse_code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(b"\\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpaired_surrogate_decodes_to_replacement_character() {
        assert_eq!(
            JsonStr(br"a\ud83d\ude00 \uD83D\u0041 \ude00").decode(),
            "a😀 \u{fffd}A \u{fffd}"
        );
    }

    #[test]
    fn escaped_backslash_before_n_is_not_a_line_break() {
        let lines: Vec<_> = JsonStr(br"a\nC:\\new\\\n\n").lines().map(JsonStr::decode).collect();
        assert_eq!(lines, ["a", r"C:\new\", "", ""]);
    }

    #[test]
    fn size_does_not_depend_on_escaping() {
        assert_eq!(
            JsonStr(br"\u00e9\u65e5\ud83d\ude00").size(),
            JsonStr("é日😀".as_bytes()).size()
        );
    }
}
