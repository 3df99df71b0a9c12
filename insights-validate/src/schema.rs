//! Parses a response and validates it against the output schema.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use insights_core::model::claim::Claim;
use insights_core::protocol::response::{FindingsResponse, build_response_schema};
use jsonschema::{ValidationError, Validator};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

static RESPONSE_VALIDATOR: LazyLock<Validator> =
    LazyLock::new(|| compile_schema(&build_response_schema::<FindingsResponse>()));
static CLAIM_VALIDATOR: LazyLock<Validator> =
    LazyLock::new(|| compile_schema(&build_response_schema::<Claim>()));

fn compile_schema(schema: &Value) -> Validator {
    jsonschema::validator_for(schema).expect("a derived schema is valid")
}

pub(crate) fn parse_raw_json(response: &str) -> Result<&RawValue, String> {
    serde_json::from_str(response.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("the reply is not JSON: {error}"))
}

/// Parses each finding in `response` separately, so that an invalid one does not invalidate the
/// others.
pub(crate) fn parse_claims(response: &str) -> Result<Vec<Result<Claim, String>>, String> {
    let json = parse_raw_json(response)?;
    let schema_error =
        |cause: String| format!("the reply does not match the output schema: {cause}");
    let members: BTreeMap<String, &RawValue> =
        serde_json::from_str(json.get()).map_err(|_| schema_error("it is not an object".into()))?;
    let mut findings = Vec::new();
    let mut envelope = serde_json::Map::new();
    for (key, raw) in members {
        let value = match serde_json::from_str::<Vec<&RawValue>>(raw.get()) {
            Ok(list) if key == "findings" => {
                findings = list;
                Value::Array(Vec::new())
            }
            _ => {
                serde_json::from_str(raw.get()).map_err(|error| schema_error(error.to_string()))?
            }
        };
        envelope.insert(key, value);
    }
    RESPONSE_VALIDATOR
        .validate(&envelope.into())
        .map_err(|error| schema_error(format_schema_error(&error)))?;
    Ok(findings.into_iter().map(parse_claim).collect())
}

fn parse_claim(raw: &RawValue) -> Result<Claim, String> {
    let schema_error = |cause: String| format!("does not match the output schema: {cause}");
    let value: Value =
        serde_json::from_str(raw.get()).map_err(|error| schema_error(error.to_string()))?;
    CLAIM_VALIDATOR.validate(&value).map_err(|error| schema_error(format_schema_error(&error)))?;
    Claim::deserialize(value).map_err(|error| schema_error(error.to_string()))
}

/// Formats `error` with its location and the violated constraint. The value is omitted, as it may
/// be very large.
fn format_schema_error(error: &ValidationError) -> String {
    let location = error.instance_path().to_string();
    let location =
        if location.is_empty() { "it".to_owned() } else { format!("`{}`", &location[1..]) };
    error.masked_with(location).to_string()
}
