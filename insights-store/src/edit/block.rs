//! Adds and removes a block between marker comments in a Markdown file.

use std::ops::Range;

use super::text::{detect_newline, splice};

fn format_block_lines(name: &str, content: &str) -> [String; 3] {
    [
        format!("<!-- insights:begin {name} -->"),
        content.to_owned(),
        format!("<!-- insights:end {name} -->"),
    ]
}

/// Returns the range of the block `name` in `text`, or an error if it no longer contains `content`.
fn find_block(text: &str, name: &str, content: &str) -> Result<Option<Range<usize>>, String> {
    let [begin, _, end] = format_block_lines(name, content);
    let Some(start) = text.find(&begin) else { return Ok(None) };
    // An editor may have wrapped the lines or changed the line endings.
    let actual = text[start + begin.len()..].split_once(&end).map(|(actual, _)| actual);
    let actual = actual.filter(|actual| actual.split_whitespace().eq(content.split_whitespace()));
    let actual = actual.ok_or(format!("its `{name}` block has been changed since it was added"))?;
    Ok(Some(start..start + begin.len() + actual.len() + end.len()))
}

pub(super) fn add(text: &str, name: &str, content: &str) -> Result<String, String> {
    if find_block(text, name, content)?.is_some() {
        return Ok(text.to_owned());
    }
    let newline = detect_newline(text);
    let newline_count = if text.is_empty() { 0 } else { 2 - usize::from(text.ends_with('\n')) };
    Ok(format!(
        "{text}{}{}{newline}",
        newline.repeat(newline_count),
        format_block_lines(name, content).join(newline)
    ))
}

/// Removes the block `name`, its line ending and the blank line before it.
pub(super) fn remove(text: &str, name: &str, content: &str) -> Result<String, String> {
    let range =
        find_block(text, name, content)?.ok_or(format!("its `{name}` block no longer exists"))?;
    let newline = detect_newline(text);
    let leading_bytes =
        usize::from(text[..range.start].ends_with(&newline.repeat(2))) * newline.len();
    let trailing_bytes = usize::from(text[range.end..].starts_with(newline)) * newline.len();
    Ok(splice(text, range.start - leading_bytes..range.end + trailing_bytes, ""))
}
