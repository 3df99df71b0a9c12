//! Computes the statistics of one cell: the sessions that have the same dimension values.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::sample::Sample;
use super::{Definition, Dimension, MIN_SAMPLE_SIZE, OutcomeDimension, UNKNOWN, Unit};
use crate::base::text::pluralize;
use crate::model::record::{Coverage, Record};

/// The statistics of the sessions that have the same value in every dimension.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cell {
    /// The value of each dimension.
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    pub dims: IndexMap<Dimension, String>,
    /// The number of sessions.
    pub n: usize,
    /// The number of sessions that lack the metric.
    pub unknown: usize,
    /// The median of the known values or, for a kind of waste, the fraction of sessions in which it
    /// occurs.
    pub value: Option<f64>,
    /// The mean of the known values, if `value` is a median.
    pub mean: Option<f64>,
    /// The confidence interval of `value`; `null` if the sample is too small.
    pub interval: Option<[f64; 2]>,
    /// The position of `interval` relative to the baseline; `null` if it contains the baseline or
    /// the sample is small.
    pub signal: Option<Signal>,
    /// `true` if fewer than ten sessions have the metric.
    pub small_sample: bool,
    /// The content of the cell's card.
    pub blocks: Vec<Block>,
}

/// The direction in which a cell differs significantly from the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    /// The cell's value is above the baseline.
    Above,
    /// The cell's value is below the baseline.
    Below,
}

/// One element of a card.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[expect(missing_docs, reason = "the field names are self-explanatory")]
pub enum Block {
    /// A number. `scale` is `fraction_0_1` for a percentage.
    Metric {
        label: String,
        value: f64,
        unit: Unit,
        scale: Option<&'static str>,
        description: String,
    },
    /// The metric's value as a sentence.
    Text { label: String, text: String, description: String },
    /// The share of each value of an outcome. The shares sum to 1.
    Probability { label: String, outcomes: Vec<OutcomeShare>, description: String },
    /// The cell's `signal` as text.
    Badge { text: &'static str, tone: Tone },
    /// A warning about the sample.
    Note { text: String },
}

/// Whether a signal is favorable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(inline)]
pub enum Tone {
    /// The cell is better than the baseline.
    #[serde(rename = "pos")]
    Positive,
    /// The cell is worse than the baseline.
    #[serde(rename = "neg")]
    Negative,
}

/// The number and share of a cell's sessions that have one value of an outcome.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Share")]
pub struct OutcomeShare {
    /// The outcome's declared value.
    pub value: &'static str,
    /// The number of sessions with that value.
    pub n: usize,
    /// The share of the cell's sessions, from 0 to 1.
    pub share: f64,
}

impl Cell {
    /// Computes the cell for `records`. `alpha` is the significance level of its confidence
    /// interval.
    pub(super) fn new(
        definition: &Definition,
        dims: IndexMap<Dimension, String>,
        records: &[&Record],
        baseline: Option<f64>,
        alpha: f64,
    ) -> Cell {
        let metric = &definition.metric;
        let sample = Sample::from_records(metric, records.iter().copied());
        let (interval, small_sample) =
            (sample.confidence_interval(alpha), sample.size() < MIN_SAMPLE_SIZE);
        let signal =
            interval.zip(baseline).filter(|_| !small_sample).and_then(|([low, high], baseline)| {
                (low > baseline)
                    .then_some(Signal::Above)
                    .or((high < baseline).then_some(Signal::Below))
            });
        let unknown_count = records.len() - sample.size();
        let partial_count =
            records.iter().filter(|record| record.coverage != Coverage::Full).count();
        let notes = [
            (
                small_sample && sample.size() > 0,
                format!("Small sample: {}.", pluralize(sample.size(), "session")),
            ),
            (
                unknown_count > 0,
                format!("Unknown for {unknown_count} of {}.", pluralize(records.len(), "session")),
            ),
            (
                partial_count > 0,
                format!("{} could be read only in part.", pluralize(partial_count, "session")),
            ),
        ];
        let badge = signal.map(|signal| Block::Badge {
            text: if signal == Signal::Above { "Above baseline" } else { "Below baseline" },
            tone: if (signal == Signal::Above) == (metric.name == "cache-ratio") {
                Tone::Positive
            } else {
                Tone::Negative
            },
        });
        let mut blocks = build_metric_blocks(definition, &sample);
        blocks.extend(
            definition
                .outcomes
                .iter()
                .filter(|_| !records.is_empty())
                .flat_map(|outcome| build_outcome_blocks(definition, outcome, records)),
        );
        blocks.extend(badge);
        blocks.extend(
            notes.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| Block::Note { text }),
        );
        Cell {
            dims,
            n: records.len(),
            unknown: unknown_count,
            value: sample.point_estimate(),
            mean: sample.mean().filter(|_| metric.occurrence_label().is_none()),
            interval,
            signal,
            small_sample,
            blocks,
        }
    }
}

impl Block {
    /// Formats the block as one line of text.
    pub fn to_line(&self) -> String {
        match self {
            Block::Metric { label, value, unit, .. } => {
                format!("{label}: {}", unit.format_value(*value))
            }
            Block::Text { text, .. } | Block::Note { text } => text.clone(),
            Block::Badge { text, .. } => (*text).to_owned(),
            Block::Probability { label, outcomes, .. } => {
                let shares: Vec<_> = outcomes
                    .iter()
                    .map(|share| {
                        format!("{} {}", share.value, Unit::Percent.format_value(share.share))
                    })
                    .collect();
                format!("{label}: {}", shares.join(", "))
            }
        }
    }

    fn new_metric(label: String, value: f64, unit: Unit, description: String) -> Block {
        Block::Metric {
            label,
            value,
            unit,
            scale: (unit == Unit::Percent).then_some("fraction_0_1"),
            description,
        }
    }
}

fn build_metric_blocks(Definition { metric, .. }: &Definition, sample: &Sample) -> Vec<Block> {
    let Some((estimate, mean)) = sample.point_estimate().zip(sample.mean()) else {
        return Vec::new();
    };
    let metric_block = |label: &str, value, description_suffix: &str| {
        Block::new_metric(
            label.to_owned(),
            value,
            metric.unit,
            format!("{}{description_suffix}", metric.description),
        )
    };
    let (mut blocks, text) = match metric.occurrence_label() {
        Some(occurrence_label) => (
            vec![metric_block(&metric.label, estimate, "")],
            format!(
                "{} of {} {occurrence_label}",
                sample.sum(),
                pluralize(sample.size(), "session")
            ),
        ),
        None => (
            vec![
                metric_block("Median", estimate, " Half of the sessions are below this."),
                metric_block("Mean", mean, " This is the mean of the sessions."),
            ],
            format!(
                "{} in a typical session: {} (n={})",
                metric.label,
                metric.unit.format_value(estimate),
                sample.size()
            ),
        ),
    };
    blocks.push(Block::Text {
        label: metric.label.clone(),
        text,
        description: "The reading, over the sessions that have the metric.".to_owned(),
    });
    blocks
}

/// Returns a block with the share of each value of `outcome`, then blocks with the metric for each
/// value.
fn build_outcome_blocks(
    Definition { metric, .. }: &Definition,
    outcome: &OutcomeDimension,
    records: &[&Record],
) -> Vec<Block> {
    let (mut outcomes, mut metric_blocks) = (Vec::new(), Vec::new());
    for (value_index, &value) in (0..).map(Some).zip(outcome.values).chain([(None, &UNKNOWN)]) {
        let matching_records: Vec<_> = records
            .iter()
            .copied()
            .filter(|record| (outcome.classify)(record) == value_index)
            .collect();
        if value_index.is_some() || !matching_records.is_empty() {
            outcomes.push(OutcomeShare {
                value,
                n: matching_records.len(),
                share: matching_records.len() as f64 / records.len() as f64,
            });
        }
        let sample = Sample::from_records(metric, matching_records);
        let label =
            format!("{} where {} is {value} (n={})", metric.label, outcome.name, sample.size());
        metric_blocks.extend(sample.point_estimate().map(|estimate| {
            Block::new_metric(label, estimate, metric.unit, metric.description.clone())
        }));
    }
    let probability_block = Block::Probability {
        label: outcome.name.to_owned(),
        outcomes,
        description: format!("{}.", outcome.description),
    };
    [probability_block].into_iter().chain(metric_blocks).collect()
}
