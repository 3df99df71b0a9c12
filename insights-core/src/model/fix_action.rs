//! The actions that fix findings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The action that `insights fix` would apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[schemars(rename = "Remedy")]
pub enum FixAction {
    /// Change the engine's settings.
    Setting {
        /// The keys to set.
        values: Vec<SettingAssignment>,
    },
    /// Add a fixed rule to the agent's instructions.
    Rule {
        /// The rule to add.
        rule: InstructionTemplate,
    },
    /// No automatic fix exists; the user must make the change.
    #[serde(rename = "habit")]
    Manual,
}

impl FixAction {
    pub(crate) fn from_setting(key: &str, value: impl Into<Value>) -> FixAction {
        FixAction::Setting {
            values: vec![SettingAssignment { path: vec![key.to_owned()], value: value.into() }],
        }
    }
}

/// One key of a settings file, and its new value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Assignment")]
pub struct SettingAssignment {
    /// The key's path: the keys of the enclosing objects, followed by the key itself.
    pub path: Vec<String>,
    /// The value.
    pub value: Value,
}

/// An instruction for an agent. Its text is constant, so no transcript can inject text into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Rule")]
pub enum InstructionTemplate {
    /// Prevents repeated reads.
    ReadOnce,
    /// Prevents oversized results.
    ReadNarrowly,
    /// Prevents polling.
    WaitOnce,
    /// Prevents failed edits.
    EditFromFreshText,
    /// Prevents retrying a failed command unchanged.
    DiagnoseBeforeRetry,
    /// Prevents subagents that make no tool calls.
    DelegateRealWork,
    /// Prevents commands that hang.
    BoundCommands,
}

impl InstructionTemplate {
    /// Returns the name used in the markers that delimit the instruction, and its text.
    pub fn name_and_text(self) -> (&'static str, &'static str) {
        match self {
            InstructionTemplate::ReadOnce => (
                "read-once",
                "Do not repeat a read or a search whose result is already in this conversation, \
                 unless the files have changed since.",
            ),
            InstructionTemplate::ReadNarrowly => (
                "read-narrowly",
                "Keep tool results small. Search a large file first and read only the lines you need. \
                 Filter long command output, or save it to a file and search that.",
            ),
            InstructionTemplate::WaitOnce => (
                "wait-once",
                "Do not poll. Wait for a long command or a subagent with one call and the longest \
                 timeout allowed, or do other work until it reports back.",
            ),
            InstructionTemplate::EditFromFreshText => (
                "edit-from-fresh-text",
                "Read the lines that you are about to edit, again if a command or formatter may have \
                 changed them. If an edit fails, read before you try again.",
            ),
            InstructionTemplate::DiagnoseBeforeRetry => (
                "diagnose-before-retry",
                "When a command fails, read the error and change something before you run it again. \
                 If you cannot tell what to change, ask.",
            ),
            InstructionTemplate::DelegateRealWork => (
                "delegate-real-work",
                "Start a subagent only for work that needs tools. Answer other questions yourself.",
            ),
            InstructionTemplate::BoundCommands => (
                "bound-commands",
                "Give every command that could hang a timeout and its non-interactive flags. \
                 Run servers and watchers in the background.",
            ),
        }
    }
}
