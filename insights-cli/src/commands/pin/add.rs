//! `insights pin add`: prompts for a metric and dimensions, previews the breakdown, and saves it
//! under a name.

use clap::Args;
use insights_app::{Context, Error, FreeContext, NewPin, Query, defaults};
use insights_core::analysis::breakdown::{Definition, Dimension, OutcomeDimension, parse_pin_name};

use crate::commands::options::metrics_help::format_metrics_help;
use crate::commands::options::model::AgentArgs;
use crate::commands::options::query::QueryArgs;
use crate::ui::error::{CommandError, ExitStatus};
use crate::ui::frontend::run_model_job;
use crate::ui::output::Column::{Left, Right, Text};
use crate::ui::output::{ACCENT, BOLD, DIM, TerminalOutput, WARNING, eprint, print_json, styled};
use crate::ui::prompt::{is_interactive, prompt_line, require_confirmation};
use crate::ui::views::breakdown::render_breakdown;
use crate::ui::views::warnings::print_warnings;

#[derive(Args)]
#[command(after_help = format_metrics_help(), mut_arg("yes", |arg| arg.help("Send requests and save the pin without confirmation")), mut_arg("dry_run", |arg| arg.requires("ask")))]
pub struct PinAddArgs {
    /// Metric to compute, such as cost or cache-miss
    #[arg(long)]
    pub metric: Option<String>,
    /// Comma-separated dimensions to group by, such as project,model
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub by: Vec<String>,
    /// Pin name; reusing a name creates a new version of that pin
    #[arg(long)]
    pub name: Option<String>,
    /// Have a model select the metric and dimensions that answer this question
    #[arg(long, value_name = "QUESTION", conflicts_with_all = ["metric", "by"])]
    pub ask: Option<String>,
    #[command(flatten)]
    pub agent: AgentArgs,
    #[command(flatten)]
    pub query: QueryArgs,
}

pub fn run_pin_add(
    context: &FreeContext,
    args: PinAddArgs,
    json: bool,
) -> Result<(), CommandError> {
    let (query, should_prompt) = (args.query.into_query()?, is_interactive() && !args.agent.yes);
    let is_complete = args.metric.is_some() && args.name.is_some();
    let mut pin = match (args.ask, args.metric) {
        (Some(question), _) => {
            let context = &context.require_license()?;
            let proposed = run_model_job(
                context,
                args.agent.into_job_options(Some(defaults::PIN_PROPOSAL_ATTEMPTS)),
                async |choice, frontend, cancel| {
                    context.propose_pin(&question, &query, choice, frontend, cancel).await
                },
            )?;
            let no_metric_error = || {
                CommandError::new(
                    "no available metric matches the --ask question, so nothing was saved",
                )
                .with_hint("`insights breakdown --help` lists the metrics.")
            };
            proposed.ok_or_else(no_metric_error)?
        }
        (_, Some(metric)) => NewPin { metric, by: args.by, ..NewPin::default() },
        _ if should_prompt => prompt_for_pin(&context.require_license()?, &query, args.by)?,
        _ => {
            return Err(CommandError::new("cannot prompt for a metric without a terminal")
                .with_hint("Pass --metric, and optionally --by and --name.")
                .with_status(ExitStatus::ChoiceNeeded));
        }
    };
    let definition = Definition::parse(&pin.metric, &pin.by).map_err(Error::from)?;
    let context = context.require_license()?;
    let result = context.compute_breakdown(&definition, &query)?;
    print_warnings(&result.warnings);
    eprint("");
    render_breakdown(TerminalOutput::for_stderr(), &result.value).eprint();
    eprint("");
    pin.name = pin.name_or_default()?;
    match args.name {
        Some(name) => pin.name = name,
        None if should_prompt => {
            let parse_name = |line: &str| {
                parse_pin_name(if line.is_empty() { &pin.name } else { line })
                    .map(str::to_owned)
                    .map_err(|error| error.to_string())
            };
            pin.name = prompt_until_valid(&format!("Pin name [{}]:", pin.name), parse_name)?;
        }
        None => {}
    }
    require_confirmation("Save the pin?", !should_prompt || is_complete)?;
    let saved = context.add_pin(pin, &query)?;
    eprint(format!(
        "Saved “{}”, version {}. `insights init` adds the hook that shows it when a session starts.",
        saved.name, saved.version
    ));
    if json { Ok(print_json(&saved)?) } else { Ok(()) }
}

fn prompt_for_pin(
    context: &Context,
    query: &Query,
    by: Vec<String>,
) -> Result<NewPin, CommandError> {
    let metrics = context.list_available_metrics(query)?;
    if metrics.is_empty() {
        return Err(CommandError::new("there are no sessions to measure").with_hint(
            "Check --since and the filters. `insights doctor` lists the directories that are searched.",
        ));
    }
    let choices: Vec<_> = metrics
        .iter()
        .filter(|metric| !metric.name.contains('.'))
        .map(|metric| (&*metric.name, metric.description.clone()))
        .collect();
    print_menu("Select a metric", &choices);
    let metric = prompt_until_valid(
        "Metric number or name, or waste.KIND for the cost of a waste kind [1]:",
        |line| {
            let metric = resolve_choice(if line.is_empty() { "1" } else { line }, &choices);
            Definition::parse(&metric, &[]).map(|_| metric).map_err(|error| error.to_string())
        },
    )?;
    if !by.is_empty() {
        return Ok(NewPin { metric, by, ..NewPin::default() });
    }
    let dimensions =
        Dimension::ALL.iter().map(|(_, name, description)| (*name, (*description).to_owned()));
    let outcomes = OutcomeDimension::ALL.iter().map(|outcome| {
        (outcome.name, format!("{} (reported within each group)", outcome.description))
    });
    let choices: Vec<_> = dimensions.chain(outcomes).collect();
    eprint("");
    print_menu("Select dimensions to group by", &choices);
    let by = prompt_until_valid("Dimension numbers or names, or Enter for none:", |line| {
        let by: Vec<_> =
            line.split([',', ' ']).map(|input| resolve_choice(input, &choices)).collect();
        Definition::parse(&metric, &by).map(|_| by).map_err(|error| error.to_string())
    })?;
    Ok(NewPin { metric, by, ..NewPin::default() })
}

fn print_menu(title: &str, choices: &[(&str, String)]) {
    let mut output = TerminalOutput::for_stderr();
    output.push_paragraph(0, [styled(BOLD, title)]);
    let build_row = |(number, (name, description)): (usize, &(&str, String))| {
        vec![
            styled(ACCENT, number.to_string()),
            (*name).into(),
            styled(DIM, description.trim_end_matches('.')),
        ]
    };
    output.push_table(2, &[Right, Left, Text], (1..).zip(choices).map(build_row));
    output.eprint();
}

/// Returns the name of the choice whose one-based number is `input`, or `input` itself if there is
/// none.
fn resolve_choice(input: &str, choices: &[(&str, String)]) -> String {
    let choice = input.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
    choice.map_or(input, |(name, _)| name).to_owned()
}

fn prompt_until_valid<T>(
    prompt: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<T, CommandError> {
    loop {
        match parse(&prompt_line(prompt)?) {
            Ok(value) => return Ok(value),
            Err(reason) => eprint(styled(WARNING, reason)),
        }
    }
}
