//! The kind, path and version of an agent CLI.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

/// A supported agent CLI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Cli")]
pub enum AgentCliKind {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
}

/// An agent CLI executable that has reported its version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Agent")]
pub struct AgentCli {
    /// Whether it is Claude Code or Codex.
    pub kind: AgentCliKind,
    /// The path of the executable.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub path: PathBuf,
    /// The version, such as `2.1.358`.
    pub version: String,
}
