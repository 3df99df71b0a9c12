//! Aggregations over sessions and records, most of which are the result of one command.

pub mod breakdown;
pub mod compare;
pub mod scan;
pub mod statistics;
pub mod timeline;
pub mod usage;
pub mod window;
