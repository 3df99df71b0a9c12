//! The commands that compute a result from sessions, without a model.

pub(crate) mod applied_fixes;
pub(crate) mod breakdown;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod finding_selector;
pub(crate) mod fix_decision;
pub(crate) mod pin_cards;
pub(crate) mod pins;
pub(crate) mod scan;
pub(crate) mod scan_cache;
pub(crate) mod scan_data;
pub(crate) mod session_status;
pub(crate) mod stats;
pub(crate) mod timeline;
pub(crate) mod trend;
pub(crate) mod usage;
