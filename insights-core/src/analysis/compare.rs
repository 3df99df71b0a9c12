//! Tests whether waste per request differs before and after a point in time.
//!
//! Variance between sessions is much higher than within one, so each session is one observation.
//! The rates are skewed and often zero, so the test uses their square roots.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::base::time::Millis;
use crate::model::record::{Record, WasteRow};
use crate::model::waste_kind::WasteKind;

/// The confidence level of the interval. It leaves a margin below the 5% limit on false positives.
pub const CONFIDENCE_LEVEL: f64 = 0.97;
/// With fewer sessions on either side, the conclusion is always `TooEarly`.
pub const MIN_SESSIONS_PER_SIDE: usize = 8;
/// A smaller relative change is not reported, even if it is statistically significant.
const MIN_RELATIVE_CHANGE: f64 = 0.02;

/// A comparison of the sessions before and after a point in time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The time that splits the sessions.
    pub at: Millis,
    /// The id of the fix that was applied at that time, if any.
    pub fix: Option<String>,
    /// The conclusion.
    #[serde(rename = "verdict")]
    pub conclusion: Conclusion,
    /// The unit of the waste values.
    pub measure: WasteUnit,
    /// The sessions that started before `at`.
    pub before: SideTotals,
    /// The sessions that started at or after `at`.
    pub after: SideTotals,
    /// The typical waste rate after `at` divided by that before it; `null` if undefined, as when
    /// there was no waste before.
    pub ratio: Option<f64>,
    /// The confidence interval of `ratio` at [`CONFIDENCE_LEVEL`]; `null` if there are too few
    /// sessions.
    pub interval: Option<Interval>,
}

/// The result of the significance test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    /// Waste decreased significantly.
    Better,
    /// Waste increased significantly.
    Worse,
    /// The difference is not significant.
    TooEarly,
}

/// The unit in which waste is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum WasteUnit {
    /// US dollars at list prices.
    CostUsd,
    /// Tokens, used if any row has no price.
    Tokens,
    /// Milliseconds, used if the rows have durations but no tokens.
    Ms,
}

/// The totals of the sessions on one side of the split time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SideTotals {
    /// The number of sessions.
    pub sessions: usize,
    /// The number of requests, excluding polls.
    pub requests: u64,
    /// The total waste.
    pub waste: f64,
    /// The waste per request; `null` if there are no sessions.
    pub waste_per_request: Option<f64>,
    /// The total cost per request, which shows whether a fix cost more than it saved.
    pub cost_per_request_usd: Option<f64>,
}

/// A confidence interval of a ratio.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound; `null` if the interval is unbounded.
    pub high: Option<f64>,
}

/// Compares the waste rows that match `filter`, between the finished sessions that started before
/// and after `split_time`.
pub fn compare_sessions(
    records: &[Record],
    split_time: Millis,
    filter: &dyn Fn(&Record, &WasteRow) -> bool,
) -> Comparison {
    let rows = |record| filter_waste_rows(record, filter);
    let all_rows = || records.iter().flat_map(rows);
    let measure = if all_rows().any(|row| row.tokens.is_some() && row.cost_usd.is_none()) {
        WasteUnit::Tokens
    } else if all_rows().all(|row| row.tokens.is_none()) && all_rows().any(|row| row.ms.is_some()) {
        WasteUnit::Ms
    } else {
        WasteUnit::CostUsd
    };
    let amount = |row: &WasteRow| match measure {
        WasteUnit::CostUsd => row.cost_usd.unwrap_or(0.0),
        WasteUnit::Tokens => row.tokens.unwrap_or(0) as f64,
        WasteUnit::Ms => row.ms.unwrap_or(0) as f64,
    };
    let summarize_side = |is_after: bool| {
        let (mut totals, mut rates, mut cost) = (SideTotals::default(), Vec::new(), None);
        for record in records.iter().filter(|record| (record.started_at >= split_time) == is_after)
        {
            let Some(request_count) = count_work_requests(record) else { continue };
            let waste = rows(record).map(amount).sum::<f64>().max(0.0);
            rates.push(waste / request_count as f64);
            totals.sessions += 1;
            totals.requests = totals.requests.saturating_add(request_count);
            totals.waste += waste;
            cost = record.totals.cost_usd.map(|usd| usd + cost.unwrap_or(0.0)).or(cost);
        }
        totals.waste_per_request =
            (totals.requests > 0).then(|| totals.waste / totals.requests as f64);
        totals.cost_per_request_usd = cost.map(|usd| usd / totals.requests as f64);
        (totals, rates)
    };
    let ((before, rates_before), (after, rates_after)) =
        (summarize_side(false), summarize_side(true));
    let (conclusion, ratio, interval) = test_rate_ratio(&rates_before, &rates_after);
    // The result is inconclusive if the totals and the typical session changed in opposite
    // directions.
    let totals_agree =
        (conclusion == Conclusion::Better) == (after.waste_per_request < before.waste_per_request);
    let conclusion = if totals_agree { conclusion } else { Conclusion::TooEarly };
    Comparison { at: split_time, fix: None, conclusion, measure, before, after, ratio, interval }
}

fn filter_waste_rows<'a>(
    record: &'a Record,
    filter: &'a dyn Fn(&Record, &WasteRow) -> bool,
) -> impl Iterator<Item = &'a WasteRow> {
    record.waste.iter().flatten().filter(move |row| filter(record, row))
}

/// Returns the number of requests that are not polls, or `None` if it is zero or unknown, or
/// `record` is an investigation.
fn count_work_requests(record: &Record) -> Option<u64> {
    let poll_counts = record
        .waste
        .as_ref()?
        .iter()
        .filter(|row| row.kind == WasteKind::Polling)
        .map(|row| row.count);
    Some(poll_counts.fold(record.totals.requests?, u64::saturating_sub))
        .filter(|&request_count| request_count > 0 && !record.investigation)
}

/// Returns the mean of the square roots of `rates`, and the variance of that mean.
fn compute_sqrt_mean(rates: &[f64]) -> (f64, f64) {
    let count = rates.len() as f64;
    let mean = rates.iter().map(|rate| rate.sqrt()).sum::<f64>() / count;
    (
        mean,
        rates.iter().map(|rate| (rate.sqrt() - mean).powi(2)).sum::<f64>() / (count - 1.0) / count,
    )
}

/// Returns the conclusion, the ratio of the typical rates in `after` and `before`, and Fieller's
/// interval for it. The interval excludes 1 exactly when Welch's test rejects.
fn test_rate_ratio(before: &[f64], after: &[f64]) -> (Conclusion, Option<f64>, Option<Interval>) {
    let ((before_mean, before_variance), (after_mean, after_variance)) =
        (compute_sqrt_mean(before), compute_sqrt_mean(after));
    let ratio = Some((after_mean / before_mean).powi(2)).filter(|ratio| ratio.is_finite());
    let min_count = before.len().min(after.len());
    let Some(t_distribution) = StudentsT::new(0.0, 1.0, min_count as f64 - 1.0)
        .ok()
        .filter(|_| min_count >= MIN_SESSIONS_PER_SIDE)
    else {
        return (Conclusion::TooEarly, ratio, None);
    };
    let t_squared = t_distribution.inverse_cdf(0.5 + CONFIDENCE_LEVEL / 2.0).powi(2);
    // A small sample that has no waste by chance underestimates the variance, so the smaller side
    // is assumed to have at least the sample variance of the larger.
    let sample_variance = |variance: f64, rates: &[f64]| variance * rates.len() as f64;
    let (before_variance, after_variance) = match before.len().cmp(&after.len()) {
        std::cmp::Ordering::Less => (
            before_variance.max(sample_variance(after_variance, after) / min_count as f64),
            after_variance,
        ),
        std::cmp::Ordering::Greater => (
            before_variance,
            after_variance.max(sample_variance(before_variance, before) / min_count as f64),
        ),
        std::cmp::Ordering::Equal => (before_variance, after_variance),
    };
    let (a, b, c) = (
        before_mean * before_mean - t_squared * before_variance,
        before_mean * after_mean,
        after_mean * after_mean - t_squared * after_variance,
    );
    let discriminant_root = (b * b - a * c).max(0.0).sqrt();
    let interval = Interval {
        low: if c > 0.0 && b + discriminant_root > 0.0 {
            (c / (b + discriminant_root)).powi(2)
        } else {
            0.0
        },
        high: (a > 0.0).then(|| ((b + discriminant_root) / a).powi(2)),
    };
    let is_significant = (after_mean - before_mean).powi(2)
        > t_squared * (before_variance + after_variance)
        && ratio.is_none_or(|ratio| (ratio - 1.0).abs() > MIN_RELATIVE_CHANGE);
    let conclusion = match is_significant {
        true if after_mean < before_mean => Conclusion::Better,
        true => Conclusion::Worse,
        false => Conclusion::TooEarly,
    };
    (conclusion, ratio, ratio.map(|_| interval))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::record::Totals;
    use fastrand::Rng;

    const TRIAL_COUNT: u64 = 400;

    fn sample_log_normal(rng: &mut Rng, sigma: f64) -> f64 {
        let normal =
            (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
        (sigma * normal).exp()
    }

    /// Generates a session with a log-normal length and waste probability, in which each request
    /// may waste a log-normal amount.
    fn simulate_session(rng: &mut Rng, started_at: Millis, probability: f64) -> Record {
        let request_count = (60.0 * sample_log_normal(rng, 0.8)).ceil() as u64;
        let probability = probability * sample_log_normal(rng, 0.4);
        let event_count = (0..request_count).filter(|_| rng.f64() < probability).count();
        let cost = (0..event_count).map(|_| sample_log_normal(rng, 0.6)).sum();
        Record {
            started_at,
            waste: Some(vec![WasteRow {
                tokens: Some(1),
                cost_usd: Some(cost),
                ..WasteRow::default()
            }]),
            totals: Totals { requests: Some(request_count), ..Totals::default() },
            ..Record::default()
        }
    }

    /// Returns the fraction of trials whose conclusion matches `predicate`. Each of `sides` is a
    /// session count and a waste probability.
    fn simulate_conclusion_rate(
        sides: [(usize, f64); 2],
        predicate: fn(Conclusion) -> bool,
    ) -> f64 {
        let run_trial = |seed| {
            let mut rng = Rng::with_seed(seed);
            let sessions = (0..).zip(sides).flat_map(|(started_at, (count, probability))| {
                std::iter::repeat_n((started_at, probability), count)
            });
            let records: Vec<_> = sessions
                .map(|(started_at, probability)| {
                    simulate_session(&mut rng, started_at, probability)
                })
                .collect();
            compare_sessions(&records, 1, &|_, _| true).conclusion
        };
        (0..TRIAL_COUNT).map(run_trial).filter(|&conclusion| predicate(conclusion)).count() as f64
            / TRIAL_COUNT as f64
    }

    #[test]
    fn false_positive_rate_is_at_most_five_percent() {
        for (before, after, probability) in
            [(30, 30, 0.15), (30, 30, 0.01), (60, 8, 0.15), (60, 8, 0.005), (8, 8, 0.05)]
        {
            let false_positive_rate = simulate_conclusion_rate(
                [(before, probability), (after, probability)],
                |conclusion| conclusion != Conclusion::TooEarly,
            );
            assert!(
                false_positive_rate <= 0.05,
                "{before} and {after} sessions at {probability}: {false_positive_rate}"
            );
        }
    }

    #[test]
    fn detects_halving_or_doubling_with_thirty_sessions_per_side() {
        let power = simulate_conclusion_rate([(30, 0.2), (30, 0.1)], |conclusion| {
            conclusion == Conclusion::Better
        });
        assert!(power >= 0.8, "{power}");
        assert!(
            simulate_conclusion_rate([(30, 0.1), (30, 0.2)], |conclusion| conclusion
                == Conclusion::Worse)
                >= 0.8
        );
    }

    #[test]
    fn interval_contains_the_ratio_and_is_absent_for_small_samples() {
        let before: Vec<f64> = (1..=20).map(f64::from).collect();
        let after: Vec<f64> = before.iter().map(|rate| rate / 4.0).collect();
        let (conclusion, ratio, interval) = test_rate_ratio(&before, &after);
        let Interval { low, high } = interval.unwrap();
        assert!(conclusion == Conclusion::Better && (ratio.unwrap() - 0.25).abs() < 1e-9);
        assert!(0.1 < low && low < 0.25 && (0.25..0.5).contains(&high.unwrap()));
        assert!(matches!(
            test_rate_ratio(&before, &after[..7]),
            (Conclusion::TooEarly, Some(_), None)
        ));
        assert_eq!(test_rate_ratio(&[0.0; 9], &[0.0; 9]), (Conclusion::TooEarly, None, None));
    }
}
