//! The specification of Kiro.

use super::{EngineSpec, Fact, InstructionLookup, InstructionSpec, RuleDirectory};

const INSTRUCTIONS: InstructionSpec = InstructionSpec {
    project_file: "AGENTS.md",
    global_file: "steering/AGENTS.md",
    project_directory: ".kiro",
    rule_directory: Some(RuleDirectory::Steering),
    lookup: InstructionLookup::AgentsFile { engine_file: ".kiro/steering/AGENTS.md" },
};

pub(super) static SPEC: EngineSpec = EngineSpec {
    unrecorded_facts: &[Fact::Tokens, Fact::Compactions, Fact::Skills],
    session_id_variable: Some("KIRO_SESSION_ID"),
    ..EngineSpec::new("Kiro", INSTRUCTIONS)
};
