//! Renders a file change as a unified diff.

use insights_store::FileChange;

use crate::ui::output::{BOLD, DIM, ERROR, PLAIN, SUCCESS, TerminalOutput, styled};

pub fn render_diff(output: &mut TerminalOutput, change: &FileChange) {
    let file_status = match (&change.before, &change.after) {
        (None, _) => " (new file)",
        (_, None) => " (will be deleted)",
        _ => "",
    };
    output.push_line([styled(BOLD, change.target.display().to_string()), styled(DIM, file_status)]);
    for line in change.to_unified_diff().lines() {
        let style = match line.chars().next() {
            Some('+') => SUCCESS,
            Some('-') => ERROR,
            Some(' ') => PLAIN,
            _ => DIM,
        };
        output.push_line([styled(style, line.replace('\t', "    "))]);
    }
    output.push_newline();
}
