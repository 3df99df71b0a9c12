//! The specification of Claude Code.

use super::{
    CacheLifetimeKeys, CompactionSetting, EngineSpec, InstructionLookup, InstructionSpec,
    OutputLimitSetting, RuleDirectory, SettingsFormat,
};

const INSTRUCTIONS: InstructionSpec = InstructionSpec {
    project_file: "CLAUDE.md",
    global_file: "CLAUDE.md",
    project_directory: ".claude",
    rule_directory: Some(RuleDirectory::Rules),
    lookup: InstructionLookup::ClaudeHierarchy,
};

pub(super) static SPEC: EngineSpec = EngineSpec {
    aliases: &["claude", "claude-code"],
    has_end_time: false,
    has_context_spikes: true,
    has_explicit_caching: true,
    new_session_command: Some("/clear"),
    context_command: Some("/context"),
    session_id_variable: Some("CLAUDE_CODE_SESSION_ID"),
    settings_format: Some(SettingsFormat::ClaudeJson),
    compaction_setting: Some(CompactionSetting {
        key: "autoCompactWindow",
        reserve_tokens: 33_000,
        small_window_tokens: Some(200_000),
    }),
    output_limit_setting: Some(OutputLimitSetting {
        key: "bashOutputMaxChars",
        recommended_value: 15_000,
        description: "command output",
    }),
    cache_lifetime_keys: Some(CacheLifetimeKeys {
        main_agent: "promptCacheTtl",
        subagents: "subagentPromptCacheTtl",
    }),
    ..EngineSpec::new("Claude Code", INSTRUCTIONS)
};
