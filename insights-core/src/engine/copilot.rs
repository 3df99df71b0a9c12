//! The specification of Copilot CLI.

use super::{EngineSpec, InstructionLookup, InstructionSpec};

const INSTRUCTIONS: InstructionSpec = InstructionSpec {
    project_file: "AGENTS.md",
    global_file: "copilot-instructions.md",
    project_directory: ".github",
    rule_directory: None,
    lookup: InstructionLookup::AgentsFile { engine_file: ".github/copilot-instructions.md" },
};

pub(super) static SPEC: EngineSpec = EngineSpec {
    session_id_variable: Some("COPILOT_AGENT_SESSION_ID"),
    marker_variable: Some("COPILOT_CLI"),
    ..EngineSpec::new("Copilot CLI", INSTRUCTIONS)
};
