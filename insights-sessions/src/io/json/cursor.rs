//! A cursor that tokenizes JSON bytes.

use super::error::{Error, MAX_DEPTH};
use super::structural_index::find_set_bit;

/// Counts above this are corrupt, and summing them could overflow.
const MAX_COUNT: f64 = 1e13;

/// Signals that parsing failed; the cause is in the cursor's `error` field. It is zero-sized, so
/// that a `ParseResult` is returned in registers.
pub(crate) struct ParseFailed;

pub(crate) type ParseResult<T = ()> = Result<T, ParseFailed>;

pub(crate) struct Cursor<'a, 'q> {
    json: &'a [u8],
    quotes: &'q [u8],
    /// The offset in `json` at which the top-level value begins.
    start: usize,
    offset: usize,
    depth: u32,
    pub(super) error: Error,
}

impl<'a, 'q> Cursor<'a, 'q> {
    pub(super) fn new(json: &'a [u8], start: usize, quotes: &'q [u8]) -> Cursor<'a, 'q> {
        Cursor { json, quotes, start, offset: start, depth: 0, error: Error::Truncated }
    }

    #[cold]
    fn fail(&mut self, error: Error) -> ParseFailed {
        self.error = error;
        ParseFailed
    }

    #[cold]
    fn fail_syntax(&mut self) -> ParseFailed {
        self.fail(Error::Syntax(self.offset - self.start + 1))
    }

    /// Skips whitespace and returns the next byte without consuming it.
    #[inline(always)]
    pub fn peek(&mut self) -> ParseResult<u8> {
        match self.json.get(self.offset) {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.peek_after_whitespace(),
        }
    }

    #[cold]
    fn peek_after_whitespace(&mut self) -> ParseResult<u8> {
        self.offset = self.json.len() - self.json[self.offset..].trim_ascii_start().len();
        self.json.get(self.offset).copied().ok_or_else(|| self.fail(Error::Truncated))
    }

    pub(super) fn expect_end(&mut self) -> ParseResult {
        if self.json[self.offset..].trim_ascii_start().is_empty() {
            Ok(())
        } else {
            Err(self.fail_syntax())
        }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> ParseResult {
        if self.json.get(self.offset) != Some(&byte) && self.peek_after_whitespace()? != byte {
            return Err(self.fail_syntax());
        }
        self.offset += 1;
        Ok(())
    }

    /// Calls `visit` at each item of the next array or object, which ends with `closing_byte`.
    #[inline(always)]
    fn visit_items(
        &mut self,
        closing_byte: u8,
        mut visit: impl FnMut(&mut Self) -> ParseResult,
    ) -> ParseResult {
        (self.offset, self.depth) = (self.offset + 1, self.depth + 1);
        if self.depth > MAX_DEPTH {
            return Err(self.fail(Error::TooDeep));
        }
        if self.peek()? != closing_byte {
            loop {
                visit(self)?;
                if self.peek()? != b',' {
                    break;
                }
                self.offset += 1;
            }
        }
        self.depth -= 1;
        self.expect(closing_byte)
    }

    /// Calls `visit` at each element of an array. Skips a value of any other type.
    #[inline(always)]
    pub fn visit_elements(&mut self, visit: impl FnMut(&mut Self) -> ParseResult) -> ParseResult {
        if self.peek()? == b'[' { self.visit_items(b']', visit) } else { self.skip_value() }
    }

    /// Calls `visit` with each key of an object and the cursor at its value. Skips a value of any
    /// other type.
    #[inline(always)]
    pub fn visit_members(
        &mut self,
        mut visit: impl FnMut(&'a [u8], &mut Self) -> ParseResult,
    ) -> ParseResult {
        if self.peek()? != b'{' {
            return self.skip_value();
        }
        self.visit_items(
            b'}',
            #[inline(always)]
            |cursor| visit(cursor.read_key()?, cursor),
        )
    }

    #[inline(always)]
    fn read_key(&mut self) -> ParseResult<&'a [u8]> {
        let key = self.read_string()?;
        self.expect(b':')?;
        Ok(key)
    }

    /// Reads a string and returns the bytes between its quotes, still escaped.
    #[inline(always)]
    pub fn read_string(&mut self) -> ParseResult<&'a [u8]> {
        self.expect(b'"')?;
        let end = find_set_bit(self.quotes, self.offset).filter(|&end| end < self.json.len());
        let end = end.ok_or_else(|| self.fail(Error::Truncated))?;
        Ok(&self.json[std::mem::replace(&mut self.offset, end + 1)..end])
    }

    /// Skips a number, `true`, `false` or `null`.
    fn skip_scalar(&mut self) -> ParseResult {
        let rest = &self.json[self.offset..];
        let is_number_byte =
            |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        self.offset += match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            [b'-' | b'0'..=b'9', ..] => rest.iter().take_while(is_number_byte).count(),
            _ if ["true", "false", "null"]
                .iter()
                .any(|keyword| keyword.as_bytes().starts_with(rest)) =>
            {
                return Err(self.fail(Error::Truncated));
            }
            _ => return Err(self.fail_syntax()),
        };
        Ok(())
    }

    /// Reads a non-negative integer of at most `MAX_COUNT`. Reads `null` as 0.
    #[inline]
    pub fn read_count(&mut self) -> ParseResult<u64> {
        let mut count = 0;
        for (length, &byte) in self.json[self.offset..].iter().take(13).enumerate() {
            match byte {
                b'0'..=b'9' => count = count * 10 + u64::from(byte - b'0'),
                b',' | b'}' if length > 0 => {
                    self.offset += length;
                    return Ok(count);
                }
                _ => break,
            }
        }
        self.read_count_slow()
    }

    fn read_count_slow(&mut self) -> ParseResult<u64> {
        let value = self.read_raw_value()?;
        let number = if value == b"null" {
            Some(0.0)
        } else {
            str::from_utf8(value).ok().and_then(|text| text.parse().ok())
        };
        (number.filter(|number: &f64| (0.0..=MAX_COUNT).contains(number) && number.fract() == 0.0))
            .map(|number| number as u64)
            .ok_or_else(|| self.fail(Error::NotACount(self.offset - self.start - value.len() + 1)))
    }

    #[inline(always)]
    pub fn skip_value(&mut self) -> ParseResult {
        match self.peek()? {
            b'"' => self.read_string().map(drop),
            other => self.skip_non_string(other),
        }
    }

    fn skip_non_string(&mut self, first_byte: u8) -> ParseResult {
        match first_byte {
            b'[' => self.visit_items(b']', Cursor::skip_value),
            b'{' => {
                self.visit_items(b'}', |cursor| cursor.read_key().and_then(|_| cursor.skip_value()))
            }
            _ => self.skip_scalar(),
        }
    }

    #[inline]
    pub fn read_raw_value(&mut self) -> ParseResult<&'a [u8]> {
        self.peek()?;
        let start = self.offset;
        self.skip_value()?;
        Ok(&self.json[start..self.offset])
    }
}
