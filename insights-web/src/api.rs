//! The handlers of the four routes under `/v1`.

use insights_app::FreeContext;

use crate::query_string::parse_query_string;
use crate::response::{HttpResult, respond_with_json};

pub(crate) fn list_problems(context: &FreeContext, query: &str) -> HttpResult {
    let query = context.resolve_problem_query(&parse_query_string(query)?)?;
    respond_with_json(&context.require_license()?.list_problems(&query)?)
}

pub(crate) fn get_problem(context: &FreeContext, id: &str, query: &str) -> HttpResult {
    let query = parse_query_string(query)?;
    respond_with_json(&context.require_license()?.load_problem(id, &query)?)
}

pub(crate) fn get_findings_summary(context: &FreeContext, query: &str) -> HttpResult {
    let query = parse_query_string(query)?;
    respond_with_json(&context.require_license()?.summarize_findings(&query)?)
}

pub(crate) fn get_work_item_findings(
    context: &FreeContext,
    work_item_id: &str,
    query: &str,
) -> HttpResult {
    let query = parse_query_string(query)?;
    respond_with_json(&context.require_license()?.list_item_findings(work_item_id, &query)?)
}
