//! `insights problems`: lists, shows and mines recorded problems.

mod args;
mod view;

use insights_app::{FindingQuery, FreeContext, ProblemQuery};
use insights_core::base::text::pluralize;
use serde::Serialize;

use self::args::{ProblemsCommand, build_query_with_default_period};
use self::view::{
    render_category_summary, render_item_findings, render_problem_detail, render_problem_list,
};
use crate::ui::error::CommandError;
use crate::ui::output::{TerminalOutput, print_json};
use crate::ui::views::warnings::check_warnings;

pub use self::args::ProblemsArgs;

pub fn run_problems(
    context: &FreeContext,
    args: ProblemsArgs,
    json: bool,
) -> Result<(), CommandError> {
    fn print_result<T: Serialize>(
        value: T,
        render: impl FnOnce(&T) -> TerminalOutput,
        json: bool,
    ) -> Result<(), CommandError> {
        Ok(if json { print_json(&value) } else { render(&value).print() }?)
    }
    match args.action.unwrap_or(ProblemsCommand::List(args.list)) {
        ProblemsCommand::List(list_args) => {
            let FindingQuery { since, until, offset } =
                build_query_with_default_period(list_args.query);
            let (sort, category, limit) = (list_args.sort, list_args.category, list_args.limit);
            let (search, command, file) = (list_args.search, list_args.command, list_args.file);
            let query =
                ProblemQuery { since, until, sort, category, search, command, file, offset, limit };
            let query = context.resolve_problem_query(&query)?;
            print_result(
                context.require_license()?.list_problems(&query)?,
                render_problem_list,
                json,
            )
        }
        ProblemsCommand::Show { id, query: query_args } => print_result(
            context.require_license()?.load_problem(&id, &query_args.into())?,
            render_problem_detail,
            json,
        ),
        ProblemsCommand::Summary(query_args) => print_result(
            context
                .require_license()?
                .summarize_findings(&build_query_with_default_period(query_args))?,
            render_category_summary,
            json,
        ),
        ProblemsCommand::Item { item, query: query_args } => print_result(
            context.require_license()?.list_item_findings(&item, &query_args.into())?,
            render_item_findings,
            json,
        ),
        ProblemsCommand::Mine(query_args) => {
            let result = context.require_license()?.mine(&query_args.into_query()?)?;
            let (mined, mut output) = (result.value, TerminalOutput::new());
            let summary = format!(
                "Found {} in {}, and added {}.\nNext: insights problems list --since all",
                pluralize(mined.recurring, "recurring failure"),
                pluralize(mined.sessions, "session"),
                pluralize(mined.added, "finding")
            );
            output.push_paragraph(0, [summary.into()]);
            print_result(mined, |_| output, json)?;
            check_warnings(&result.warnings)
        }
    }
}
