//! Prints the notice that no session matches a query.

use insights_app::display::format;
use insights_core::base::time::Millis;

use crate::ui::output::eprint;

/// Prints to stderr that no session matched in the period starting at `since`, and what to check.
pub fn print_no_sessions(since: Millis) {
    let advice = if since > 0 { "Try --since all, and check" } else { "Check" };
    let since = format::format_since(since);
    eprint(format!(
        "No sessions{since}. {advice} the filters and paths. `insights doctor` lists the directories that are searched."
    ));
}
