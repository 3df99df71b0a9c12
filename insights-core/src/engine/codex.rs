//! The specification of Codex.

use super::{
    CompactionSetting, EngineSpec, Fact, InstructionLookup, InstructionSpec, OutputLimitSetting,
    SettingsFormat,
};

const INSTRUCTIONS: InstructionSpec = InstructionSpec {
    project_file: "AGENTS.md",
    global_file: "AGENTS.md",
    project_directory: ".agents",
    rule_directory: None,
    lookup: InstructionLookup::OverrideFile,
};

pub(super) static SPEC: EngineSpec = EngineSpec {
    unrecorded_facts: &[Fact::Skills],
    session_id_variable: Some("CODEX_THREAD_ID"),
    settings_format: Some(SettingsFormat::CodexToml),
    compaction_setting: Some(CompactionSetting {
        key: "model_auto_compact_token_limit",
        reserve_tokens: 0,
        small_window_tokens: None,
    }),
    output_limit_setting: Some(OutputLimitSetting {
        key: "tool_output_token_limit",
        recommended_value: 5_000,
        description: "tool output",
    }),
    ..EngineSpec::new("Codex", INSTRUCTIONS)
};
