//! The views that several commands share.

pub mod agents;
pub mod breakdown;
pub mod diff;
pub mod finding_set;
pub mod findings;
pub mod investigation;
pub mod job_usage;
pub mod license;
pub mod markdown;
pub mod no_sessions;
pub mod preview;
pub mod scan;
pub mod warnings;
