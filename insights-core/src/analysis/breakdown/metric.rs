//! The per-session metrics that can be computed from a record.

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::scan::missing_data_reason;
use crate::base::text::{format_abbreviated, format_duration, format_usd};
use crate::cost::waste::find_rule;
use crate::engine::Fact;
use crate::model::record::{Record, WasteRow};
use crate::model::scan_summary::Amount;
use crate::model::waste_kind::WasteKind;

/// A quantity that is measured for each session.
#[derive(Clone, Debug)]
pub struct Metric {
    /// The identifier, such as `cost` or `waste.polling`.
    pub name: String,
    /// A short display name.
    pub label: String,
    /// A one-sentence description.
    pub description: String,
    /// The unit of the values.
    pub unit: Unit,
    source: MetricSource,
}

#[derive(Clone, Copy, Debug)]
enum MetricSource {
    Field(ReadFn),
    Waste(WasteKind),
    /// 1 if the session has this kind of waste, otherwise 0.
    Occurrence(WasteKind),
}

type ReadFn = fn(&Record) -> Option<f64>;

/// The unit of a metric's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// US dollars at API list prices.
    #[serde(rename = "USD")]
    Usd,
    /// Tokens.
    Tokens,
    /// Milliseconds.
    Ms,
    /// A dimensionless count.
    Count,
    /// A fraction, displayed as a percentage.
    #[serde(rename = "%")]
    Percent,
}

impl Unit {
    /// Formats `value` for display. For `Percent`, `value` is a fraction from 0 to 1.
    pub fn format_value(self, value: f64) -> String {
        match self {
            Unit::Usd => format_usd(value),
            Unit::Tokens => format!("{} tokens", format_abbreviated(value.round() as u64)),
            Unit::Ms => format_duration(value as i64),
            Unit::Count => ((value * 10.0).round() / 10.0).to_string(),
            Unit::Percent => {
                format!("{:.*}%", usize::from(value > 0.0 && value < 0.095), value * 100.0)
            }
        }
    }
}

#[rustfmt::skip]
const FIELD_METRICS: [(&str, &str, Unit, &str, ReadFn); 13] = [
    ("cost", "Cost", Unit::Usd, "What a session cost at API list prices.",
        |record| record.totals.cost_usd.filter(|_| record.unpriced.is_empty())),
    ("tokens", "Tokens", Unit::Tokens, "Prompt and output tokens, cached ones included.",
        |record| recorded_tokens(record, record.totals.prompt.saturating_add(record.totals.output))),
    ("prompt-tokens", "Prompt tokens", Unit::Tokens, "Prompt tokens, summed over requests.",
        |record| recorded_tokens(record, record.totals.prompt)),
    ("output-tokens", "Output tokens", Unit::Tokens, "Output tokens, reasoning included.",
        |record| recorded_tokens(record, record.totals.output)),
    ("cache-ratio", "Cache ratio", Unit::Percent, "The share of prompt tokens read from the cache.",
        |record| checked_ratio(record.totals.cache_read? as f64, record.totals.prompt as f64)),
    ("duration", "Duration", Unit::Ms, "From a session's first reply to its last event, breaks included.",
        |record| Some(record.timing.wall_ms? as f64)),
    ("requests", "Requests", Unit::Count, "Requests to a model.",
        |record| Some(record.totals.requests? as f64)),
    ("tool-calls", "Tool calls", Unit::Count, "Tool calls of all agents.",
        |record| Some(count_calls(record))),
    ("failure-rate", "Failure rate", Unit::Percent, "The share of tool calls that failed, and were not denied or stopped.",
        |record| checked_ratio(count_failures(record)?, count_calls(record))),
    ("compactions", "Compactions", Unit::Count, "How often the context was summarised.",
        |record| Some(count_compactions(record)? as f64)),
    ("subagents", "Subagents", Unit::Count, "Subagents that were started.",
        |record| Some(record.totals.subagents as f64)),
    ("context-fill", "Context fill", Unit::Percent, "The share of the context window in use at the end.",
        |record| record.totals.context_fill),
    ("waste", "Waste", Unit::Usd, "What all waste cost, but for the start-up prompt.",
        |record| sum_waste_usd(record, |row| row.kind != WasteKind::StartupOverhead)),
];

impl Metric {
    /// Returns all metrics: the record's fields, then the occurrence of each kind of waste, then
    /// its cost.
    pub fn all() -> Vec<Metric> {
        let field_metric =
            |(name, label, unit, description, read): (&str, &str, Unit, &str, ReadFn)| Metric {
                name: name.to_owned(),
                label: label.to_owned(),
                description: description.to_owned(),
                unit,
                source: MetricSource::Field(read),
            };
        let occurrence_metric = |kind: WasteKind| {
            Some(Metric {
                name: kind.name().to_owned(),
                label: kind.title().to_owned(),
                description: format!(
                    "The share of sessions that {}.",
                    find_rule(kind)?.occurrence_label()?
                ),
                unit: Unit::Percent,
                source: MetricSource::Occurrence(kind),
            })
        };
        let waste_metric = |kind: WasteKind| {
            let (unit, quantity) =
                if kind == WasteKind::Stall { (Unit::Ms, "Time") } else { (Unit::Usd, "Cost") };
            Metric {
                name: format!("waste.{}", kind.name()),
                label: format!("{quantity} of {}", kind.title().to_lowercase()),
                description: format!("What a session lost to {}.", kind.title().to_lowercase()),
                unit,
                source: MetricSource::Waste(kind),
            }
        };
        let kinds = WasteKind::ALL.into_iter().filter(|&kind| kind != WasteKind::Other);
        FIELD_METRICS
            .into_iter()
            .map(field_metric)
            .chain(kinds.clone().filter_map(occurrence_metric))
            .chain(kinds.map(waste_metric))
            .collect()
    }

    /// Returns the metric's value for `record`, or `None` if the record lacks the data.
    pub fn evaluate(&self, record: &Record) -> Option<f64> {
        match self.source {
            MetricSource::Field(read) => read(record),
            MetricSource::Occurrence(kind) => {
                has_waste(record, kind).map(|occurs| u8::from(occurs).into())
            }
            MetricSource::Waste(kind) if missing_data_reason(kind, record).is_some() => None,
            MetricSource::Waste(WasteKind::Stall) => {
                Some(sum_waste(record, |row| row.kind == WasteKind::Stall)?.ms.unwrap_or(0) as f64)
            }
            MetricSource::Waste(kind) => sum_waste_usd(record, |row| row.kind == kind),
        }
    }

    /// Returns the verb phrase of an occurrence metric, such as "had edits fail", or `None` for
    /// other metrics.
    pub(super) fn occurrence_label(&self) -> Option<&'static str> {
        if let MetricSource::Occurrence(kind) = self.source {
            find_rule(kind)?.occurrence_label()
        } else {
            None
        }
    }
}

fn checked_ratio(numerator: f64, denominator: f64) -> Option<f64> {
    (denominator > 0.0).then(|| numerator / denominator)
}

/// Returns `count`, or `None` if both token totals are zero, which means that the engine records no
/// tokens.
fn recorded_tokens(record: &Record, count: u64) -> Option<f64> {
    (record.totals.prompt > 0 || record.totals.output > 0).then_some(count as f64)
}

fn count_calls(record: &Record) -> f64 {
    record.tools.iter().fold(0.0, |total, tool| total + tool.calls as f64)
}

/// Returns the number of failed calls, excluding denied and interrupted calls, or `None` if it is
/// unknown.
pub(super) fn count_failures(record: &Record) -> Option<f64> {
    record.tools.iter().try_fold(0.0, |total, tool| {
        Some(
            total
                + [tool.denied, tool.interrupted]
                    .into_iter()
                    .flatten()
                    .fold(tool.errors?, u64::saturating_sub) as f64,
        )
    })
}

/// Returns the number of compactions, or `None` if the engine does not record them.
pub(super) fn count_compactions(record: &Record) -> Option<u64> {
    record.engine.can_record(Fact::Compactions).then_some(record.totals.compactions)
}

pub(super) fn has_waste(record: &Record, kind: WasteKind) -> Option<bool> {
    let rows = record.waste.as_ref().filter(|_| missing_data_reason(kind, record).is_none())?;
    Some(rows.iter().any(|row| row.kind == kind))
}

fn sum_waste(record: &Record, filter: impl Fn(&WasteRow) -> bool) -> Option<Amount> {
    Some(Amount::from_rows(record.waste.as_ref()?.iter().filter(|row| filter(row))))
}

fn sum_waste_usd(record: &Record, filter: impl Fn(&WasteRow) -> bool) -> Option<f64> {
    let is_priced =
        record.totals.cost_usd.is_some() && record.unpriced.is_empty() && record.totals.prompt > 0;
    Some(sum_waste(record, filter).filter(|_| is_priced)?.cost_usd.unwrap_or(0.0))
}
