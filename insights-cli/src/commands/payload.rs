//! `insights payload`: prints the request that `insights run` would send.

use insights_app::Context;

use super::options::query::QueryArgs;
use crate::ui::error::CommandError;
use crate::ui::output::print_raw;
use crate::ui::views::warnings::print_warnings;

pub fn run_payload(context: &Context, query_args: QueryArgs) -> Result<(), CommandError> {
    let result = context.build_payload(&query_args.into_query()?)?;
    print_warnings(&result.warnings);
    Ok(print_raw(&result.value?.to_stdin())?)
}
