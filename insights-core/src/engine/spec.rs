//! The properties in which engines differ, apart from their transcript formats.

use super::fact::Fact;

/// The capabilities, file names and settings of one engine.
#[derive(Debug)]
pub struct EngineSpec {
    /// The product name.
    pub display_name: &'static str,
    /// The names that `--engine` accepts besides the id, in lowercase.
    pub aliases: &'static [&'static str],
    /// The facts that its transcripts never contain.
    pub unrecorded_facts: &'static [Fact],
    /// Whether a record gets `endedAt`. Agent Deck's format omits it for Claude Code.
    pub has_end_time: bool,
    /// Whether a record lists context spikes. Agent Deck's format has them only for Claude Code.
    pub has_context_spikes: bool,
    /// Whether its provider caches only the tokens that it bills as cache writes.
    pub has_explicit_caching: bool,
    /// The slash command that compacts the context.
    pub compact_command: &'static str,
    /// The slash command that advice recommends for starting a new session.
    pub new_session_command: Option<&'static str>,
    /// The slash command that lists the contents of the context.
    pub context_command: Option<&'static str>,
    /// The environment variable in which it passes the session id to the commands that it runs.
    pub session_id_variable: Option<&'static str>,
    /// An environment variable that identifies the engine, but not the session, to those commands.
    pub marker_variable: Option<&'static str>,
    /// Its instruction files.
    pub instructions: InstructionSpec,
    /// The format of its settings files, if `insights` reads and edits them.
    pub settings_format: Option<SettingsFormat>,
    /// The setting that makes it compact at a given context size.
    pub compaction_setting: Option<CompactionSetting>,
    /// The setting that truncates the output of shell commands.
    pub output_limit_setting: Option<OutputLimitSetting>,
    /// The settings that select the lifetime of the prompt cache.
    pub cache_lifetime_keys: Option<CacheLifetimeKeys>,
}

impl EngineSpec {
    /// Returns the specification of an engine that records every fact and has no optional feature.
    pub(super) const fn new(display_name: &'static str, instructions: InstructionSpec) -> Self {
        EngineSpec {
            display_name,
            aliases: &[],
            unrecorded_facts: &[],
            has_end_time: true,
            has_context_spikes: false,
            has_explicit_caching: false,
            compact_command: "/compact",
            new_session_command: None,
            context_command: None,
            session_id_variable: None,
            marker_variable: None,
            instructions,
            settings_format: None,
            compaction_setting: None,
            output_limit_setting: None,
            cache_lifetime_keys: None,
        }
    }
}

/// The locations from which an engine loads instructions.
#[derive(Debug)]
pub struct InstructionSpec {
    /// The usual name of a project's instruction file.
    pub project_file: &'static str,
    /// The instruction file for all projects, relative to the engine's settings directory.
    pub global_file: &'static str,
    /// The subdirectory of a project that contains skills and agent profiles.
    pub project_directory: &'static str,
    /// The subdirectory, of that and of the settings directory, that contains rule files.
    pub rule_directory: Option<RuleDirectory>,
    /// How it chooses among several instruction files.
    pub lookup: InstructionLookup,
}

/// A directory of Markdown files that an engine loads in addition to its instruction file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleDirectory {
    /// `rules/`, whose files need no front matter.
    Rules,
    /// `steering/`, whose files declare `inclusion` in their front matter.
    Steering,
}

/// An algorithm by which an engine selects instruction files. `insights-store` implements each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionLookup {
    /// Loads `AGENTS.md`, and also a file that only this engine reads.
    AgentsFile {
        /// The path of that file, relative to the project.
        engine_file: &'static str,
    },
    /// Loads `CLAUDE.md` from every ancestor directory, or `AGENTS.md` if there is none.
    ClaudeHierarchy,
    /// Loads the first of `AGENTS.override.md`, `AGENTS.md` and the configured fallback names.
    OverrideFile,
    /// Loads the first of `AGENTS.md`, `CLAUDE.md` and `CONTEXT.md`.
    FirstExistingFile,
    /// Loads the file that the `context.fileName` setting names, by default `GEMINI.md`.
    ConfiguredFileName,
}

/// The syntax and precedence of an engine's settings files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsFormat {
    /// `settings.json`, which managed, local and project files and environment variables override.
    ClaudeJson,
    /// `config.toml`, which profiles and the file of a trusted project override.
    CodexToml,
}

/// The setting that triggers automatic compaction.
#[derive(Clone, Copy, Debug)]
pub struct CompactionSetting {
    /// The settings key.
    pub key: &'static str,
    /// The engine compacts this many tokens below the setting's value.
    pub reserve_tokens: u64,
    /// The window size of the engine's smaller models, if any value of the setting also makes those
    /// compact `reserve_tokens` below that size.
    pub small_window_tokens: Option<u64>,
}

impl CompactionSetting {
    /// Returns the largest context that a model with a small window reaches once the key is set.
    pub fn small_window_limit(self) -> Option<u64> {
        self.small_window_tokens.map(|tokens| tokens - self.reserve_tokens)
    }
}

/// The setting that limits the size of a tool result.
#[derive(Clone, Copy, Debug)]
pub struct OutputLimitSetting {
    /// The settings key.
    pub key: &'static str,
    /// The value to recommend, in the setting's own unit.
    pub recommended_value: u64,
    /// What the setting limits, as a noun phrase for advice.
    pub description: &'static str,
}

/// The settings keys that select a five-minute or a one-hour prompt cache.
#[derive(Clone, Copy, Debug)]
pub struct CacheLifetimeKeys {
    /// The key for the main agent.
    pub main_agent: &'static str,
    /// The key for subagents.
    pub subagents: &'static str,
}
