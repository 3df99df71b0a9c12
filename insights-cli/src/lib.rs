//! The `insights` command. Results go to stdout and all other output to stderr.
//!
//! This crate is a library only so that man pages and completions can be generated from it. To
//! embed the product, use `insights-app`.
//!
//! ```
//! assert!(insights_cli::command().find_subcommand("scan").is_some());
//! ```

mod commands;
mod ui;

use std::process::ExitCode;

use clap::FromArgMatches;

pub use self::commands::help::command;

/// Parses the process arguments, runs the command and returns its exit code.
///
/// # Safety
///
/// The process must have only one thread, because this may set an environment variable.
#[expect(unsafe_code, reason = "sets the keychain's bus address in the environment")]
pub unsafe fn main() -> ExitCode {
    // SAFETY: The caller guarantees that there is only one thread.
    #[cfg(all(feature = "keychain", target_os = "linux"))]
    unsafe {
        ui::keychain::set_default_bus_address();
    }
    let cli = commands::Cli::from_arg_matches(&command().get_matches())
        .unwrap_or_else(|error| error.exit());
    match commands::dispatch_command(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}
