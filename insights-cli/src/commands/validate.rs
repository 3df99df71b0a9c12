//! `insights validate`: checks a model's response against a payload.

use std::path::PathBuf;

use clap::Args;
use insights_app::display::messages;
use insights_app::{ErrorKind, FreeContext};
use insights_core::model::finding::RunState;

use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::input::read_input;
use crate::ui::output::{BOLD, TerminalOutput, print_json, styled};
use crate::ui::views::findings::render_validation_result;

#[derive(Args)]
pub struct ValidateArgs {
    /// File that contains the output of `insights payload`; - reads stdin
    #[arg(long, value_name = "FILE")]
    pub payload: PathBuf,
    /// File that contains the model's response; - reads stdin
    #[arg(long, value_name = "FILE")]
    pub reply: PathBuf,
}

pub fn run_validate(
    context: &FreeContext,
    args: &ValidateArgs,
    json: bool,
) -> Result<(), CommandError> {
    let (payload, response) = (read_input(&args.payload)?, read_input(&args.reply)?);
    let validation = context.require_license()?.validate(&payload, &response).map_err(|error| {
        match error.kind() {
            ErrorKind::InvalidPayload => {
                CommandError::new(format!("{}: {error}", args.payload.display()))
            }
            _ => error.into(),
        }
    })?;
    if json {
        print_json(&validation)?;
    } else {
        let mut output = TerminalOutput::new();
        output.push_paragraph(0, [styled(BOLD, messages::format_title(&validation))]);
        render_validation_result(&mut output, &validation);
        output.print()?;
    }
    if validation.state == RunState::Refused {
        Err(CommandError::silent(ExitStatus::Failed))
    } else {
        Ok(())
    }
}
