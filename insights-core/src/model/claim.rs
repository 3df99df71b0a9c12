//! A finding that has not been validated, as a model or a scan produces it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::{Confidence, Statistic};
use super::waste_kind::WasteKind;

/// The maximum number of words in the first sentence of an action.
pub const MAX_LEAD_WORDS: usize = 15;
/// The maximum number of findings in a set.
pub const MAX_FINDINGS: usize = 64;

/// One unchecked finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// Unique within the reply.
    #[schemars(regex(pattern = "^[A-Za-z0-9._:-]{1,128}$"))]
    pub id: String,
    /// The kind of waste.
    pub kind: WasteKind,
    /// The statistics that it rests on.
    #[schemars(length(min = 1, max = 16))]
    pub evidence: Vec<Citation>,
    /// Why the statistics look this way.
    pub cause: String,
    /// What to change, then any detail.
    pub action: String,
    /// How sure the analyst is.
    pub confidence: Confidence,
}

/// A statistic as the analyst quotes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Citation {
    /// A path such as `sessions[0].totals.prompt`.
    pub stats_key: String,
    /// The value at that path.
    pub value: Statistic,
}
