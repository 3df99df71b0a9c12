//! The OpenAPI document, generated from the routes' request and response types.

use insights_app::{FindingQuery, ProblemQuery};
use insights_ledger::{CategoryTotals, ItemFindings, ProblemDetail, ProblemList};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::response::HttpError;

/// Returns the OpenAPI document for the routes under `/v1`.
pub fn build_openapi_document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas = settings
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let paths = Map::from_iter([
        describe_route::<ProblemQuery, ProblemList>(&mut schemas, "/v1/problems", "list_problems"),
        describe_route::<FindingQuery, ProblemDetail>(
            &mut schemas,
            "/v1/problems/{problemId}",
            "get_problem",
        ),
        describe_route::<FindingQuery, CategoryTotals>(
            &mut schemas,
            "/v1/findings/summary",
            "get_findings_summary",
        ),
        describe_route::<FindingQuery, ItemFindings>(
            &mut schemas,
            "/v1/work-items/{workItemId}/findings",
            "get_work_item_findings",
        ),
    ]);
    json!({
        "openapi": "3.1.0",
        "info": {"title": "insights", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn describe_route<In: JsonSchema, Out: JsonSchema>(
    schemas: &mut SchemaGenerator,
    path: &str,
    operation_id: &str,
) -> (String, Value) {
    let inline_settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let input = inline_settings.into_generator().into_root_schema_for::<In>().to_value();
    let query_parameters = (input["properties"].as_object().into_iter().flatten())
        .map(|(name, schema)| json!({"name": name, "in": "query", "description": schema["description"], "schema": schema}));
    let path_parameters = (path
        .split('/')
        .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')))
    .map(
        |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
    );
    let describe_response = |description: &Value, schema| json!({"description": description, "content": {"application/json": {"schema": schema}}});
    let summary = &schemars::schema_for!(Out).to_value()["description"];
    let operation = json!({
        "operationId": operation_id,
        "summary": summary,
        "parameters": path_parameters.chain(query_parameters).collect::<Vec<_>>(),
        "responses": {
            "200": describe_response(summary, schemas.subschema_for::<Out>()),
            "default": describe_response(&json!("400 a bad parameter, 401 no key, 403 not for this key, 404 no such problem"), schemas.subschema_for::<HttpError>()),
        },
    });
    (path.to_owned(), json!({"get": operation}))
}
