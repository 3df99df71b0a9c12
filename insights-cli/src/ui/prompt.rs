//! Interactive prompts.

use std::io::{self, IsTerminal, Write};

use console::{Key, Term};
use insights_spawn::AgentCli;

use super::error::{CommandError, ExitStatus};
use super::output::Column::{Left, Path};
use super::output::{BOLD, DIM, TerminalOutput, styled};

/// Returns `true` if stdin and stderr are both terminals, so that the user can be prompted.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Prints `prompt` and waits for one of `keys`. Escape, Ctrl-D and Enter return `None`, so an
/// accidental Enter confirms nothing. Ctrl-C returns an `Interrupted` error.
pub fn prompt_key(prompt: &str, keys: &str) -> io::Result<Option<char>> {
    let mut stderr = anstream::stderr();
    write!(stderr, "{BOLD}{prompt}{BOLD:#} ")?;
    let pressed_key = loop {
        match Term::stderr().read_key_raw()? {
            Key::Char(key) if keys.contains(key.to_ascii_lowercase()) => {
                break Some(key.to_ascii_lowercase());
            }
            Key::CtrlC => return writeln!(stderr).and(Err(io::ErrorKind::Interrupted.into())),
            Key::Escape | Key::Enter | Key::Char('\u{4}') => break None,
            _ => {}
        }
    };
    writeln!(stderr, "{}", pressed_key.map(String::from).unwrap_or_default())?;
    Ok(pressed_key)
}

/// Prints `prompt`, reads one line and trims its whitespace.
pub fn prompt_line(prompt: &str) -> io::Result<String> {
    write!(anstream::stderr(), "{BOLD}{prompt}{BOLD:#} ")?;
    // Read key by key, so that Ctrl-C is detected even after a model job has installed a SIGINT
    // handler.
    Ok(Term::stderr().read_line_initial_text("")?.trim().to_owned())
}

/// Prompts for a number from 1 to `count` (at most 9), and returns it as a zero-based index.
pub fn prompt_index(prompt: &str, count: usize) -> io::Result<Option<usize>> {
    let keys = &"123456789"[..count.min(9)];
    Ok(prompt_key(&format!("{prompt} [1-{}]", keys.len()), keys)?.and_then(|key| keys.find(key)))
}

/// Returns `Ok` if `yes` is set or the user confirms `prompt`.
pub fn require_confirmation(prompt: &str, yes: bool) -> Result<(), CommandError> {
    if yes {
        return Ok(());
    }
    if !is_interactive() {
        let error = CommandError::new(format!(
            "cannot prompt for confirmation without a terminal: {prompt}"
        ));
        return Err(error
            .with_hint("Pass --yes to confirm.")
            .with_status(ExitStatus::ChoiceNeeded));
    }
    match prompt_key(&format!("{prompt} [y/N]"), "yn")? {
        Some('y') => Ok(()),
        _ => Err(CommandError::cancelled("Cancelled. Nothing was changed.")),
    }
}

/// Prints `agents` as a numbered menu, and returns the index that the user selects.
pub fn prompt_for_agent(agents: &[AgentCli]) -> io::Result<Option<usize>> {
    let mut output = TerminalOutput::for_stderr();
    let rows = (1..).zip(agents).map(|(number, agent): (usize, _)| {
        let name = format!("{} {}", agent.title(), agent.version);
        vec![
            styled(BOLD, number.to_string()),
            name.into(),
            styled(DIM, agent.path.display().to_string()),
        ]
    });
    output.push_table(2, &[Left, Left, Path], rows);
    output.eprint();
    prompt_index("Which agent CLI should insights use?", agents.len())
}
