//! `insights pin`: lists, shows and removes saved breakdowns.

mod add;
mod hook;

use clap::Subcommand;
use insights_app::display::format;
use insights_app::{Context, FreeContext, PinBreakdown, WithWarnings};
use insights_store::Pin;
use serde_json::json;

use self::add::{PinAddArgs, run_pin_add};
use self::hook::run_pin_hook;
use crate::ui::environment::build_app;
use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Right, Text};
use crate::ui::output::{
    BOLD, DIM, StyledText, TerminalOutput, eprint, header_row, print_json, styled,
};
use crate::ui::views::breakdown::render_breakdown;
use crate::ui::views::warnings::{check_warnings, print_store_warnings};

#[derive(Default, Subcommand)]
pub enum PinCommand {
    /// Save a breakdown as a pin; in a terminal, prompts for omitted options
    Add(Box<PinAddArgs>),
    /// List pins
    #[default]
    List,
    /// Compute and show a pin's breakdown from current session data
    Show {
        /// Pin name
        name: String,
        /// Version of the pin to show [default: the latest]
        #[arg(long, value_name = "N")]
        version: Option<u32>,
    },
    /// Remove a pin; its versions remain available with `pin show --version`
    Remove {
        /// Pin name
        name: String,
    },
    /// Claude Code SessionStart hook: read the hook's JSON from stdin, and print a summary card for
    /// each matching pin
    Hook,
    /// Recompute the cached summary cards; `pin hook` runs this in the background
    Refresh,
}

pub fn run_pin(command: PinCommand, json: bool) -> Result<(), CommandError> {
    match command {
        PinCommand::Add(args) => run_pin_add(&FreeContext::new(&build_app()?), *args, json),
        PinCommand::List => list_pins(&Context::new(&build_app()?)?, json),
        PinCommand::Show { name, version } => {
            let WithWarnings { value, warnings } =
                Context::new(&build_app()?)?.evaluate_pin(&name, version)?;
            if json {
                print_json(&value)?
            } else {
                render_pin(&value).print()?
            }
            check_warnings(&warnings)
        }
        PinCommand::Remove { name } => {
            let pin = Context::new(&build_app()?)?.remove_pin(&name)?;
            eprint(format!(
                "Removed the pin. `insights pin show` can still display it with --version {}.",
                pin.version
            ));
            if json { Ok(print_json(&pin)?) } else { Ok(()) }
        }
        // Ignore errors, so that the hook never disrupts the start of a session.
        PinCommand::Hook => run_pin_hook().or(Ok(())),
        PinCommand::Refresh => Ok(Context::new(&build_app()?)?.refresh_cards()?),
    }
}

fn render_pin(PinBreakdown { pin, breakdown }: &PinBreakdown) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    output.push_paragraph(
        0,
        [
            styled(BOLD, &pin.name),
            styled(
                DIM,
                format!(
                    " · version {} · saved {}",
                    pin.version,
                    format::format_date(pin.created_at)
                ),
            ),
        ],
    );
    pin.question.iter().for_each(|question| output.push_paragraph(0, [question.into()]));
    output.push_newline();
    render_breakdown(output, breakdown)
}

fn list_pins(context: &Context, json: bool) -> Result<(), CommandError> {
    let (pins, read_errors) = context.list_pins()?;
    print_store_warnings(&read_errors);
    if json {
        return Ok(print_json(&json!({"pins": pins}))?);
    }
    if pins.is_empty() {
        eprint("No pin has been saved. Create one with `insights pin add`.");
        return Ok(());
    }
    let build_row = |pin: &Pin| {
        [
            &pin.name,
            &pin.version.to_string(),
            &pin.metric,
            &pin.by.join(", "),
            &format::format_date(pin.created_at),
        ]
        .map(StyledText::from)
        .into()
    };
    let mut output = TerminalOutput::new();
    output.push_table(
        0,
        &[Text, Right, Left, Text, Left],
        [header_row(["Pin", "Version", "Metric", "Dimensions", "Saved"])]
            .into_iter()
            .chain(pins.iter().map(build_row)),
    );
    Ok(output.print()?)
}
