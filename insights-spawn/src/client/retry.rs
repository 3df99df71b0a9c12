//! Validates a response, and retries its request with a repair note.

use insights_core::base::text::escape_prompt;
use insights_core::model::finding::ModelUsage;
use insights_core::model::step_error::StepError;
use insights_core::protocol::payload::{FAILED_CHECK_NOTE, REPAIR_NOTE};
use schemars::JsonSchema;
use serde::Serialize;

use super::usage::add_usage;
use crate::cli::prepared_command::PreparedCommand;
use crate::cli::request::ModelResponse;

/// The validation result of one attempt at a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Attempt {
    /// The 1-based attempt number.
    pub number: u8,
    /// The validation error; `null` if the response is valid.
    #[serde(rename = "fault")]
    pub validation_error: Option<String>,
    /// Whether the response equals the previous one, which ends the retries.
    pub repeated: bool,
}

/// Sends `prompt` until `validate` accepts the response, at most `max_attempts` times. Each
/// retry appends the previous validation error. A first response that is not JSON is always
/// retried, unless `max_attempts` is 0. `can_retry` receives the usage of the attempts so far.
pub(crate) async fn send_with_retries<T>(
    command: &PreparedCommand,
    prompt: &str,
    max_attempts: u8,
    validate: impl Fn(&str) -> Result<T, StepError>,
    mut on_attempt: impl FnMut(Attempt),
    can_retry: impl Fn(Option<ModelUsage>) -> bool,
) -> ModelResponse<T> {
    let (mut usage, mut raw_output) = (None, String::new());
    let (mut repair_note, mut previous_text, mut attempt_number) = (String::new(), None, 0);
    loop {
        attempt_number += 1;
        let response = command.send(&format!("{prompt}{repair_note}")).await;
        usage = add_usage(usage, response.usage);
        if attempt_number > 1 {
            raw_output += &format!("\n--- attempt {attempt_number} ---\n");
        }
        raw_output += &response.raw_output;
        let text = match response.result {
            Ok(text) => text,
            Err(error) => return ModelResponse { result: Err(error), usage, raw_output },
        };
        let result = validate(&text);
        let validation_error = result.as_ref().err().map(|error| error.reason.clone());
        let is_repeated = previous_text.as_ref() == Some(&text);
        on_attempt(Attempt {
            number: attempt_number,
            validation_error: validation_error.clone(),
            repeated: is_repeated,
        });
        let next_note = validation_error
            .filter(|_| !is_repeated && can_retry(usage))
            .and_then(|error| build_repair_note(&text, &error, attempt_number, max_attempts));
        let Some(next_note) = next_note else {
            return ModelResponse { result, usage, raw_output };
        };
        repair_note = next_note;
        previous_text = Some(text);
    }
}

/// Returns the note to append after `response` failed with `validation_error`, or `None` if
/// `attempt_number` was the last attempt.
fn build_repair_note(
    response: &str,
    validation_error: &str,
    attempt_number: u8,
    max_attempts: u8,
) -> Option<String> {
    if insights_validate::is_json(response) {
        (attempt_number < max_attempts).then(|| {
            let details = format!("{validation_error}\n{response}");
            format!("{FAILED_CHECK_NOTE} {}\n", escape_prompt(&details))
        })
    } else {
        (max_attempts > 0 && attempt_number < max_attempts.max(2)).then(|| REPAIR_NOTE.to_owned())
    }
}
