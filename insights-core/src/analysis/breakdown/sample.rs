//! Computes point estimates and confidence intervals of a metric. Both kinds of interval are exact,
//! so they are valid for small samples and for any distribution.

use statrs::distribution::{Beta, Binomial, ContinuousCDF, DiscreteCDF};

use super::Metric;
use crate::model::record::Record;

/// The known values of a metric, in ascending order.
pub(super) struct Sample {
    values: Vec<f64>,
    /// `true` if each value is 0 or 1.
    is_proportion: bool,
}

impl Sample {
    pub fn from_records<'a>(
        metric: &Metric,
        records: impl IntoIterator<Item = &'a Record>,
    ) -> Sample {
        let mut values: Vec<f64> =
            records.into_iter().filter_map(|record| metric.evaluate(record)).collect();
        values.sort_by(f64::total_cmp);
        Sample { values, is_proportion: metric.occurrence_label().is_some() }
    }

    pub fn size(&self) -> usize {
        self.values.len()
    }

    pub fn sum(&self) -> f64 {
        self.values.iter().sum()
    }

    pub fn mean(&self) -> Option<f64> {
        (self.size() > 0).then(|| self.sum() / self.size() as f64)
    }

    /// Returns the proportion if `is_proportion`, otherwise the median, which is robust to
    /// outliers.
    pub fn point_estimate(&self) -> Option<f64> {
        match self.is_proportion {
            true => self.mean(),
            false => {
                Some(self.values.get(self.size() / 2)?.midpoint(self.values[(self.size() - 1) / 2]))
            }
        }
    }

    /// Returns the `1 - alpha` confidence interval of the point estimate, or `None` if the sample
    /// is too small.
    pub fn confidence_interval(&self, alpha: f64) -> Option<[f64; 2]> {
        let size = self.size();
        if self.is_proportion {
            // The Clopper-Pearson interval.
            let lower_bound = |successes: f64| {
                Beta::new(successes, size as f64 - successes + 1.0)
                    .map_or(0.0, |beta| beta.inverse_cdf(alpha / 2.0))
            };
            return (size > 0)
                .then(|| [lower_bound(self.sum()), 1.0 - lower_bound(size as f64 - self.sum())]);
        }
        // The number of values below the population median has a binomial distribution with p =
        // 0.5.
        let binomial = Binomial::new(0.5, size as u64).ok()?;
        let rank = (0..size / 2).rev().find(|&rank| binomial.cdf(rank as u64) <= alpha / 2.0)?;
        Some([self.values[rank], self.values[size - 1 - rank]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confidence_intervals_match_reference_values() {
        let rank_sample = |size: u32| Sample {
            values: (1..=size).map(f64::from).collect(),
            is_proportion: false,
        };
        assert_eq!(
            [5, 10, 100].map(|size| rank_sample(size).confidence_interval(0.05)),
            [None, Some([2.0, 9.0]), Some([40.0, 61.0])]
        );
        assert_eq!(
            [0, 1, 4].map(|size| rank_sample(size).point_estimate()),
            [None, Some(1.0), Some(2.5)]
        );
        let binary_sample = |successes: u32| Sample {
            values: (0..10).map(|index| u8::from(index < successes).into()).collect(),
            is_proportion: true,
        };
        let interval_percent = |successes| {
            binary_sample(successes)
                .confidence_interval(0.05)
                .unwrap()
                .map(|bound| (bound * 1000.0).round() / 10.0)
        };
        assert_eq!([0, 4, 10].map(interval_percent), [[0.0, 30.8], [12.2, 73.8], [69.2, 100.0]]);
    }
}
