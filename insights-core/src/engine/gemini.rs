//! The specification of Gemini CLI.

use super::{EngineSpec, Fact, InstructionLookup, InstructionSpec};

const INSTRUCTIONS: InstructionSpec = InstructionSpec {
    project_file: "GEMINI.md",
    global_file: "GEMINI.md",
    project_directory: ".gemini",
    rule_directory: None,
    lookup: InstructionLookup::ConfiguredFileName,
};

pub(super) static SPEC: EngineSpec = EngineSpec {
    unrecorded_facts: &[Fact::ToolDurations, Fact::Compactions],
    compact_command: "/compress",
    marker_variable: Some("GEMINI_CLI"),
    ..EngineSpec::new("Gemini CLI", INSTRUCTIONS)
};
