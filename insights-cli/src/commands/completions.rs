//! `insights completions`: prints a shell completion script.

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::ui::error::CommandError;
use crate::ui::output::print_raw;

pub fn run_completions(shell: Shell) -> Result<(), CommandError> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "insights", &mut script);
    Ok(print_raw(&String::from_utf8_lossy(&script))?)
}
