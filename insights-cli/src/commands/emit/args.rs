//! The arguments of `insights emit`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use insights_app::FindingInput;
use insights_ledger::{Category, FindingDescription, InstructionFailure, InstructionRef};

use crate::commands::options::name_parser::build_name_parser;

#[derive(Subcommand)]
pub enum EmitCommand {
    /// Record one finding: an occurrence of a problem that an agent encountered
    Finding(Box<EmitFindingArgs>),
    /// Record a batch of findings from a JSON file
    Findings {
        /// JSON array of objects whose keys are the options of `emit finding`, in camelCase; -
        /// reads stdin
        file: PathBuf,
        /// ID of the calling agent session [default: detected automatically]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
}

#[derive(Args)]
#[command(mut_args = |arg| if arg.get_action().takes_values() { arg.allow_hyphen_values(true) } else { arg })]
pub struct EmitFindingArgs {
    /// Short identifier; reusing it for the same work item replaces the earlier finding
    #[arg(long, required_unless_present = "find")]
    pub id: Option<String>,
    /// Category of the problem
    #[arg(long, required_unless_present = "find", ignore_case = true, value_parser = build_name_parser::<Category>(&Category::ALL.map(Category::name)))]
    pub category: Option<Category>,
    /// One-sentence summary of the problem
    #[arg(long, required_unless_present = "find")]
    pub title: Option<String>,
    /// Path of the affected file
    #[arg(long, required_unless_present = "find")]
    pub file: Option<String>,
    /// Line number in --file
    #[arg(long)]
    pub line: Option<u32>,
    /// What the agent was doing when the problem occurred
    #[arg(long = "where", value_name = "TEXT", required_unless_present = "find")]
    pub activity: Option<String>,
    /// Work item that the finding belongs to [default: the repository and branch, or the session on
    /// the default branch]
    #[arg(long)]
    pub item: Option<String>,
    /// Description of what happened
    #[arg(long)]
    pub detail: Option<String>,
    /// Root cause of the problem
    #[arg(long)]
    pub cause: Option<String>,
    /// Suggested fix
    #[arg(long)]
    pub suggestion: Option<String>,

    /// Command that failed
    #[arg(long, help_heading = "Duplicate detection")]
    pub command: Option<String>,
    /// First line of the error output, verbatim
    #[arg(long, help_heading = "Duplicate detection")]
    pub error: Option<String>,
    /// Name of the test that failed
    #[arg(long, help_heading = "Duplicate detection")]
    pub test: Option<String>,
    /// Name of the affected function or type
    #[arg(long, help_heading = "Duplicate detection")]
    pub symbol: Option<String>,
    /// Path of the file that contains the faulty instruction [default: --file]
    #[arg(
        long,
        value_name = "PATH",
        requires = "rule_failure",
        help_heading = "Duplicate detection"
    )]
    pub rule_path: Option<String>,
    /// Text of the faulty instruction
    #[arg(
        long,
        value_name = "TEXT",
        requires = "rule_failure",
        help_heading = "Duplicate detection"
    )]
    pub rule_quote: Option<String>,
    /// How the instruction is faulty: it is untrue (wrong), does not work (broken) or is absent
    /// (missing)
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = build_name_parser::<InstructionFailure>(&["wrong", "broken", "missing"]), help_heading = "Duplicate detection")]
    pub rule_failure: Option<InstructionFailure>,

    /// Link the finding to this existing problem; repeatable
    #[arg(long, value_name = "ID", help_heading = "Problem linking")]
    pub problem: Vec<String>,
    /// Reason why one fix would resolve both this finding and --problem
    #[arg(long, value_name = "TEXT", help_heading = "Problem linking")]
    pub link_reason: Option<String>,
    /// Create a new problem, because none of the listed candidates matches
    #[arg(long, help_heading = "Problem linking")]
    pub new: bool,

    /// ID of the session event at which the problem started [default: the first tool output that
    /// contains --error]
    #[arg(long, value_name = "EVENT", help_heading = "Time lost")]
    pub started_at: Option<String>,
    /// ID of the session event at which the problem ended [default: the latest event]
    #[arg(long, value_name = "EVENT", help_heading = "Time lost")]
    pub ended_at: Option<String>,
    /// List the session's events that contain this text, and record nothing
    #[arg(long, value_name = "TEXT", help_heading = "Time lost")]
    pub find: Option<String>,
    /// Record the finding without a duration, because it cost no time in this session
    #[arg(long, help_heading = "Time lost")]
    pub untimed: bool,
    /// ID of the calling agent session [default: detected automatically]
    #[arg(long, value_name = "ID", help_heading = "Time lost")]
    pub session: Option<String>,
}

pub fn build_entry(args: EmitFindingArgs) -> FindingInput {
    let file = args.file.unwrap_or_default();
    let rule_path = args.rule_path.unwrap_or(file.clone());
    let description = FindingDescription {
        category: args.category.unwrap_or_default(),
        title: args.title.unwrap_or_default(),
        file,
        line: args.line,
        activity: args.activity.unwrap_or_default(),
        detail: args.detail,
        cause: args.cause,
        suggestion: args.suggestion,
        command: args.command,
        error: args.error,
        test: args.test,
        symbol: args.symbol,
        rule: args.rule_failure.map(|failure| InstructionRef {
            path: rule_path,
            quote: args.rule_quote,
            failure,
        }),
    };
    FindingInput {
        id: args.id.unwrap_or_default(),
        item: args.item,
        description,
        problems: args.problem,
        link_reason: args.link_reason,
        new: args.new,
        started_at: args.started_at,
        ended_at: args.ended_at,
        untimed: args.untimed,
        ..FindingInput::default()
    }
}
