//! Computes daily spend and waste.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use insights_core::analysis::statistics;
use insights_core::base::time::{Bound, Period};
use insights_core::cost::waste::AnalysisContext;
use insights_core::model::record::{Record, WasteRow};
use insights_core::model::session::Session;
use insights_core::model::waste_kind::WasteKind;

use crate::context::session_loader::load_and_map;
use crate::{Context, Error, Query, WithWarnings};

/// The totals of one day's requests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DailyTotals {
    /// Their prompt and output tokens.
    pub tokens: u64,
    /// Their cost at API list prices.
    pub cost_usd: f64,
    /// The share of `cost_usd` for each kind of waste.
    pub waste_usd: BTreeMap<WasteKind, f64>,
}

impl Context<'_> {
    /// Returns the totals for each day of the period that has a request.
    pub fn compute_trend(
        &self,
        query: &Query,
    ) -> Result<WithWarnings<BTreeMap<NaiveDate, DailyTotals>>, Error> {
        let (period, prices) = (self.resolve_period(query)?, self.prices()?);
        let (now, zone) = (self.now(), query.zone());
        let split_by_day = |session: &Session| {
            let timestamps = session
                .agents
                .iter()
                .flat_map(|agent| agent.events.own_requests())
                .map(|request| request.timestamp);
            let mut timestamps: Vec<_> =
                timestamps.filter(|&timestamp| period.contains(timestamp)).collect();
            timestamps.sort_unstable();
            let mut days = Vec::new();
            while let Some(&first_timestamp) = timestamps.first() {
                let date = zone.to_local_time(first_timestamp).date();
                let until = Period::resolve(Bound::Unbounded, Bound::Date(date), now, zone)
                    .map_or(period.until, |day| day.until);
                let period = Period {
                    since: first_timestamp,
                    until: until.max(first_timestamp + 1).min(period.until),
                };
                days.push((
                    date,
                    statistics::build_partial_record(
                        session,
                        AnalysisContext { prices, period, now },
                    ),
                ));
                timestamps.retain(|&timestamp| timestamp >= period.until);
            }
            days
        };
        let (loaded, daily_records) =
            load_and_map(self.discover_transcripts(query)?, query, period, split_by_day);
        let finished_records =
            loaded.records.into_iter().filter(|record| period.contains(record.last_activity()));
        let finished_records = finished_records
            .map(|record| (zone.to_local_time(record.last_activity()).date(), record));
        let mut days = BTreeMap::<NaiveDate, DailyTotals>::new();
        for (date, Record { totals, waste, .. }) in
            daily_records.into_iter().flatten().chain(finished_records)
        {
            let day = days.entry(date).or_default();
            day.tokens = day.tokens.saturating_add(totals.prompt).saturating_add(totals.output);
            day.cost_usd += totals.cost_usd.unwrap_or(0.0);
            for WasteRow { kind, cost_usd, .. } in waste.into_iter().flatten() {
                *day.waste_usd.entry(kind).or_default() += cost_usd.unwrap_or(0.0);
            }
        }
        Ok(WithWarnings { value: days, warnings: loaded.warnings })
    }
}
