//! Defines the [`Parser`](parser::Parser) trait, and the components that all parsers share.

pub(crate) mod agent_identity;
pub(crate) mod event_builder;
pub(crate) mod format_probe;
pub(crate) mod parse_errors;
pub(crate) mod parsed_transcript;
pub(crate) mod parser;
pub(crate) mod paths;
pub(crate) mod shell;
pub(crate) mod text_collector;
pub(crate) mod timestamp;
pub(crate) mod tool_call;
