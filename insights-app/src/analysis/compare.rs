//! Compares waste before and after a fix or a point in time.

use insights_core::analysis::compare::{self, Comparison};
use insights_core::analysis::statistics;
use insights_core::base::time::{Bound, Millis, Period};
use insights_core::cost::waste::AnalysisContext;
use insights_core::model::record::{Record, WasteRow};
use insights_core::model::scan_summary::FindingKey;
use insights_core::model::session::IDLE_TIMEOUT;
use insights_core::model::waste_kind::WasteKind;
use rayon::prelude::*;

use crate::{Context, Error, Query, WithWarnings};

/// The point in time that splits sessions into before and after.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SplitPoint {
    /// When the fix with this ID was applied. Only the waste of its finding is compared.
    Fix(String),
    /// An explicit time. All waste is compared, or only that of the given kind.
    Time(Bound, Option<WasteKind>),
}

impl Context<'_> {
    /// Compares the finished sessions that started before and after `split_point`. The period
    /// defaults to all time. If `query` is `None`, a fix uses the source and filters of its scan.
    pub fn compare(
        &self,
        split_point: &SplitPoint,
        query: Option<&Query>,
    ) -> Result<WithWarnings<Comparison>, Error> {
        let fix = match split_point {
            SplitPoint::Fix(id)
                if !id.is_empty() && self.find_fix(id, |fix| fix.key.is_none()).is_ok() =>
            {
                return Err(Error::NotFound(format!(
                    "fix `{id}` is not for a scan finding; `insights flywheel` reports whether a pattern recurred"
                )));
            }
            SplitPoint::Fix(id) => {
                Some(self.find_fix(id, |fix| {
                    fix.key.is_some() && fix.undone_at != Some(fix.applied_at)
                })?)
            }
            SplitPoint::Time(..) => None,
        };
        let query = match (query, &fix) {
            (Some(query), _) => query.clone(),
            (None, Some(fix)) => {
                Query { since: None, until: None, ..Query::from_filters(&fix.filters)? }
            }
            (None, None) => Query::default(),
        };
        let query = query.or_all_time();
        let (now, period, prices) = (self.now(), self.resolve_period(&query)?, self.prices()?);
        let (split_time, kind) = match split_point {
            SplitPoint::Time(bound, kind) => {
                (bound.to_timestamp(now, query.zone()).unwrap_or(0), *kind)
            }
            SplitPoint::Fix(_) => (fix.as_ref().map_or(0, |fix| fix.applied_at), None),
        };

        let loaded = self.load_sessions(&query, period)?;
        let context = AnalysisContext { prices, period: Period::ALL, now };
        let finished_sessions = loaded.sessions.par_iter().filter(|session| !session.is_live(now));
        let mut records: Vec<Record> = finished_sessions
            .map(|session| statistics::build_partial_record(session, context))
            .collect();
        let has_finished = |record: &Record| {
            record.ended_at.is_some() || now.saturating_sub(record.last_activity()) >= IDLE_TIMEOUT
        };
        records.extend(loaded.records.into_iter().filter(has_finished));
        let end_time = fix.as_ref().and_then(|fix| fix.undone_at).unwrap_or(Millis::MAX);
        let (fix_id, key) = fix.map_or((None, None), |fix_id| (Some(fix_id.id), fix_id.key));
        records.retain(|record| {
            period.contains(record.last_activity())
                && record.started_at < end_time
                && key.as_ref().is_none_or(|key| key.applies_to(record))
        });
        let is_selected = |record: &Record, row: &WasteRow| {
            kind.is_none_or(|kind| kind == row.kind)
                && key.as_ref().is_none_or(|key| *key == FindingKey::from_row(record, row))
        };
        Ok(WithWarnings {
            value: Comparison {
                fix: fix_id,
                ..compare::compare_sessions(&records, split_time, &is_selected)
            },
            warnings: loaded.warnings,
        })
    }
}
