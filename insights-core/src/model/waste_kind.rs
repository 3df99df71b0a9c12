//! The kinds of waste.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Defines [`WasteKind`] from rows of variant, serialized name and display title.
macro_rules! define_waste_kinds {
    ($($(#[$attribute:meta])* $variant:ident, $name:tt, $title:literal;)*) => {
        /// A kind of waste.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[schemars(rename = "Kind")]
        pub enum WasteKind {
            $($(#[$attribute])* #[serde(rename = $name)] $variant,)*
        }

        impl WasteKind {
            /// Every kind.
            pub const ALL: [WasteKind; [$($name),*].len()] = [$(WasteKind::$variant),*];

            /// Returns the serialized name.
            pub fn name(self) -> &'static str {
                match self { $(WasteKind::$variant => $name,)* }
            }

            /// Returns the label that is displayed to users.
            pub fn title(self) -> &'static str {
                match self { $(WasteKind::$variant => $title,)* }
            }
        }
    };
}

// Each kind but `Other` has a rule in `cost/waste/rules`. Output lists the kinds in this order.
define_waste_kinds! {
    /// The same content was read repeatedly.
    ReReadLoop, "re-read-loop", "Repeated reads";
    /// Edits failed and were retried.
    ChurnChain, "churn-chain", "Failed edits";
    /// Large results filled the context.
    ContextChurn, "context-churn", "Oversized results";
    /// A call hung.
    Stall, "stall", "Stalls";
    /// A subagent made no tool call.
    SilentSubagent, "silent-subagent", "Idle subagents";
    /// The context was compacted.
    Compaction, "compaction", "Compactions";
    /// Previously cached tokens were billed as uncached.
    CacheMiss, "cache-miss", "Cache rebuilds";
    /// Requests were sent with a very long context.
    DeepContext, "deep-context", "Deep context";
    /// The start-up prompt was billed on every request.
    StartupOverhead, "startup-overhead", "Start-up prompt";
    /// Requests only polled for other work.
    Polling, "polling", "Polling";
    /// A command failed repeatedly.
    FailingCommand, "failing-command", "Failed commands";
    /// Any other spend or finding.
    #[default]
    Other, "other", "The rest";
}

impl std::str::FromStr for WasteKind {
    type Err = String;

    fn from_str(text: &str) -> Result<WasteKind, String> {
        (WasteKind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text))).ok_or_else(
            || {
                format!(
                    "`{text}` is not a waste kind; the kinds are {}",
                    WasteKind::ALL.map(WasteKind::name).join(", ")
                )
            },
        )
    }
}
