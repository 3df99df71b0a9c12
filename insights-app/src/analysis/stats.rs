//! Computes the record of each session.

use insights_core::analysis::statistics;
use insights_core::base::time::Period;
use insights_core::model::record::Record;
use insights_sessions::LoadResult;

use crate::context::session_loader::load_and_map;
use crate::{Error, FreeContext, Query, WithWarnings};

impl FreeContext<'_> {
    /// Returns a record for each session that was last active in the period, oldest first.
    pub fn compute_stats(&self, query: &Query) -> Result<WithWarnings<Vec<Record>>, Error> {
        self.load_records(query, self.resolve_period(query)?)
    }

    pub(crate) fn load_records(
        &self,
        query: &Query,
        period: Period,
    ) -> Result<WithWarnings<Vec<Record>>, Error> {
        let (now, prices) = (self.app.now(), self.prices()?);
        let (LoadResult { mut records, warnings, .. }, computed_records) =
            load_and_map(self.discover_transcripts(query)?, query, period, |session| {
                statistics::build_record(session, prices, now)
            });
        records.extend(computed_records);
        records.retain(|record| period.contains(record.last_activity()));
        records.sort_by_cached_key(|record| {
            (record.last_activity(), record.engine, record.session_id.clone())
        });
        Ok(WithWarnings { value: records, warnings })
    }
}
