//! Everything that is specific to Codex.

mod arguments;
mod catalog;
mod output;
mod sandbox_bypass;
mod subcommand;
mod tool_check;

use insights_core::engine::Engine;
use insights_core::model::finding::AnalyzerKind;

pub(super) use self::arguments::{build_no_tools_invocation, build_read_only_invocation};
pub(super) use self::catalog::find_small_model;
pub(super) use self::tool_check::{attribute_to_version, verify_no_tools};
use super::spec::CliSpec;

pub(super) static SPEC: CliSpec = CliSpec {
    program: "codex",
    engine: Engine::Codex,
    analyzer_kind: AnalyzerKind::Codex,
    login_command: "codex login",
    reports_cost: false,
    parse_version: |line| line.strip_prefix("codex-cli "),
    parse_output: output::parse_output,
};
