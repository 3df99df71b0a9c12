//! `insights license`: sets, shows and removes the licence key.

use std::io::{self, IsTerminal, Read};

use clap::Subcommand;
use console::Term;
use insights_app::App;
use serde_json::json;

use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::output::{TerminalOutput, eprint, print_json};
use crate::ui::views::license::format_license_status;

#[derive(Default, Subcommand)]
pub enum LicenseCommand {
    /// Verify and store a licence key, read from a masked prompt or stdin
    Set,
    /// Show whether a licence key is required, and whether the stored key is valid
    #[default]
    Status,
    /// Delete the stored licence key
    Remove,
}

pub fn run_license(app: &App, command: LicenseCommand, json: bool) -> Result<(), CommandError> {
    let status = match command {
        LicenseCommand::Status => app.load_license_status()?,
        LicenseCommand::Set if app.policy.issuer().is_none() => {
            return Err(insights_app::Error::NoIssuer.into());
        }
        LicenseCommand::Set => app
            .set_license(&read_license_key()?)
            .map_err(|error| CommandError::new(error).with_hint("Nothing was stored."))?,
        LicenseCommand::Remove => {
            let removed = app.remove_license()?;
            eprint(if removed {
                "The licence key was removed."
            } else {
                "No licence key was stored."
            });
            return if json { Ok(print_json(&json!({"removed": removed}))?) } else { Ok(()) };
        }
    };
    if json {
        print_json(&status)?;
    } else {
        let mut output = TerminalOutput::new();
        output.push_paragraph(0, [format_license_status(&status).into()]);
        output.print()?;
    }
    if status.valid { Ok(()) } else { Err(CommandError::silent(ExitStatus::Failed)) }
}

/// Reads the licence key from stdin or a masked prompt. It is never an argument, which would expose
/// it to other users and in the shell history.
fn read_license_key() -> io::Result<String> {
    if !io::stdin().is_terminal() {
        return io::read_to_string(io::stdin().take(1 << 16));
    }
    Term::stderr().write_str("Licence key (hidden): ")?;
    Term::stderr().read_secure_line()
}
