//! Groups a metric by the attributes that are known when a session starts.

mod cell;
mod dimension;
mod metric;
mod sample;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::cell::{Block, Cell, OutcomeShare, Signal, Tone};
pub use self::dimension::{Dimension, OutcomeDimension, SessionAttributes, UNKNOWN};
pub use self::metric::{Metric, Unit};
use self::sample::Sample;
use crate::base::text::is_non_printable;
use crate::base::time::Zone;
use crate::model::record::Record;

/// A cell with fewer values than this has a small-sample note and no signal.
pub const MIN_SAMPLE_SIZE: usize = 10;
/// The maximum probability of a false signal in any cell of a breakdown.
const FAMILY_WISE_ALPHA: f64 = 0.05;
const MAX_PIN_NAME_CHARS: usize = 60;

/// The metric of a breakdown, and the dimensions to group it by.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The metric to measure.
    pub metric: Metric,
    /// The dimensions that define the cells.
    pub by: Vec<Dimension>,
    /// The requested outcome dimensions, which are reported in each cell's blocks.
    pub outcomes: Vec<&'static OutcomeDimension>,
}

/// An invalid metric, dimension or pin name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DefinitionError {
    /// No metric has this name.
    #[error("there is no metric `{0}`; the metrics are {all}", all = Metric::all().iter().map(|metric| &*metric.name).collect::<Vec<_>>().join(", "))]
    UnknownMetric(String),
    /// No dimension or outcome has this name.
    #[error(
        "there is no dimension `{0}`; the dimensions are {scopes}, and the outcomes {outcomes}",
        scopes = Dimension::ALL.map(|(_, name, _)| name).join(", "),
        outcomes = OutcomeDimension::ALL.iter().map(|outcome| outcome.name).collect::<Vec<_>>().join(", ")
    )]
    UnknownDimension(String),
    /// The pin name is empty, too long or contains hidden characters.
    #[error("a pin name must have 1 to {MAX_PIN_NAME_CHARS} visible characters")]
    InvalidPinName,
}

impl Definition {
    /// Parses `metric` and `dimensions`, ignoring case and punctuation. Duplicate dimensions are
    /// skipped.
    pub fn parse(metric: &str, dimensions: &[String]) -> Result<Definition, DefinitionError> {
        let normalize =
            |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let candidate = Metric::all()
            .into_iter()
            .find(|candidate| normalize(&candidate.name) == normalize(metric));
        let metric = candidate.ok_or_else(|| DefinitionError::UnknownMetric(metric.to_owned()))?;
        let (mut by, mut outcomes, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        for input in dimensions.iter().filter(|input| !input.trim().is_empty()) {
            let name = normalize(input);
            match Dimension::ALL.iter().find(|(_, candidate, _)| normalize(candidate) == name) {
                _ if seen.contains(&name) => {}
                Some((dimension, ..)) => by.push(*dimension),
                None => {
                    let outcome = OutcomeDimension::ALL
                        .iter()
                        .find(|outcome| normalize(outcome.name) == name);
                    outcomes.push(outcome.ok_or_else(|| {
                        DefinitionError::UnknownDimension(input.trim().to_owned())
                    })?);
                }
            }
            seen.push(name);
        }
        Ok(Definition { metric, by, outcomes })
    }

    /// Returns the names of the dimensions, followed by those of the outcomes.
    pub fn dimension_names(&self) -> Vec<String> {
        let names = self
            .by
            .iter()
            .map(|dimension| dimension.name())
            .chain(self.outcomes.iter().map(|outcome| outcome.name));
        names.map(str::to_owned).collect()
    }
}

/// Returns `input` without surrounding whitespace, or an error if it is not a valid pin name.
pub fn parse_pin_name(input: &str) -> Result<&str, DefinitionError> {
    let is_valid = |name: &&str| {
        (1..=MAX_PIN_NAME_CHARS).contains(&name.chars().count()) && !name.contains(is_non_printable)
    };
    Some(input.trim()).filter(is_valid).ok_or(DefinitionError::InvalidPinName)
}

/// The statistic that summarizes the sessions of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(inline)]
pub enum CellStatistic {
    /// The median of the metric.
    Median,
    /// The share of sessions in which the metric's event occurred.
    Share,
}

impl CellStatistic {
    /// Returns the serialized name, which is also the column title.
    pub fn name(self) -> &'static str {
        match self {
            CellStatistic::Median => "Median",
            CellStatistic::Share => "Share",
        }
    }
}

/// The value of a metric for each combination of dimension values that occurs.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Breakdown {
    /// The metric's name.
    pub metric: String,
    /// The metric's description.
    pub description: String,
    /// The unit of the values. A percentage is a fraction from 0 to 1.
    pub unit: Unit,
    /// The statistic in each cell's `value`: `Median` or `Share`.
    pub statistic: CellStatistic,
    /// The dimensions of each cell.
    pub by: Vec<Dimension>,
    /// The requested outcome dimensions, which are reported in blocks and do not define cells.
    pub outcomes: Vec<&'static str>,
    /// The total number of sessions in all cells.
    pub sessions: usize,
    /// The number of sessions that lack the metric.
    pub unknown: usize,
    /// The statistic over all sessions that have the metric.
    pub baseline: Option<f64>,
    /// One cell for each combination that occurs: in chronological order if all dimensions are
    /// temporal, otherwise by descending session count.
    pub cells: Vec<Cell>,
}

impl Breakdown {
    /// Groups `records`, excluding investigations. `zone` determines the weekday and the time of
    /// day.
    pub fn from_records(records: &[Record], definition: &Definition, zone: Zone) -> Breakdown {
        let Definition { metric, by, outcomes } = definition;
        let user_records = || records.iter().filter(|record| !record.investigation);
        let mut groups =
            BTreeMap::<Vec<&str>, Vec<&Record>>::from_iter(by.is_empty().then(Default::default));
        for record in user_records() {
            groups
                .entry(
                    by.iter()
                        .map(|&dimension| {
                            SessionAttributes::from_record(record).value(dimension, zone)
                        })
                        .collect(),
                )
                .or_default()
                .push(record);
        }
        let baseline = Sample::from_records(metric, user_records()).point_estimate();
        // Bonferroni correction: divide alpha among the cells that are large enough for a signal.
        let alpha = FAMILY_WISE_ALPHA
            / groups.values().filter(|group| group.len() >= MIN_SAMPLE_SIZE).count().max(1) as f64;
        let build_cell = |(values, group): (Vec<&str>, Vec<&Record>)| {
            let dims = by.iter().copied().zip(values.into_iter().map(str::to_owned)).collect();
            Cell::new(definition, dims, &group, baseline, alpha)
        };
        let mut cells: Vec<_> = groups.into_iter().map(build_cell).collect();
        cells.sort_by_cached_key(|cell| {
            let chronological_key: Option<Vec<_>> = cell
                .dims
                .values()
                .zip(by)
                .map(|(value, dimension)| dimension.chronological_index(value))
                .collect();
            (chronological_key, std::cmp::Reverse(cell.n))
        });
        Breakdown {
            metric: metric.name.clone(),
            description: metric.description.clone(),
            unit: metric.unit,
            statistic: if metric.occurrence_label().is_some() {
                CellStatistic::Share
            } else {
                CellStatistic::Median
            },
            by: by.clone(),
            outcomes: outcomes.iter().map(|outcome| outcome.name).collect(),
            sessions: user_records().count(),
            unknown: cells.iter().map(|cell| cell.unknown).sum(),
            baseline,
            cells,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::record::Totals;

    fn simulate_cost_breakdown(
        rng: &mut fastrand::Rng,
        project_count: usize,
        cost_factor: f64,
    ) -> Breakdown {
        let make_record = |index: usize| {
            let cost = (rng.f64() * 6.0).exp()
                * if index.is_multiple_of(project_count) { cost_factor } else { 1.0 };
            let totals =
                Totals { cost_usd: (rng.u8(..10) > 0).then_some(cost), ..Totals::default() };
            Record {
                project_slug: (index % project_count).to_string(),
                totals,
                ..Record::default()
            }
        };
        let records: Vec<_> = (0..40 * project_count).map(make_record).collect();
        Breakdown::from_records(
            &records,
            &Definition::parse("cost", &["project".to_owned()]).unwrap(),
            "UTC".parse().unwrap(),
        )
    }

    #[test]
    fn signals_have_low_false_positive_rate_and_high_power() {
        let mut rng = fastrand::Rng::with_seed(8);
        let mut count_signals = |cost_factor| {
            (0..100)
                .filter(|_| {
                    simulate_cost_breakdown(&mut rng, 12, cost_factor)
                        .cells
                        .iter()
                        .any(|cell| cell.signal.is_some())
                })
                .count()
        };
        assert!(count_signals(1.0) <= 5 && count_signals(30.0) >= 90);
    }
}
