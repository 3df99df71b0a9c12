//! The result codes and replies that the C functions return.

use std::ffi::{CString, c_char};

use insights_app::{Error, ErrorKind, LoadWarning, WithWarnings};
use insights_core::base::text::to_json_line;
use insights_core::model::step_error::StepError;
use schemars::JsonSchema;
use serde::Serialize;

use crate::handle::free_handle;

/// The result code of a call.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InsightsResult {
    /// The call succeeded, and the reply contains the result.
    Ok = 0,
    /// An operation failed, such as reading or writing a file.
    Failed = 1,
    /// An argument is NULL, not UTF-8, or not the expected JSON.
    InvalidArgument = 2,
    /// Several agent CLIs or runs match; specify one.
    ChoiceNeeded = 3,
    /// A step refused. The reply has `refusal`, and is the usual result where there is one.
    Refused = 4,
    /// The policy requires a valid licence key.
    Unlicensed = 5,
    /// The given name or ID has no match.
    NotFound = 6,
    /// A bug in the library. Handles stay usable.
    Panic = 7,
    /// The preview was declined, or the call was cancelled.
    Cancelled = 8,
}

/// The outcome of one call.
pub struct InsightsReply {
    pub(crate) result: InsightsResult,
    text: CString,
    warnings: CString,
}

/// The text of a failed call's reply.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Failure")]
pub struct ErrorBody {
    /// The error message.
    error: String,
    /// The step that refused, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<StepError>,
}

/// A result whose error is also a reply for the caller.
pub(crate) type FfiResult<T = InsightsReply> = Result<T, InsightsReply>;

pub(crate) fn invalid_argument_error(name: &str, reason: impl std::fmt::Display) -> InsightsReply {
    InsightsReply::from_error(InsightsResult::InvalidArgument, format!("`{name}`: {reason}"), None)
}

pub(crate) fn to_c_string(text: String) -> CString {
    CString::new(text).expect("JSON and prompts contain no NUL byte")
}

impl InsightsReply {
    pub(crate) fn from_text(body: String) -> InsightsReply {
        InsightsReply {
            result: InsightsResult::Ok,
            text: to_c_string(body),
            warnings: c"[]".into(),
        }
    }

    pub(crate) fn from_json(value: &impl Serialize) -> InsightsReply {
        InsightsReply::from_text(to_json_line(value))
    }

    pub(crate) fn from_error(
        result: InsightsResult,
        error: String,
        refusal: Option<StepError>,
    ) -> InsightsReply {
        InsightsReply { result, ..InsightsReply::from_json(&ErrorBody { error, refusal }) }
    }

    pub(crate) fn with_refused_result(self, is_refused: bool) -> InsightsReply {
        if is_refused { InsightsReply { result: InsightsResult::Refused, ..self } } else { self }
    }

    /// Converts the value of `result` with `to_reply`, and attaches its warnings to the success or
    /// error reply.
    pub(crate) fn from_result<T>(
        result: WithWarnings<T>,
        to_reply: impl FnOnce(T) -> FfiResult,
    ) -> FfiResult {
        let warnings: &[LoadWarning] = &result.warnings;
        let reply = to_reply(result.value).unwrap_or_else(|error_reply| error_reply);
        Ok(InsightsReply { warnings: to_c_string(to_json_line(&warnings)), ..reply })
    }
}

impl From<Error> for InsightsReply {
    fn from(error: Error) -> InsightsReply {
        let result = match error.kind() {
            ErrorKind::InvalidArgument | ErrorKind::InvalidPayload => {
                InsightsResult::InvalidArgument
            }
            ErrorKind::NotFound => InsightsResult::NotFound,
            ErrorKind::ChoiceNeeded => InsightsResult::ChoiceNeeded,
            ErrorKind::Unlicensed => InsightsResult::Unlicensed,
            ErrorKind::Refused => InsightsResult::Refused,
            ErrorKind::Cancelled => InsightsResult::Cancelled,
            ErrorKind::Failed => InsightsResult::Failed,
        };
        InsightsReply::from_error(result, error.to_string(), error.refusal().cloned())
    }
}

/// Returns the reply's text, which is valid until the reply is freed. Returns NULL if `reply` is
/// NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_reply_text(reply: *const InsightsReply) -> *const c_char {
    // SAFETY: `reply` is NULL or a reply that has not been freed.
    unsafe { reply.as_ref() }.map_or(std::ptr::null(), |reply| reply.text.as_ptr())
}

/// Returns the files and lines that the result omits, as a list of Problem. The string is valid
/// until the reply is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_reply_problems(reply: *const InsightsReply) -> *const c_char {
    // SAFETY: `reply` is NULL or a reply that has not been freed.
    unsafe { reply.as_ref() }.map_or(std::ptr::null(), |reply| reply.warnings.as_ptr())
}

/// Frees a reply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_reply_free(reply: *mut InsightsReply) {
    unsafe { free_handle(reply) }
}
