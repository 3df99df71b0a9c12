//! The arguments of `insights problems`.

use clap::{Args, Subcommand};
use insights_app::{FindingQuery, defaults};
use insights_core::base::time::Bound;
use insights_ledger::{Category, SortOrder};

use crate::commands::options::name_parser::build_name_parser;
use crate::commands::options::query::QueryArgs;

const SORT_ORDERS: [SortOrder; 4] =
    [SortOrder::MinutesLost, SortOrder::Reports, SortOrder::Findings, SortOrder::LastSeen];

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct ProblemsArgs {
    #[command(subcommand)]
    pub action: Option<ProblemsCommand>,
    #[command(flatten)]
    pub list: ProblemsListArgs,
}

#[derive(Subcommand)]
pub enum ProblemsCommand {
    /// List problems; by default those of the last 30 days, sorted by time lost
    List(ProblemsListArgs),
    /// Show one problem and its findings
    Show {
        /// Problem ID, such as p12
        id: String,
        #[command(flatten)]
        query: FindingQueryArgs,
    },
    /// Show the total time lost per category; by default for the last 30 days
    Summary(FindingQueryArgs),
    /// List the findings of one work item
    Item {
        /// Work item, as recorded with `emit finding`
        item: String,
        #[command(flatten)]
        query: FindingQueryArgs,
    },
    /// Find recurring command failures in past sessions, and record them as findings
    Mine(QueryArgs),
}

#[derive(Args)]
pub struct FindingQueryArgs {
    /// Only findings at or after this time: a duration such as 7d, a date, a timestamp or all
    #[arg(long, alias = "period", value_name = "WHEN")]
    pub since: Option<Bound>,
    /// Only findings before this time; a date includes the whole day
    #[arg(long, value_name = "WHEN")]
    pub until: Option<Bound>,
    /// Skip this many results
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub offset: usize,
}

#[derive(Args)]
pub struct ProblemsListArgs {
    /// Sort key; reports is the number of work items that reported the problem
    #[arg(long, default_value = get_sort_name(defaults::CLI_PROBLEM_SORT), ignore_case = true, value_parser = build_name_parser::<SortOrder>(&SORT_ORDERS.map(get_sort_name)))]
    pub sort: SortOrder,
    /// Only problems whose latest finding has this category
    #[arg(long, alias = "kind", ignore_case = true, value_parser = build_name_parser::<Category>(&Category::ALL.map(Category::name)))]
    pub category: Option<Category>,
    /// Only problems whose title contains all of these words
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub search: Option<String>,
    /// Only problems with a finding whose command contains this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub command: Option<String>,
    /// Only problems with a finding whose file or rule path starts with this prefix
    #[arg(long, value_name = "PREFIX")]
    pub file: Option<String>,
    /// Maximum number of problems to list [default: 100]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    #[command(flatten)]
    pub query: FindingQueryArgs,
}

impl From<FindingQueryArgs> for FindingQuery {
    fn from(FindingQueryArgs { since, until, offset }: FindingQueryArgs) -> FindingQuery {
        let [since, until] = [since, until].map(|bound| bound.map(|bound| bound.to_string()));
        FindingQuery { since, until, offset }
    }
}

/// Converts `query_args` to a query that defaults to `CLI_PROBLEM_SINCE` if neither `--since` nor
/// `--until` is set.
pub fn build_query_with_default_period(query_args: FindingQueryArgs) -> FindingQuery {
    let query = FindingQuery::from(query_args);
    FindingQuery {
        since: query
            .since
            .clone()
            .or(query.until.is_none().then(|| defaults::CLI_PROBLEM_SINCE.to_string())),
        ..query
    }
}

fn get_sort_name(sort: SortOrder) -> &'static str {
    match sort {
        SortOrder::MinutesLost => "minutesLost",
        SortOrder::Reports => "reports",
        SortOrder::Findings => "findings",
        SortOrder::LastSeen => "lastSeen",
    }
}
