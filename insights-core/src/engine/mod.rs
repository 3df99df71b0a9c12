//! The table of supported engines. An engine is a coding agent whose transcripts can be parsed.

mod claude;
mod codex;
mod copilot;
mod fact;
mod gemini;
mod kiro;
mod opencode;
mod spec;

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::fact::Fact;
pub use self::spec::{
    CacheLifetimeKeys, CompactionSetting, EngineSpec, InstructionLookup, InstructionSpec,
    OutputLimitSetting, RuleDirectory, SettingsFormat,
};

/// Defines [`Engine`] from rows of variant, index number, serialized id and specification.
macro_rules! define_engines {
    ($($(#[$attribute:meta])* $variant:ident, $number:tt, $id:tt, $spec:path;)*) => {
        /// A coding agent whose transcripts can be parsed.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema, Encode, Decode)]
        #[cbor(index_only)]
        #[expect(missing_docs, reason = "the variants are product names")]
        pub enum Engine {
            $($(#[$attribute])* #[serde(rename = $id)] #[n($number)] $variant,)*
        }

        impl Engine {
            /// Every engine.
            pub const ALL: [Engine; [$($id),*].len()] = [$(Engine::$variant),*];

            /// Returns the serialized name.
            pub fn id(self) -> &'static str {
                match self { $(Engine::$variant => $id,)* }
            }

            /// Returns the engine's capabilities, file names and settings.
            pub fn spec(self) -> &'static EngineSpec {
                match self { $(Engine::$variant => &$spec,)* }
            }
        }
    };
}

// Numbers and ids are stored in users' files. Append new rows, and never change an existing one.
define_engines! {
    #[default]
    ClaudeCode, 0, "cc", claude::SPEC;
    Codex, 1, "codex", codex::SPEC;
    OpenCode, 2, "opencode", opencode::SPEC;
    Copilot, 3, "copilot", copilot::SPEC;
    Gemini, 4, "gemini", gemini::SPEC;
    Kiro, 5, "kiro", kiro::SPEC;
}

impl Engine {
    /// Returns the product name.
    pub fn display_name(self) -> &'static str {
        self.spec().display_name
    }

    /// Returns `false` if the engine's transcripts never contain `fact`.
    pub fn can_record(self, fact: Fact) -> bool {
        !self.spec().unrecorded_facts.contains(&fact)
    }
}

impl std::str::FromStr for Engine {
    type Err = String;

    fn from_str(text: &str) -> Result<Engine, String> {
        let name = text.to_lowercase();
        let has_name =
            |engine: &Engine| engine.id() == name || engine.spec().aliases.contains(&&*name);
        Engine::ALL.into_iter().find(has_name).ok_or_else(|| {
            format!("`{text}` is not an engine; use {}", Engine::ALL.map(Engine::id).join(", "))
        })
    }
}
