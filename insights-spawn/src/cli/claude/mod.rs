//! Everything that is specific to Claude Code.

mod arguments;
mod output;

use insights_core::engine::Engine;
use insights_core::model::finding::AnalyzerKind;

pub(super) use self::arguments::{build_no_tools_invocation, build_read_only_invocation};
use super::spec::CliSpec;

/// The alias of the newest small model.
pub(super) const SMALL_MODEL: &str = "haiku";

pub(super) static SPEC: CliSpec = CliSpec {
    program: "claude",
    engine: Engine::ClaudeCode,
    analyzer_kind: AnalyzerKind::Claude,
    login_command: "claude auth login",
    reports_cost: true,
    parse_version: |line| line.strip_suffix(" (Claude Code)"),
    parse_output: output::parse_output,
};
