//! The specification of OpenCode.

use super::{EngineSpec, InstructionLookup, InstructionSpec};

const INSTRUCTIONS: InstructionSpec = InstructionSpec {
    project_file: "AGENTS.md",
    global_file: "AGENTS.md",
    project_directory: ".opencode",
    rule_directory: None,
    lookup: InstructionLookup::FirstExistingFile,
};

pub(super) static SPEC: EngineSpec =
    EngineSpec { marker_variable: Some("OPENCODE"), ..EngineSpec::new("OpenCode", INSTRUCTIONS) };
