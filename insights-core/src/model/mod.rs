//! The data types: events, sessions, statistics records and findings.

pub mod claim;
pub mod event;
pub mod finding;
pub mod fix_action;
pub mod record;
pub mod scan_summary;
pub mod session;
pub mod step_error;
pub mod transcript_text;
pub mod waste_cause;
pub mod waste_kind;
