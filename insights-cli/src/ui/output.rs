//! Formats terminal output. All text is escaped, so it cannot inject terminal control sequences.
//!
//! On a terminal, text is wrapped and table cells are truncated to fit the width. Piped output is
//! not wrapped, truncated or coloured.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use console::{Term, measure_text_width};
use insights_core::base::text::{escape_control, escape_line, to_json_line};
use serde::Serialize;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const SUCCESS: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();

/// The maximum line width in columns, even on a wider terminal, because longer lines are hard to
/// read.
const MAX_WIDTH: usize = 110;
const COLUMN_GAP: usize = 2;
const MIN_FLEXIBLE_WIDTH: usize = 10;

#[derive(Clone, Default)]
pub struct StyledText {
    style: Style,
    text: String,
}

pub fn styled(style: Style, text: impl Into<String>) -> StyledText {
    StyledText { style, text: text.into() }
}

impl<T: Into<String>> From<T> for StyledText {
    fn from(text: T) -> StyledText {
        styled(PLAIN, text)
    }
}

/// The alignment and truncation of a table column.
#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Left,
    Right,
    /// Left-aligned, and truncated at the start if the table is too wide.
    Path,
    /// Left-aligned, and truncated at the end if the table is too wide.
    Text,
}

/// A buffer of formatted text for stdout or stderr.
pub struct TerminalOutput {
    buffer: String,
    width: Option<usize>,
}

impl TerminalOutput {
    pub fn new() -> TerminalOutput {
        TerminalOutput::for_terminal(&Term::stdout())
    }

    pub fn for_stderr() -> TerminalOutput {
        TerminalOutput::for_terminal(&Term::stderr())
    }

    fn for_terminal(terminal: &Term) -> TerminalOutput {
        let width = terminal.is_term().then(|| usize::from(terminal.size().1).clamp(40, MAX_WIDTH));
        TerminalOutput { buffer: String::new(), width }
    }

    pub fn is_terminal(&self) -> bool {
        self.width.is_some()
    }

    /// Returns the width in columns, or 80 if the output is not a terminal.
    pub fn width(&self) -> usize {
        self.width.unwrap_or(80)
    }

    /// Appends one line without wrapping it.
    pub fn push_line(&mut self, segments: impl IntoIterator<Item = StyledText>) {
        for StyledText { style, text } in segments {
            self.buffer.push_str(&format!("{style}{}{style:#}", escape_line(&text)));
        }
        self.push_newline();
    }

    pub fn push_newline(&mut self) {
        self.buffer.push('\n');
    }

    /// Appends a blank line and `other`, unless `other` is empty.
    pub fn append(&mut self, other: TerminalOutput) {
        if !other.buffer.is_empty() {
            self.buffer.extend(["\n", &other.buffer]);
        }
    }

    /// Appends a wrapped paragraph, indented by `indent` columns.
    pub fn push_paragraph(
        &mut self,
        indent: usize,
        segments: impl IntoIterator<Item = StyledText>,
    ) {
        self.push_hanging_paragraph(" ".repeat(indent).into(), segments);
    }

    /// Appends a wrapped paragraph that starts with `marker`, and indents the following lines by
    /// the width of `marker`.
    pub fn push_hanging_paragraph(
        &mut self,
        marker: StyledText,
        segments: impl IntoIterator<Item = StyledText>,
    ) {
        let render_segment = |StyledText { style, text }: StyledText| {
            let text = escape_control(&text.replace("\r\n", "\n")).replace('\t', " ");
            format!("{style}{text}{style:#}")
        };
        let subsequent_indent = " ".repeat(measure_text_width(&marker.text));
        let (initial_indent, body) =
            (render_segment(marker), segments.into_iter().map(render_segment).collect::<String>());
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
            .initial_indent(&initial_indent)
            .subsequent_indent(&subsequent_indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.buffer.push_str(&textwrap::fill(&body, options));
        self.push_newline();
    }

    /// Appends `rows` as aligned columns. A column that is empty in every row is omitted.
    pub fn push_table(
        &mut self,
        indent: usize,
        columns: &[Column],
        rows: impl IntoIterator<Item = Vec<StyledText>>,
    ) {
        let escape =
            |cell: StyledText| StyledText { text: escape_line(&cell.text).into_owned(), ..cell };
        let rows: Vec<Vec<StyledText>> =
            rows.into_iter().map(|row| row.into_iter().map(escape).collect()).collect();
        let max_cell_width = |column_index: usize| {
            rows.iter()
                .filter_map(|row| row.get(column_index))
                .map(|cell| measure_text_width(&cell.text))
                .max()
        };
        let mut widths: Vec<usize> = (0..columns.len())
            .map(|column_index| max_cell_width(column_index).unwrap_or(0))
            .collect();
        let total_width = indent
            + widths
                .iter()
                .filter(|&&width| width > 0)
                .map(|width| width + COLUMN_GAP)
                .sum::<usize>();
        for _ in
            self.width.map_or(0..0, |available_width| available_width + COLUMN_GAP..total_width)
        {
            let flexible_columns = widths
                .iter_mut()
                .zip(columns)
                .filter(|(_, column)| matches!(column, Column::Path | Column::Text));
            match flexible_columns.map(|(width, _)| width).max() {
                Some(width) if *width > MIN_FLEXIBLE_WIDTH => *width -= 1,
                _ => break,
            }
        }
        for row in &rows {
            let mut line = " ".repeat(indent);
            for ((StyledText { style, text }, &width), &column) in
                row.iter().zip(&widths).zip(columns).filter(|((_, width), _)| **width > 0)
            {
                let text = truncate_cell(text, width, column);
                let padding = " ".repeat(width.saturating_sub(measure_text_width(&text)));
                let text = if text.is_empty() { text } else { format!("{style}{text}{style:#}") };
                let [left_padding, right_padding] =
                    if column == Column::Right { [&*padding, ""] } else { ["", &*padding] };
                line.extend([left_padding, &text, right_padding, &" ".repeat(COLUMN_GAP)]);
            }
            self.buffer.push_str(line.trim_end());
            self.push_newline();
        }
    }

    /// Prints the buffer to stdout.
    pub fn print(self) -> io::Result<()> {
        write_to_stdout(anstream::stdout().lock(), &self.buffer)
    }

    /// Prints the buffer to stderr. A write error is ignored, because it cannot be reported
    /// anywhere.
    pub fn eprint(self) {
        let _ = anstream::stderr().lock().write_all(self.buffer.as_bytes());
    }
}

fn truncate_cell(text: &str, width: usize, column: Column) -> String {
    if measure_text_width(text) <= width {
        return text.to_owned();
    }
    if column != Column::Path {
        return console::truncate_str(text, width, "…").into_owned();
    }
    let char_offsets = text.char_indices().rev().map(|(offset, _)| offset);
    let start =
        char_offsets.take_while(|&offset| measure_text_width(&text[offset..]) < width).last();
    format!("…{}", &text[start.unwrap_or(text.len())..])
}

pub fn header_row<const N: usize>(titles: [&str; N]) -> Vec<StyledText> {
    titles.map(|title| styled(DIM, title)).into()
}

/// Prints `message` to stderr as one paragraph.
pub fn eprint(message: impl Into<StyledText>) {
    let mut output = TerminalOutput::for_stderr();
    output.push_paragraph(0, [message.into()]);
    output.eprint();
}

/// Prints `text` to stdout unchanged. The caller must already have escaped it.
pub fn print_raw(text: &str) -> io::Result<()> {
    write_to_stdout(io::stdout().lock(), text)
}

fn write_to_stdout(mut stdout: impl Write, text: &str) -> io::Result<()> {
    let result = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    result.map_err(|error| io::Error::new(error.kind(), format!("cannot write to stdout: {error}")))
}

/// Prints `value` to stdout as one line of JSON.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print_raw(&(to_json_line(value) + "\n"))
}
