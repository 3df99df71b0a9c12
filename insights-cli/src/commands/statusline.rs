//! `insights statusline`: prints a session's cost, context size, waste and cache expiry on one
//! line.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use insights_app::display::format;
use insights_app::{FreeContext, SessionStatus};
use insights_core::base::text::format_usd;
use insights_core::base::time::Millis;
use serde::Deserialize;

use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::output::{print_json, print_raw};

const SETUP_HINT: &str = r#"Add "statusLine": {"type": "command", "command": "insights statusline"} to Claude Code's settings.json."#;

#[derive(Deserialize)]
struct StatusLineInput {
    transcript_path: PathBuf,
}

pub fn run_statusline(context: &FreeContext, json: bool) -> Result<(), CommandError> {
    let text =
        if io::stdin().is_terminal() { String::new() } else { io::read_to_string(io::stdin())? };
    let input: StatusLineInput = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| {
            CommandError::new(format!("stdin is not Claude Code's status JSON: {error}"))
                .with_hint(SETUP_HINT)
                .with_status(ExitStatus::Usage)
        })?;
    let status = context.compute_session_status(&input.transcript_path)?;
    if json {
        return Ok(print_json(&status)?);
    }
    let line = status
        .map_or("No requests yet".to_owned(), |status| format_status_line(&status, context.now()));
    Ok(print_raw(&(line + "\n"))?)
}

fn format_status_line(status: &SessionStatus, now: Millis) -> String {
    let format_amount = |usd: Option<f64>, tokens| {
        usd.map_or(format!("{} tokens", format::format_abbreviated(tokens)), format_usd)
    };
    let waste_usd = status
        .waste
        .cost_usd
        .or(status.cost_usd.filter(|_| status.waste.tokens.is_none()).map(|_| 0.0));
    // Show the expiry time, because the line is not redrawn while the user is idle and a countdown
    // would become stale.
    let cache_status = status.cache_expires_at.map(|expires_at| match expires_at > now {
        true => format!("cache until {}", format::format_time(expires_at)),
        false => "cache expired".to_owned(),
    });
    let parts = [
        Some(format_amount(status.cost_usd, status.tokens)),
        status
            .context_tokens
            .map(|tokens| format!("{} context", format::format_abbreviated(tokens))),
        Some(format!("{} waste", format_amount(waste_usd, status.waste.tokens.unwrap_or(0)))),
        cache_status,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
