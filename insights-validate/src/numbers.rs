//! Parses numbers in prose and matches them to statistics.

use serde_json::Number;

/// A number's absolute value as `f64` bits, so that it can be hashed and compared regardless of
/// formatting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Quantity(u64);

impl Quantity {
    pub fn from_f64(value: f64) -> Quantity {
        Quantity(value.abs().to_bits())
    }

    /// Returns the exact value of the statistic `field` and, for money, ratios and rates, its value
    /// rounded to two decimals.
    pub fn list_accepted_values(
        field: &str,
        number: &Number,
    ) -> impl Iterator<Item = Quantity> + use<> {
        let value = number.as_f64().unwrap_or(f64::NAN);
        let allows_rounding = is_money(field)
            || field.ends_with("PerMin")
            || matches!(field, "cacheRatio" | "contextFill");
        // A value that ends in half a cent may be rounded either way.
        let rounded = [-1e-7, 1e-7].map(|epsilon| (value * 100.0 + epsilon).round() / 100.0);
        [value]
            .into_iter()
            .chain(rounded.into_iter().filter(move |_| allows_rounding))
            .map(Quantity::from_f64)
    }
}

fn is_money(field: &str) -> bool {
    field.ends_with("Usd")
}

/// A number parsed from a text.
#[derive(Debug, PartialEq)]
pub(crate) struct NumberToken<'a> {
    pub text: &'a str,
    pub quantity: Quantity,
    pub unit: Option<Unit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    Dollars,
    Percent,
    Times,
    /// A unit that no statistic has, such as minutes or euros.
    Unsupported,
}

impl NumberToken<'_> {
    /// Returns `true` if this token's value and unit match the statistic `field`, whose value is
    /// `number`.
    pub fn matches_statistic(&self, field: &str, number: &Number) -> bool {
        let is_unit_compatible = match self.unit {
            Some(Unit::Dollars) => is_money(field),
            Some(Unit::Percent) => field.to_ascii_lowercase().ends_with("percent"),
            Some(Unit::Unsupported) => false,
            Some(Unit::Times) | None => true,
        };
        is_unit_compatible
            && Quantity::list_accepted_values(field, number)
                .any(|accepted| accepted == self.quantity)
    }

    /// Returns `true` if the token is a count ("3 times"), and so cannot be an ordinal.
    pub fn is_count(&self) -> bool {
        self.unit == Some(Unit::Times)
    }
}

/// Returns the numbers in `text`, skipping digits inside words.
pub(crate) fn parse_numbers(text: &str) -> Vec<NumberToken<'_>> {
    let mut numbers = Vec::new();
    let mut offset = 0;
    while let Some(relative_start) = text[offset..].find(char::is_numeric) {
        let mut start = offset + relative_start;
        let digit_count =
            text[start..].find(|c: char| !c.is_numeric()).unwrap_or(text.len() - start);
        let before = &text[..start];
        offset = find_number_end(text, start + digit_count, digit_count <= 3);
        if is_inside_word(before) {
            continue;
        }
        if before
            .strip_suffix('.')
            .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '$', '(']))
        {
            start -= 1;
        }
        // Non-ASCII digits do not parse, and so match no statistic.
        let value = text[start..offset].replace(',', "").parse().unwrap_or(f64::INFINITY);
        let (scale, unit) =
            parse_scale_and_unit(text[..start].trim_end_matches(' '), &text[offset..]);
        numbers.push(NumberToken {
            text: &text[start..offset],
            quantity: Quantity::from_f64(value * scale),
            unit,
        });
    }
    numbers
}

/// Returns `true` if the digits after `before` are part of a word, as in `utf8`, `step_2` and
/// `UTF-8`.
fn is_inside_word(before: &str) -> bool {
    let stem = before.strip_suffix(['-', '_']).unwrap_or(before);
    let word = &stem[stem.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    let is_acronym = word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    !matches!(word, "" | "x" | "USD") && (is_acronym || !before.ends_with('-'))
}

fn parse_scale_and_unit(before: &str, after: &str) -> (f64, Option<Unit>) {
    let after = after.strip_prefix([' ', '-']).unwrap_or(after);
    let word = after.split(|c: char| !c.is_alphabetic()).next().unwrap_or("").to_lowercase();
    let scale = match &*word {
        "k" | "thousand" => 1e3,
        "m" | "million" => 1e6,
        "b" | "bn" | "billion" => 1e9,
        _ => 1.0,
    };
    let unit = match word.strip_suffix('s').unwrap_or(&word) {
        _ if before.ends_with('$') || before.ends_with("USD") => Some(Unit::Dollars),
        _ if after.starts_with('$') && !after[1..].starts_with(char::is_numeric) => {
            Some(Unit::Dollars)
        }
        _ if after.starts_with('%') || after.starts_with("per cent") => Some(Unit::Percent),
        _ if before.ends_with(['€', '£', '¥']) => Some(Unit::Unsupported),
        "dollar" | "usd" => Some(Unit::Dollars),
        "percent" => Some(Unit::Percent),
        "time" => Some(Unit::Times),
        "cent" | "second" | "sec" | "minute" | "min" | "hour" | "day" => Some(Unit::Unsupported),
        _ => None,
    };
    (scale, unit)
}

/// Returns the end offset of the number whose first run of digits ends at `end`, including
/// thousands groups, decimals and an exponent.
fn find_number_end(text: &str, mut end: usize, allows_grouping: bool) -> usize {
    let count_digits_after = |offset: usize, separator: &str| {
        text[offset..]
            .strip_prefix(separator)
            .map_or(0, |rest| rest.bytes().take_while(u8::is_ascii_digit).count())
    };
    while allows_grouping && count_digits_after(end, ",") == 3 {
        end += 4;
    }
    for separator in [".", "e", "e-", "e+"] {
        if let digit_count @ 1.. = count_digits_after(end, separator) {
            end += separator.len() + digit_count;
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_number_formats_are_parsed() {
        let tokens =
            parse_numbers("184,875 tokens, $2.14 (.5); calls 1,2 and 3. utf8 x12 7k 1.5e-7.");
        let texts: Vec<_> = tokens.iter().map(|number| number.text).collect();
        assert_eq!(texts, ["184,875", "2.14", ".5", "1", "2", "3", "12", "7", "1.5e-7"]);
        assert_eq!(tokens[7].quantity, Quantity::from_f64(7000.0));
    }

    #[test]
    fn only_money_ratios_and_rates_may_be_rounded() {
        let is_match = |text, field, value| {
            parse_numbers(text)[0].matches_statistic(field, &Number::from_f64(value).unwrap())
        };
        assert!(is_match("$2.14", "costUsd", 2.142399) && is_match("2.10", "callsPerMin", 2.0999));
        assert!(is_match("1.01", "cacheRatio", 1.005) && is_match("1.00", "cacheRatio", 1.005));
        assert!(!is_match("2.14", "wallMs", 2.142399) && !is_match("$2.1", "costUsd", 2.142399));
        assert!(!is_match("$3", "count", 3.0) && !is_match("3%", "count", 3.0));
    }
}
