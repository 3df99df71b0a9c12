//! The error type of commands: an exit code, with an optional message and hint.

use std::io;
use std::process::ExitCode;

use insights_app::{Error, ErrorKind};
use insights_core::model::step_error::StepError;

use super::output::{DIM, ERROR, TerminalOutput, styled};

#[derive(Clone, Copy, Debug)]
pub enum ExitStatus {
    /// The command ended early without an error: stdout was closed by its reader, or a dry run
    /// finished.
    Success = 0,
    Failed = 1,
    Usage = 2,
    ChoiceNeeded = 3,
    Cancelled = 130,
}

#[derive(Debug)]
pub struct CommandError {
    status: ExitStatus,
    message: Option<String>,
    hint: Option<String>,
}

impl CommandError {
    pub fn new(message: impl ToString) -> CommandError {
        CommandError { status: ExitStatus::Failed, message: Some(message.to_string()), hint: None }
    }

    /// Creates an error with no message, for a command that has already printed the reason.
    pub fn silent(status: ExitStatus) -> CommandError {
        CommandError { status, message: None, hint: None }
    }

    pub fn cancelled(message: &str) -> CommandError {
        CommandError::new(message).with_status(ExitStatus::Cancelled)
    }

    pub fn with_hint(self, text: impl Into<String>) -> CommandError {
        CommandError { hint: Some(text.into()), ..self }
    }

    pub fn with_status(self, status: ExitStatus) -> CommandError {
        CommandError { status, ..self }
    }

    /// Prints the message and hint to stderr, and returns the process exit code.
    pub fn report(self) -> ExitCode {
        let mut output = TerminalOutput::for_stderr();
        match (&self.message, self.status) {
            (Some(message), ExitStatus::Cancelled) => output.push_paragraph(0, [message.into()]),
            (Some(message), _) => {
                output.push_paragraph(0, [styled(ERROR, "error: "), message.into()])
            }
            (None, _) => {}
        }
        if let Some(hint) = &self.hint {
            output.push_paragraph(0, [styled(DIM, "hint: "), hint.into()]);
        }
        output.eprint();
        ExitCode::from(self.status as u8)
    }
}

impl From<Error> for CommandError {
    fn from(error: Error) -> CommandError {
        let status = match error.kind() {
            ErrorKind::Cancelled => return CommandError::cancelled("Cancelled."),
            ErrorKind::InvalidArgument => ExitStatus::Usage,
            ErrorKind::ChoiceNeeded => ExitStatus::ChoiceNeeded,
            ErrorKind::InvalidPayload
            | ErrorKind::NotFound
            | ErrorKind::Unlicensed
            | ErrorKind::Refused
            | ErrorKind::Failed => ExitStatus::Failed,
        };
        CommandError {
            status,
            message: Some(error.to_string()),
            hint: find_hint(&error).map(str::to_owned),
        }
    }
}

fn find_hint(error: &Error) -> Option<&str> {
    match error {
        Error::License(_) => Some("Set a valid licence key with `insights license set`."),
        Error::AlreadyFixed(_) => Some(
            "A fix affects new sessions only, so the finding is reported while the period includes older sessions.",
        ),
        _ => error.refusal().map(|refusal| &*refusal.hint),
    }
}

impl From<StepError> for CommandError {
    fn from(refusal: StepError) -> CommandError {
        Error::from(refusal).into()
    }
}

impl From<insights_store::Error> for CommandError {
    fn from(error: insights_store::Error) -> CommandError {
        Error::Store(error).into()
    }
}

impl From<io::Error> for CommandError {
    fn from(error: io::Error) -> CommandError {
        match error.kind() {
            io::ErrorKind::BrokenPipe => CommandError::silent(ExitStatus::Success),
            io::ErrorKind::Interrupted => CommandError::silent(ExitStatus::Cancelled),
            _ => CommandError::new(error),
        }
    }
}
