//! Parses a model's response, and validates each of its findings.

use insights_core::base::text::{escape_line, truncate};
use insights_core::model::claim::{Claim, MAX_FINDINGS};
use insights_core::model::finding::{DroppedFinding, Finding, ValidationResult};
use insights_core::model::step_error::{PipelineStep, StepError};

use crate::claim::{self, ValidationError};
use crate::payload_index::PayloadIndex;
use crate::schema;

/// Returns `true` if `response` is syntactically valid JSON. One that is not may be retried.
pub fn is_json(response: &str) -> bool {
    schema::parse_raw_json(response).is_ok()
}

/// Deserializes `response` as `T`, or returns an error message.
pub fn parse_response<T: serde::de::DeserializeOwned>(response: &str) -> Result<T, String> {
    serde_json::from_str(schema::parse_raw_json(response)?.get()).map_err(|error| {
        // Other serde messages would include text from the response.
        let cause = Some(error.to_string()).filter(|cause| cause.starts_with("missing field"));
        let cause =
            cause.unwrap_or("it has an unknown key, or a value of the wrong kind".to_owned());
        format!("the reply does not match the output schema: {cause}")
    })
}

/// Validates the raw text of a model's `response` against `statistics`.
pub fn validate_response(statistics: &PayloadIndex, response: &str) -> ValidationResult {
    match schema::parse_claims(response) {
        Ok(claims) => validate_all(statistics, claims),
        Err(reason) => reject_response(reason),
    }
}

/// Validates programmatically generated `claims` against `statistics`.
pub fn validate_claims(statistics: &PayloadIndex, claims: Vec<Claim>) -> ValidationResult {
    validate_all(statistics, claims.into_iter().map(Ok).collect())
}

fn validate_all(statistics: &PayloadIndex, claims: Vec<Result<Claim, String>>) -> ValidationResult {
    let (mut findings, mut dropped) = (Vec::<Finding>::new(), Vec::new());
    for (position, claim) in (1..).zip(claims) {
        let result = claim
            .map_err(ValidationError::DropFinding)
            .and_then(|claim| claim::validate_claim(statistics, claim));
        let reason = match result {
            Err(ValidationError::RejectResponse(reason)) => {
                return reject_response(format!("finding {position} {reason}"));
            }
            Err(ValidationError::DropFinding(reason)) => reason,
            Ok(_) if findings.len() == MAX_FINDINGS => {
                format!("comes after the first {MAX_FINDINGS}")
            }
            Ok(finding) if findings.iter().any(|accepted| accepted.id == finding.id) => {
                format!("repeats the id `{}`", finding.id)
            }
            Ok(finding) => {
                findings.push(finding);
                continue;
            }
        };
        dropped.push(DroppedFinding {
            position,
            reason: escape_line(&truncate(&reason, 300)).into_owned(),
        });
    }
    ValidationResult::accepted(findings, dropped)
}

fn reject_response(reason: String) -> ValidationResult {
    build_validation_error(reason).into()
}

/// Returns the error for a response that failed validation for `reason`.
pub fn build_validation_error(reason: String) -> StepError {
    StepError::new(PipelineStep::Validate, reason, "Run again, or try another model with --model.")
}
