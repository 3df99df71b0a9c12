//! Parses and validates one precomputed record, and upgrades it to the current schema.

use insights_core::base::text::utf16_len;
use insights_core::engine::Fact;
use insights_core::model::record::{INSIGHTS_VERSION, MAX_PATH_LEN, Record, STATS_SCHEMA_VERSION};
use serde::Deserialize;
use serde_json::{Value, json};

/// The only keys under which Agent Deck stores a string, each with its maximum length.
const STRING_KEYS: &[(&str, usize)] = &[
    ("sessionId", usize::MAX),
    ("engine", usize::MAX),
    ("projectSlug", usize::MAX),
    ("coverage", usize::MAX),
    ("costSource", usize::MAX),
    ("kind", usize::MAX),
    ("class", usize::MAX),
    ("trigger", usize::MAX),
    ("agentId", usize::MAX),
    ("toolName", usize::MAX),
    ("model", usize::MAX),
    ("unavailable", usize::MAX),
    ("agentType", 64),
    ("filePath", MAX_PATH_LEN),
];
const MAX_SKILL_NAME_LENGTH: usize = 64;

pub(super) fn parse_record(line: &[u8], is_store_file: bool) -> Result<Record, String> {
    let mut value: Value = serde_json::from_slice(line).map_err(|error| match error.is_eof() {
        true => "unexpected end of JSON input".to_owned(),
        false => format!("not valid JSON at column {}", error.column()),
    })?;
    normalize_numbers(&mut value, "");
    match value["insightsVersion"].as_u64() {
        Some(version) if version > u64::from(INSIGHTS_VERSION) => {
            return Err(format!("written by a newer insights (record format {version})"));
        }
        Some(_) => {}
        None if is_store_file && !value["derivedAt"].is_number() => {
            return Err("`derivedAt` is missing".into());
        }
        None if value["derivedAt"].is_number() => validate_strings(&value, "", None)?,
        None => {}
    }
    let absent_facts = upgrade_schema(&mut value)?;
    let mut record = Record::deserialize(&value).map_err(|error| error.to_string())?;
    if record.session_id.is_empty() || record.project_slug.is_empty() {
        return Err("`sessionId` and `projectSlug` must not be empty".into());
    }
    if record.totals.cost_usd.is_some() != record.totals.cost_source.is_some() {
        return Err("`costUsd` and `costSource` must both be present or both be absent".into());
    }
    let optional_fields = [
        ("fileErrors", record.churn.iter().any(|row| row.file_errors.is_none())),
        ("gapBeforeMs", record.context_churn.iter().any(|row| row.gap_before_ms.is_none())),
    ];
    let absent_fields =
        optional_fields.into_iter().filter_map(|(field, is_missing)| is_missing.then_some(field));
    record.unavailable.extend(
        absent_facts
            .iter()
            .map(|fact| fact.id())
            .chain(absent_fields)
            .map(|fact| format!("{fact}:absent")),
    );
    record.unavailable.sort();
    record.unavailable.dedup();
    Ok(record)
}

/// Converts whole floats and fractional times to integers, recursively. JavaScript has one number
/// type, so a count can be written as `3.0` and a time can have a fraction.
fn normalize_numbers(value: &mut Value, key: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| normalize_numbers(item, key)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, item)| normalize_numbers(item, key))
        }
        _ => {
            let is_time = key.ends_with("At") || key.contains("Ms");
            if let Some(number) =
                value.as_f64().filter(|n| value.is_f64() && (is_time || n.fract() == 0.0))
            {
                *value = json!(number.round() as i64);
            }
        }
    }
}

/// Upgrades `record` to schema version 3, and returns the facts that its version did not have.
fn upgrade_schema(record: &mut Value) -> Result<&'static [Fact], String> {
    let absent_facts: &[Fact] = match record["statsSchemaVersion"].as_u64() {
        Some(1) => {
            record["timing"] = json!({});
            let agents = record["agents"].as_array_mut().into_iter().flatten();
            for agent in agents.filter(|agent| agent.is_object()) {
                agent["resultUnreceived"] = json!(false);
            }
            &[Fact::Timing, Fact::UnreceivedResults, Fact::AgentType, Fact::Skills]
        }
        Some(2) => &[Fact::AgentType, Fact::Skills],
        Some(3) => return Ok(&[]),
        Some(version) => {
            return Err(format!(
                "`statsSchemaVersion` is {version}; the supported versions are 1 to 3"
            ));
        }
        None => return Err("not a statistics record, as `statsSchemaVersion` is missing".into()),
    };
    record["skills"] = json!([]);
    record["statsSchemaVersion"] = json!(STATS_SCHEMA_VERSION);
    Ok(absent_facts)
}

/// Checks Agent Deck's guarantee that its store contains names but no conversation text.
/// `max_length` is the limit for a string under `key`, or `None` if no string is allowed there.
fn validate_strings(value: &Value, key: &str, max_length: Option<usize>) -> Result<(), String> {
    match (value, max_length) {
        (Value::String(_), None) => {
            Err(format!("`{key}` must not be a string in an Agent Deck record"))
        }
        (Value::String(text), Some(max_length)) if utf16_len(text) > max_length => {
            Err(format!("`{key}` is longer than {max_length} characters"))
        }
        (Value::Array(items), _) => {
            items.iter().try_for_each(|item| validate_strings(item, key, max_length))
        }
        (Value::Object(members), _) => members.iter().try_for_each(|(name, item)| {
            let listed = STRING_KEYS
                .iter()
                .find(|(listed, _)| listed == name)
                .map(|(_, max_length)| *max_length);
            let is_skill = key == "skills" && name == "name";
            validate_strings(
                item,
                name,
                if is_skill { Some(MAX_SKILL_NAME_LENGTH) } else { listed },
            )
        }),
        _ => Ok(()),
    }
}
