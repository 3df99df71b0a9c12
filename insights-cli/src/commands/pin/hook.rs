//! `insights pin hook`: prints the cached pin cards when a Claude Code session starts.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use insights_app::{FreeContext, SessionStartInput};
use serde_json::json;

use crate::ui::environment::build_app;
use crate::ui::error::CommandError;
use crate::ui::output::print_json;

pub fn run_pin_hook() -> Result<(), CommandError> {
    let input = match io::stdin().is_terminal() {
        true => SessionStartInput { cwd: std::env::current_dir()?, model: None },
        // Read only the first JSON value, so that the hook does not block if stdin stays open.
        false => serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_reader(
            io::stdin().lock(),
        ))
        .map_err(CommandError::new)?,
    };
    let cards = FreeContext::new(&build_app()?).load_cards(&input);
    if !cards.texts.is_empty() {
        // Claude Code shows `systemMessage` to the user. Plain output would be sent to the model.
        print_json(&json!({"systemMessage": cards.texts.join("\n")}))?;
    }
    // Update the index, so that transcripts are archived even if the user runs no other command.
    spawn_detached(&["index"])?;
    if cards.are_stale {
        spawn_detached(&["pin", "refresh"])?;
    }
    Ok(())
}

/// Spawns the current executable with `arguments` in a new process group, and does not wait for it.
fn spawn_detached(arguments: &[&str]) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop)
}
