//! Computes a metric of sessions, grouped by dimensions.

use insights_core::analysis::breakdown::{Breakdown, Definition, Metric};
use insights_core::model::record::Record;

use crate::{Context, Error, Query, WithWarnings};

impl Context<'_> {
    /// Computes the metric of `definition`, grouped by its dimensions. The period defaults to all
    /// time.
    pub fn compute_breakdown(
        &self,
        definition: &Definition,
        query: &Query,
    ) -> Result<WithWarnings<Breakdown>, Error> {
        Ok(self
            .load_all_records(query)?
            .map(|records| Breakdown::from_records(&records, definition, query.zone())))
    }

    /// Returns the metrics that have a value in at least one session of `query`.
    pub fn list_available_metrics(&self, query: &Query) -> Result<Vec<Metric>, Error> {
        let (records, mut metrics) = (self.load_all_records(query)?.value, Metric::all());
        metrics.retain(|metric| records.iter().any(|record| metric.evaluate(record).is_some()));
        Ok(metrics)
    }

    pub(crate) fn load_all_records(
        &self,
        query: &Query,
    ) -> Result<WithWarnings<Vec<Record>>, Error> {
        self.compute_stats(&query.or_all_time())
    }
}
