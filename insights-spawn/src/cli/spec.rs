//! The types through which the rest of the crate uses an agent CLI's module.

use insights_core::engine::Engine;
use insights_core::model::finding::{AnalyzerKind, ModelUsage};

use super::launch::ToolAccess;
use crate::process::{Invocation, ProcessOutput};

/// The constants and parsers of one agent CLI.
pub(crate) struct CliSpec {
    /// The executable's name on `PATH`.
    pub program: &'static str,
    /// The engine of the sessions that the CLI writes.
    pub engine: Engine,
    pub analyzer_kind: AnalyzerKind,
    pub login_command: &'static str,
    /// Whether the CLI reports each request's cost, and not only its token counts.
    pub reports_cost: bool,
    /// Returns the version in a trimmed line of `--version` output, if it is this CLI's.
    pub parse_version: fn(&str) -> Option<&str>,
    pub parse_output: fn(&ProcessOutput, ToolAccess) -> ParsedOutput,
}

/// A CLI's parsed output. An error message is a phrase to be prefixed with the CLI's name.
pub(crate) struct ParsedOutput {
    pub response: Result<String, String>,
    pub usage: Option<ModelUsage>,
}

/// The invocation of a read-only session.
pub(crate) struct ReadOnlyInvocation {
    pub invocation: Invocation,
    /// A description of the configuration that could bypass the sandbox, if any.
    pub sandbox_bypass: Option<String>,
}

#[cfg(test)]
impl CliSpec {
    /// Parses the fixture `file_name` as if the CLI had exited with code 0, so that only its content
    /// determines the result.
    pub fn parse_fixture(&self, file_name: &str) -> ParsedOutput {
        let fixtures_dir = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures");
        let path = format!("{fixtures_dir}/{}/headless/{file_name}", self.program);
        let output = ProcessOutput {
            stdout: std::fs::read_to_string(path).unwrap(),
            stderr: String::new(),
            status: Ok(Default::default()),
        };
        (self.parse_output)(&output, ToolAccess::None)
    }
}
