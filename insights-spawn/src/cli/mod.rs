//! Finds, probes and invokes the agent CLIs, and parses their output.
//!
//! `claude` and `codex` contain everything that is specific to one CLI, and depend only on the types
//! in `agent_cli`, `launch` and `spec`. The other modules call them through `dispatch`.

pub(crate) mod agent_cli;
mod claude;
mod codex;
pub mod discovery;
mod dispatch;
mod error;
pub(crate) mod launch;
pub(crate) mod prepared_command;
pub(crate) mod probe;
pub(crate) mod read_only;
pub(crate) mod request;
mod spec;
