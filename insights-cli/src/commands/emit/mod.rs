//! `insights emit`: records findings that an agent reports.

mod args;
mod view;

use insights_app::{Caller, EmitOutcome, FindingBatch, FindingInput, FreeContext};
use serde_json::{Value, json};

use self::args::build_entry;
use self::view::{LINK_INSTRUCTIONS, TIMING_INSTRUCTIONS, print_matching_events, render_outcome};
use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::input::read_input;
use crate::ui::output::{TerminalOutput, print_json};

pub use self::args::EmitCommand;

pub fn run_emit(
    context: &FreeContext,
    command: EmitCommand,
    json: bool,
) -> Result<(), CommandError> {
    let build_caller = |session: &Option<String>| Caller {
        explicit_session_id: session.clone(),
        ..Caller::from_environment()
    };
    let (caller, batch, is_batch) = match command {
        EmitCommand::Finding(args) => match &args.find {
            Some(text) => {
                return print_matching_events(
                    &context.require_license()?.find_events(&build_caller(&args.session), text)?,
                    json,
                );
            }
            None => (build_caller(&args.session), build_entry(*args).into(), false),
        },
        EmitCommand::Findings { file, session } => {
            let entries = parse_batch(&read_input(&file)?).map_err(|reason| {
                CommandError::new(format!("{}: {reason}", file.display()))
                    .with_status(ExitStatus::Usage)
            })?;
            (build_caller(&session), FindingBatch::new(entries)?, true)
        }
    };
    let outcomes = context.require_license()?.emit(&caller, &batch)?;
    let (mut stored_output, mut pending_output) =
        (TerminalOutput::new(), TerminalOutput::for_stderr());
    outcomes
        .iter()
        .for_each(|outcome| render_outcome(outcome, &mut stored_output, &mut pending_output));
    match &outcomes[..] {
        _ if !json => stored_output.print()?,
        [outcome] if !is_batch => print_json(outcome)?,
        all_outcomes => print_json(&json!({"findings": all_outcomes}))?,
    }
    let needs_time =
        outcomes.iter().any(|outcome| matches!(outcome, EmitOutcome::TimeNeeded { .. }));
    let rules = outcomes.iter().find_map(|outcome| {
        if let EmitOutcome::ChoiceNeeded { rules, .. } = outcome { Some(rules) } else { None }
    });
    rules.into_iter().flatten().zip(1..).for_each(|(rule, number)| {
        pending_output.push_hanging_paragraph(format!("{number}. ").into(), [(*rule).into()])
    });
    for lines in [(needs_time, TIMING_INSTRUCTIONS), (rules.is_some(), LINK_INSTRUCTIONS)]
        .into_iter()
        .filter_map(|(applies, lines)| applies.then_some(lines))
    {
        pending_output.push_newline();
        lines[usize::from(is_batch)]
            .into_iter()
            .for_each(|line| pending_output.push_line([line.into()]));
    }
    pending_output.eprint();
    match rules {
        Some(_) => Err(CommandError::silent(ExitStatus::ChoiceNeeded)),
        None if needs_time => Err(CommandError::silent(ExitStatus::Failed)),
        None => Ok(()),
    }
}

/// Parses a JSON array of entries, either at the top level or under the key `findings`.
fn parse_batch(text: &str) -> Result<Vec<FindingInput>, String> {
    let mut json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("not valid JSON: {error}"))?;
    let Value::Array(entries) = json.get_mut("findings").map(Value::take).unwrap_or(json) else {
        return Err("expected a JSON array of findings".to_owned());
    };
    let parse_entry = |(entry, number)| {
        serde_json::from_value(entry).map_err(|error| format!("finding {number}: {error}"))
    };
    entries.into_iter().zip(1..).map(parse_entry).collect()
}
