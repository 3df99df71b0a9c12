//! One module for each page. Templates escape every value, and no page has a script.

pub mod chart;
mod drawer;
pub mod item;
pub mod overview;
pub mod pins;
pub mod problems;
pub mod report;
pub mod run;
pub mod session;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The periods that a page offers: the `--since` value and its label.
const PERIODS: [(&str, &str); 4] =
    [("7d", "Last 7 days"), ("30d", "Last 30 days"), ("90d", "Last 90 days"), ("all", "All time")];

/// Splits `text` at backticks, and returns each part with whether it is a code span.
fn split_code_spans(text: &str) -> Vec<(bool, &str)> {
    match text.matches('`').count().is_multiple_of(2) {
        true => [false, true].into_iter().cycle().zip(text.split('`')).collect(),
        false => vec![(false, text)],
    }
}

fn format_item_url(item: &str) -> String {
    const ESCAPED_CHARACTERS: AsciiSet = NON_ALPHANUMERIC.remove(b'-').remove(b'@');
    format!("/items/{}", utf8_percent_encode(item, &ESCAPED_CHARACTERS))
}
