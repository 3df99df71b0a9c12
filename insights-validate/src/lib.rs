//! Validates findings against the statistics that they cite.
//!
//! Parse the statistics once as a [`PayloadIndex`], then pass each response to
//! [`validate_response`].
//!
//! ```
//! use insights_validate::{PayloadIndex, validate_response};
//!
//! let statistics = PayloadIndex::parse(r#"{"sessions":[{"sessionId":"s1","totals":{"prompt":184875}}]}"#)?;
//! let result = validate_response(&statistics, r#"{"schemaVersion":1,"findings":[{
//!     "id":"f1","kind":"other","confidence":"low",
//!     "action":"Start a new session for each task.","cause":"It sent 184,875 tokens.",
//!     "evidence":[{"statsKey":"sessions[0].totals.prompt","value":184875}]}]}"#);
//! assert_eq!(result.findings[0].numbers[0].stats_key, "sessions[0].totals.prompt");
//! # Ok::<(), insights_validate::InvalidPayload>(())
//! ```

mod claim;
mod names;
mod numbers;
mod payload_index;
mod response;
mod schema;
mod sentence;
mod source_data;

pub use payload_index::{InvalidPayload, PayloadIndex};
pub use response::{
    build_validation_error, is_json, parse_response, validate_claims, validate_response,
};
pub use sentence::count_sentences;
pub use source_data::{SourceData, check_quotes, is_verbatim_quote};
