//! The list of commands and their dispatch. Each command has one module, with its arguments,
//! execution and view. The doc comments of clap types are the help text.

mod agent;
mod breakdown;
mod compare;
mod completions;
mod config;
mod doctor;
mod emit;
mod explain;
mod fix;
mod flywheel;
pub mod help;
mod history;
mod index;
mod init;
mod investigate;
mod key;
mod license;
mod mcp;
mod options;
mod payload;
mod pin;
mod problems;
mod recap;
mod report;
mod run;
mod scan;
mod serve;
mod session;
mod stats;
mod statusline;
mod suggest;
mod usage;
mod validate;

use std::sync::LazyLock;

use clap::{Parser, Subcommand};
use insights_app::FreeContext;
use insights_license::Policy;

use self::agent::AgentCommand;
use self::breakdown::BreakdownArgs;
use self::compare::CompareArgs;
use self::config::ConfigCommand;
use self::emit::EmitCommand;
use self::explain::ExplainArgs;
use self::fix::FixArgs;
use self::history::HistoryCommand;
use self::index::IndexCommand;
use self::init::InitArgs;
use self::investigate::InvestigateArgs;
use self::key::KeyCommand;
use self::license::LicenseCommand;
use self::options::query::QueryArgs;
use self::options::report::ReportArgs;
use self::pin::PinCommand;
use self::problems::ProblemsArgs;
use self::recap::RecapArgs;
use self::run::RunArgs;
use self::scan::ScanArgs;
use self::serve::ServeArgs;
use self::session::SessionArgs;
use self::suggest::SuggestArgs;
use self::usage::UsageArgs;
use self::validate::ValidateArgs;
use crate::ui::environment::build_app;
use crate::ui::error::{CommandError, ExitStatus};

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let build_kind = if Policy::is_built_in() {
        "licensed build, needs a licence key"
    } else {
        "source build, no licence issuer built in"
    };
    format!("{} ({build_kind})", env!("CARGO_PKG_VERSION"))
});

/// Find wasted tokens and time in coding-agent sessions, and what to fix first
#[derive(Parser)]
#[command(name = "insights", version = VERSION.as_str(), max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 success, 1 failure, 2 usage error, 3 input required, 130 cancelled"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub scan: ScanArgs,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
}

// Building the arguments of every command would add 2 ms to each start.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Find wasted tokens and list fixes in order of priority
    Scan(ScanArgs),
    /// Show the sessions and transcript lines behind a finding
    Explain(ExplainArgs),
    /// Preview and apply the fix for a finding, or undo a fix
    Fix(FixArgs),
    /// Compare waste before and after a fix or a date
    Compare(CompareArgs),
    /// Chart one session's context size and list its waste
    Session(SessionArgs),
    /// Show token usage and cost by period, project, model or session
    Usage(UsageArgs),
    /// Group a session metric by project, model or other dimensions
    Breakdown(BreakdownArgs),
    /// Save a breakdown to display when a Claude Code session starts
    Pin {
        #[command(subcommand)]
        action: Option<PinCommand>,
    },
    /// Have a model analyse session statistics, and validate its numbers
    Run(RunArgs),
    /// Have an agent investigate findings in your project, read-only
    Investigate(InvestigateArgs),
    /// Write an HTML report on how you use your coding agents
    #[command(after_help = "Without --since, all sessions are included.")]
    Report(ReportArgs),
    /// Propose agent instructions from corrections that you repeat
    #[command(
        after_help = "Without --since or --until, the last ten sessions are included. --yes confirms model requests only; each file edit needs interactive approval."
    )]
    Flywheel(ReportArgs),
    /// Summarise a session's current task and next step
    Recap(RecapArgs),
    /// Suggest your next prompt in a session
    Suggest(SuggestArgs),
    /// Show statistics for each session
    Stats(QueryArgs),
    /// Print the exact request that `run` would send to the model
    Payload(QueryArgs),
    /// Validate a model's response against the output of `payload`
    Validate(ValidateArgs),
    /// List, show or delete stored runs
    History {
        #[command(subcommand)]
        action: Option<HistoryCommand>,
    },
    /// Record a problem that an agent encountered
    #[command(subcommand)]
    Emit(EmitCommand),
    /// List recorded problems, sorted by time lost
    Problems(ProblemsArgs),
    /// Start a local web dashboard and read-only HTTP API
    Serve(ServeArgs),
    /// Create, list or revoke API keys for `serve`
    Key {
        #[command(subcommand)]
        action: Option<KeyCommand>,
    },
    /// Configure Claude Code and Codex to use insights
    Init(InitArgs),
    /// Start an MCP server on stdio for problems and scan results
    Mcp,
    /// Print a Claude Code status line from the JSON on stdin
    Statusline,
    /// Show, rebuild or purge the index of transcript events
    Index {
        #[command(subcommand)]
        action: Option<IndexCommand>,
    },
    /// List or select the agent CLI used for model requests
    Agent {
        #[command(subcommand)]
        action: Option<AgentCommand>,
    },
    /// Set, check or remove the licence key
    #[command(alias = "licence")]
    License {
        #[command(subcommand)]
        action: Option<LicenseCommand>,
    },
    /// Show or change settings
    Config {
        #[command(subcommand)]
        action: Option<ConfigCommand>,
    },
    /// Show the detected directories, sessions and agent CLIs
    Doctor,
    /// Print a shell completion script
    Completions {
        /// Shell to generate the script for
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub fn dispatch_command(Cli { command, scan, json }: Cli) -> Result<(), CommandError> {
    if command.is_some() && !scan.is_empty() {
        return Err(CommandError::new(
            "options must follow the command name, as in `insights usage --since 7d`",
        )
        .with_status(ExitStatus::Usage));
    }
    match command.unwrap_or(Command::Scan(scan)) {
        // `completions` and `pin hook` must succeed even if `build_app` fails.
        Command::Completions { shell } => completions::run_completions(shell),
        Command::Pin { action } => pin::run_pin(action.unwrap_or_default(), json),
        command => run_in_context(command, json),
    }
}

/// Creates the one context of this process, and runs `command` in it.
fn run_in_context(command: Command, json: bool) -> Result<(), CommandError> {
    let app = build_app()?;
    let free_context = &FreeContext::new(&app);
    let require_license = || free_context.require_license();
    match command {
        // These need no licence.
        Command::Stats(args) => stats::run_stats(free_context, args, json),
        Command::Usage(args) => usage::run_usage(free_context, args, json),
        Command::Statusline => statusline::run_statusline(free_context, json),
        Command::Index { action } => {
            index::run_index(free_context, action.unwrap_or_default(), json)
        }
        Command::Doctor => doctor::run_doctor(free_context, json),
        Command::License { action } => license::run_license(&app, action.unwrap_or_default(), json),

        // These check the licence themselves, after validating their arguments or as a step.
        Command::Breakdown(args) => breakdown::run_breakdown(free_context, args, json),
        Command::Emit(args) => emit::run_emit(free_context, args, json),
        Command::Problems(args) => problems::run_problems(free_context, args, json),
        Command::Recap(args) => recap::run_recap(free_context, args, json),
        Command::Validate(args) => validate::run_validate(free_context, &args, json),
        Command::Run(args) => run::run_analysis(free_context, args, json),

        Command::Scan(args) => scan::run_scan(&require_license()?, args, json),
        Command::Explain(args) => explain::run_explain(&require_license()?, args, json),
        Command::Fix(args) => fix::run_fix(&require_license()?, args, json),
        Command::Compare(args) => compare::run_compare(&require_license()?, args, json),
        Command::Session(args) => session::run_session(&require_license()?, args, json),
        Command::Investigate(args) => investigate::run_investigate(&require_license()?, args, json),
        Command::Report(args) => report::run_report(&require_license()?, args, json),
        Command::Flywheel(args) => flywheel::run_flywheel(&require_license()?, args, json),
        Command::Suggest(args) => suggest::run_suggest(&require_license()?, args, json),
        Command::Serve(args) => serve::run_serve(&require_license()?, args, json),
        Command::Payload(args) => payload::run_payload(&require_license()?, args),
        Command::Init(args) => init::run_init(&require_license()?, &args, json),
        Command::History { action } => {
            history::run_history(&require_license()?, action.unwrap_or_default(), json)
        }
        Command::Agent { action } => {
            agent::run_agent(&require_license()?, action.unwrap_or_default(), json)
        }
        Command::Config { action } => {
            config::run_config(&require_license()?, action.unwrap_or_default(), json)
        }
        Command::Key { action } => {
            key::run_key(&require_license()?, action.unwrap_or_default(), json)
        }
        Command::Mcp => mcp::run_mcp(&require_license()?),
        Command::Completions { .. } | Command::Pin { .. } => {
            unreachable!("`dispatch_command` runs these")
        }
    }
}
