//! The fields that a scan adds to a finding set and to each finding.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::fix_action::FixAction;
use super::record::{Record, UnpricedRow, WasteRow};
use super::waste_cause::WasteCause;
use super::waste_kind::WasteKind;
use crate::base::hash::Hash64;
use crate::base::money::round_usd;
use crate::base::time::Millis;
use crate::engine::Engine;

/// The spend of a period, its breakdown by kind of waste, and the result of each check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Summary")]
pub struct ScanSummary {
    /// The total spend.
    pub spend: Spend,
    /// The spend by kind of waste, in descending order. The last entry, `other`, is the spend that
    /// no rule attributes.
    pub breakdown: Vec<KindSpend>,
    /// The result of each check.
    pub checks: Vec<Check>,
    /// The data that the totals omit.
    #[serde(rename = "leftOut")]
    pub omissions: Omissions,
}

/// The total tokens and cost of the requests in a period.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spend {
    /// Prompt and output tokens.
    pub tokens: u64,
    /// The cost at API list prices; absent if no request has a price.
    pub cost_usd: Option<f64>,
    /// The date of the price table.
    pub price_date: String,
}

/// The data that totals omit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "LeftOut")]
pub struct Omissions {
    /// Models whose tokens are counted but have no price.
    pub unpriced: Vec<UnpricedRow>,
    /// The number of requests whose output tokens are only partially recorded.
    pub lower_bound_requests: u64,
    /// The number of lines that could not be parsed.
    #[serde(rename = "damagedLines")]
    pub invalid_line_count: u64,
    /// The number of files that could not be read.
    pub unread_files: u64,
}

/// The spend attributed to one kind of waste.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Share")]
pub struct KindSpend {
    /// The kind of waste.
    pub kind: WasteKind,
    /// The attributed tokens, cost and time.
    #[serde(flatten)]
    pub amount: Amount,
}

/// Tokens, cost and duration. A value that was not measured is absent.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Amount {
    /// Tokens billed.
    pub tokens: Option<u64>,
    /// The cost at API list prices.
    pub cost_usd: Option<f64>,
    /// The duration in milliseconds.
    pub ms: Option<Millis>,
}

impl Amount {
    /// Returns the sum of `rows`.
    pub fn from_rows<'a>(rows: impl IntoIterator<Item = &'a WasteRow>) -> Amount {
        fn add_optional<T>(a: Option<T>, b: Option<T>, sum: fn(T, T) -> T) -> Option<T> {
            a.into_iter().chain(b).reduce(sum)
        }
        let total = rows.into_iter().fold(Amount::default(), |total, row| Amount {
            tokens: add_optional(total.tokens, row.tokens, u64::saturating_add),
            cost_usd: add_optional(total.cost_usd, row.cost_usd, |a, b| a + b),
            ms: add_optional(total.ms, row.ms, Millis::saturating_add),
        });
        Amount { cost_usd: total.cost_usd.map(round_usd), ..total }
    }

    /// Returns a key that sorts by cost, then tokens, then duration, in descending order.
    pub fn sort_key(&self) -> impl Ord + use<> {
        std::cmp::Reverse((self.cost_usd.map(|usd| (usd * 1e8) as i64), self.tokens, self.ms))
    }
}

/// The result of checking for one kind of waste.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// The kind of waste.
    pub kind: WasteKind,
    /// The result.
    pub state: CheckState,
    /// The number of sessions that have the required data.
    pub sessions: usize,
    /// The reason that some or all sessions lack the required data.
    pub reason: Option<String>,
}

/// The result of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckState {
    /// The check produced a finding.
    Finding,
    /// The check found no waste above its threshold.
    Clean,
    /// No session has the required data.
    NotAssessed,
}

/// The fields that a scan adds to a finding.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Measured")]
pub struct ScanMetrics {
    /// Identifies the finding across scans.
    pub key: FindingKey,
    /// The waste, measured from recorded token counts.
    pub waste: Amount,
    /// The saving of the fix, estimated by a replay.
    pub saving_usd: Option<f64>,
    /// The number of sessions in which the waste occurred.
    pub sessions: usize,
    /// The number of sessions checked: those of the key's engine, and of its project if it has one.
    pub of_sessions: usize,
    /// The action that `insights fix` would apply.
    pub fix: FixAction,
    /// The setting or rule in the user's configuration that already fixes the finding, if any.
    pub already_fixed: Option<String>,
}

/// The identity of a finding.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Key")]
pub struct FindingKey {
    /// The kind of waste.
    pub kind: WasteKind,
    /// The cause, for kinds that have several.
    #[schemars(with = "Option<String>")]
    pub cause: Option<WasteCause>,
    /// The engine.
    pub engine: Engine,
    /// The project; absent if the fix applies to all projects.
    pub project: Option<String>,
    /// The affected tool, program or agents.
    pub subject: Option<String>,
}

impl FindingKey {
    /// Returns `true` if the session of `record` could have produced a finding with this key.
    pub fn applies_to(&self, record: &Record) -> bool {
        !record.investigation
            && record.engine == self.engine
            && self.project.as_deref().is_none_or(|project| project == record.project_name())
    }

    /// Returns a short finding id that is stable across scans.
    pub fn id(&self) -> String {
        let parts = [
            self.cause.as_ref().map(WasteCause::name),
            Some(self.engine.id()),
            self.project.as_deref(),
            self.subject.as_deref(),
        ];
        let hash = parts.iter().fold(Hash64::from_bytes(self.kind.name()), |hash, part| {
            hash.combine(Hash64::from_bytes(part.unwrap_or_default()))
        });
        format!("{}-{:06x}", self.kind.name(), hash.0 >> 40)
    }
}
