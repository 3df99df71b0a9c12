//! The MCP server's tools: their names, input schemas and execution.

use std::error::Error;

use insights_app::{
    App, Caller, EmitOutcome, FindingInput, FindingQuery, FreeContext, ProblemQuery,
};
use insights_core::base::text::to_json_line;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, from_value, json};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolName {
    ListProblems,
    GetProblem,
    GetFindingsSummary,
    GetWorkItemFindings,
    GetScanSummary,
    RecordFinding,
}

impl ToolName {
    fn to_wire_name(self) -> String {
        from_value(json!(self)).expect("a unit variant serializes as a string")
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "OfProblem")]
struct GetProblemInput {
    /// The problem ID, such as `p12`.
    problem_id: String,
    #[serde(flatten)]
    query: FindingQuery,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "OfItem")]
struct GetWorkItemFindingsInput {
    /// The work item, as given in the `item` field of a finding.
    work_item_id: String,
    #[serde(flatten)]
    query: FindingQuery,
}

#[derive(JsonSchema)]
#[schemars(rename = "Nothing")]
struct EmptyInput {}

fn build_tool<Input: JsonSchema>(name: ToolName, description: &'static str) -> Tool {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema: JsonObject =
        from_value(settings.into_generator().into_root_schema_for::<Input>().to_value())
            .unwrap_or_default();
    schema.retain(|key, _| matches!(&**key, "type" | "properties" | "required"));
    schema.entry("properties").or_insert(JsonObject::new().into());
    // Codex prompts for approval unless a tool is annotated as non-destructive and closed-world.
    let annotations = ToolAnnotations::new()
        .read_only(name != ToolName::RecordFinding)
        .destructive(false)
        .open_world(false);
    Tool::new(name.to_wire_name(), description, schema).with_annotations(annotations)
}

pub fn build_tools() -> Vec<Tool> {
    vec![
        build_tool::<ProblemQuery>(
            ToolName::ListProblems,
            "List the problems that agents have recorded, filtered and sorted. `reports` is the number of work items that reported a problem.",
        ),
        build_tool::<GetProblemInput>(
            ToolName::GetProblem,
            "Get one problem's totals, exact-match keys and findings, newest first.",
        ),
        build_tool::<FindingQuery>(
            ToolName::GetFindingsSummary,
            "Get the total time lost per category. Each finding is counted once.",
        ),
        build_tool::<GetWorkItemFindingsInput>(
            ToolName::GetWorkItemFindings,
            "Get the findings of one work item, newest first.",
        ),
        build_tool::<EmptyInput>(
            ToolName::GetScanSummary,
            "Get the user's token cost by kind of waste, and the recommended fixes in order of priority. Use this instead of reading transcripts.",
        ),
        build_tool::<FindingInput>(
            ToolName::RecordFinding,
            "Record a problem that cost you time and will also affect the next agent. Do not record a bug in your own change. \
                If `state` is `choice-needed`, call again with `problems` and `linkReason`, or with `new`. \
                If it is `time-needed`, call again with `startedAt` or `untimed`.",
        ),
    ]
}

/// Runs one tool call in a new context, and returns the text of its result.
pub fn call_tool(
    app: &App,
    name: ToolName,
    input: Value,
    caller: &Caller,
) -> Result<String, Box<dyn Error>> {
    let context = FreeContext::new(app);
    Ok(match name {
        ToolName::ListProblems => {
            let query = context.resolve_problem_query(&from_value(input)?)?;
            to_json_line(&context.require_license()?.list_problems(&query)?)
        }
        ToolName::GetProblem => {
            let GetProblemInput { problem_id, query } = from_value(input)?;
            to_json_line(&context.require_license()?.load_problem(&problem_id, &query)?)
        }
        ToolName::GetFindingsSummary => {
            let query = from_value(input)?;
            to_json_line(&context.require_license()?.summarize_findings(&query)?)
        }
        ToolName::GetWorkItemFindings => {
            let GetWorkItemFindingsInput { work_item_id, query } = from_value(input)?;
            to_json_line(&context.require_license()?.list_item_findings(&work_item_id, &query)?)
        }
        ToolName::GetScanSummary => context.require_license()?.summarize_scan()?,
        ToolName::RecordFinding => {
            let batch = from_value::<FindingInput>(input)?.into();
            match &context.require_license()?.emit(caller, &batch)?[0] {
                untimed @ EmitOutcome::TimeNeeded { .. } => {
                    return Err(to_json_line(untimed).into());
                }
                other => to_json_line(other),
            }
        }
    })
}
