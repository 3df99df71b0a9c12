//! The option groups and value parsers that several commands share.

pub mod format;
pub mod metrics_help;
pub mod model;
pub mod name_parser;
pub mod query;
pub mod report;
pub mod session;
