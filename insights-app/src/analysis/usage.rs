//! Computes token and cost totals.

use insights_core::analysis::usage::{self, GroupBy, UsageReport};
use insights_core::base::time::{Bound, DAY, Period};

use crate::context::defaults;
use crate::context::warnings::count_omissions;
use crate::{Error, FreeContext, Query, WithWarnings};

impl FreeContext<'_> {
    /// Sums requests by `group_by`, using each request's timestamp. The period defaults to all time
    /// for weeks and months, the last 7 days for blocks, and otherwise the last 30 days.
    pub fn compute_usage(
        &self,
        query: &Query,
        group_by: GroupBy,
    ) -> Result<WithWarnings<UsageReport>, Error> {
        let zone = query.zone();
        let default_since = match group_by {
            _ if query.until.is_some() => Bound::Unbounded,
            GroupBy::Week | GroupBy::Month => Bound::Unbounded,
            GroupBy::Block => defaults::USAGE_BLOCK_SINCE,
            _ => defaults::USAGE_SINCE,
        };
        let period = self.resolve_period(&Query {
            since: query.since.or(Some(default_since)),
            ..query.clone()
        })?;
        // Where a block starts depends on the requests before it.
        let margin = if group_by == GroupBy::Block { DAY } else { 0 };
        let loaded =
            self.load_sessions(query, Period { since: period.since - margin, ..period })?;
        let prices = self.prices()?;
        let mut report =
            usage::build_report(&loaded.sessions, &loaded.records, prices, period, zone, group_by);
        count_omissions(&mut report.omissions, &loaded.warnings);
        Ok(WithWarnings { value: report, warnings: loaded.warnings })
    }
}
