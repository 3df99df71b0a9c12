//! The causes of waste, for the kinds that have several.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

/// The cause of a waste row. It is serialized as its [name](WasteCause::name), and sorted by it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum WasteCause {
    /// A cache miss after a gap longer than the cache lifetime.
    Idle,
    /// A cache miss after a model change.
    ModelSwitch,
    /// Any other cache miss for which the provider reported no reason.
    PrefixChange,
    /// A cache miss that the provider attributed to a model change.
    ModelChanged,
    /// A cache miss that the provider attributed to a change of the tool definitions.
    ToolsChanged,
    /// A cache miss that the provider attributed to a change of the system prompt.
    SystemChanged,
    /// A command failed again with no edit in between.
    Retried,
    /// A command failed and never succeeded in its session.
    NeverSucceeded,
    /// A name without a variant, such as another reason that a provider reported.
    Other(String),
}

impl WasteCause {
    /// Returns the serialized name.
    pub fn name(&self) -> &str {
        match self {
            WasteCause::Idle => "idle",
            WasteCause::ModelSwitch => "model-switch",
            WasteCause::PrefixChange => "prefix-change",
            WasteCause::ModelChanged => "model_changed",
            WasteCause::ToolsChanged => "tools_changed",
            WasteCause::SystemChanged => "system_changed",
            WasteCause::Retried => "retried",
            WasteCause::NeverSucceeded => "never-worked",
            WasteCause::Other(name) => name,
        }
    }
}

impl From<String> for WasteCause {
    fn from(name: String) -> WasteCause {
        use WasteCause::*;
        let causes = [
            Idle,
            ModelSwitch,
            PrefixChange,
            ModelChanged,
            ToolsChanged,
            SystemChanged,
            Retried,
            NeverSucceeded,
        ];
        causes.into_iter().find(|cause| cause.name() == name).unwrap_or(Other(name))
    }
}

impl From<WasteCause> for String {
    fn from(cause: WasteCause) -> String {
        cause.name().to_owned()
    }
}

impl Ord for WasteCause {
    fn cmp(&self, other: &WasteCause) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for WasteCause {
    fn partial_cmp(&self, other: &WasteCause) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
