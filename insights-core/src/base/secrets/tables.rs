//! Finds the cells below a label in the header of a table.

use std::ops::Range;

use super::labels::{Label, LabelKind};
use super::words::{is_common_word, is_password_like, is_reference};
use crate::base::text::get_range;

/// A longer line is not a table's header.
const MAX_HEADER_BYTES: usize = 300;
/// Markdown and SQL output, tab- and comma-separated values, and aligned columns.
const DELIMITERS: [&str; 5] = ["|", "\t", ",", ";", "  "];

/// Adds the cells in the column of each of `labels` to `ranges`.
pub(super) fn find_columns(text: &str, labels: &[Label], ranges: &mut Vec<Range<usize>>) {
    // A row that has a label too is not the header of another table.
    let mut table_range = 0..0;
    for label in labels.iter().filter(|label| label.kind != LabelKind::Ambiguous) {
        let Some(header) = find_line(text, &label.range) else { continue };
        let header_range = get_range(text, header);
        if table_range.start < header_range.start && header_range.start < table_range.end {
            continue;
        }
        let Some(delimiter) =
            DELIMITERS.into_iter().find(|delimiter| header.trim().contains(delimiter))
        else {
            continue;
        };
        let headings = split_cells(header, delimiter);
        let is_heading = |cell: &&str| {
            cell.len() <= 30 && cell.split(' ').count() <= 3 && !cell.contains(['=', ':', '('])
        };
        let column =
            headings.iter().position(|cell| get_range(text, cell).contains(&label.range.start));
        let Some(column) = column.filter(|_| headings.iter().all(is_heading)) else { continue };
        table_range = header_range.clone();
        for row in text[header_range.end..]
            .lines()
            .skip(1)
            .filter(|row| row.is_empty() || row.contains(char::is_alphanumeric))
        {
            let cells = split_cells(row, delimiter);
            if cells.len() != headings.len() {
                break;
            }
            let cell = cells[column].trim_matches(['`', '"']);
            let is_any_value =
                label.kind == LabelKind::Password && !is_common_word(cell) && !is_reference(cell);
            ranges.extend((is_any_value || is_password_like(cell)).then(|| get_range(text, cell)));
            table_range.end = get_range(text, row).end;
        }
    }
}

/// Returns the line around `range`, if it is short enough to be a header.
fn find_line<'a>(text: &'a str, range: &Range<usize>) -> Option<&'a str> {
    let start = text.floor_char_boundary(range.start.saturating_sub(MAX_HEADER_BYTES));
    let end = text.floor_char_boundary(range.end + MAX_HEADER_BYTES);
    let start = text[start..range.start]
        .rfind('\n')
        .map(|index| start + index + 1)
        .or((start == 0).then_some(0))?;
    Some(&text[start..range.end + text[range.end..end].find('\n')?])
}

fn split_cells<'a>(row: &'a str, delimiter: &str) -> Vec<&'a str> {
    let cells = row.split(delimiter).map(str::trim);
    cells.filter(|cell| !cell.is_empty() || delimiter != "  ").collect()
}
