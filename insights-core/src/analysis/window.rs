//! Selects the sessions that a run sends.

use std::cmp::Reverse;

use crate::base::text::pluralize;
use crate::base::time::Period;
use crate::model::finding::WindowSummary;
use crate::model::record::{Coverage, Record};
use crate::model::step_error::{PipelineStep, StepError};

/// The minimum and maximum number of sessions in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowLimits {
    /// A run with fewer sessions is refused.
    pub min_sessions: usize,
    /// Only this many of the newest sessions are selected.
    pub max_sessions: usize,
}

impl Default for WindowLimits {
    fn default() -> WindowLimits {
        WindowLimits { min_sessions: 3, max_sessions: 8 }
    }
}

/// The newest fully parsed sessions of a period.
#[derive(Clone, Debug)]
pub struct SessionWindow {
    /// The selected records, newest first.
    pub records: Vec<Record>,
    /// The numbers of selected and omitted sessions.
    pub summary: WindowSummary,
}

impl SessionWindow {
    /// Selects the newest fully parsed `records` in `period`, within `limits`. The result is
    /// independent of their order.
    pub fn select(
        mut records: Vec<Record>,
        period: Period,
        limits: WindowLimits,
    ) -> Result<SessionWindow, TooFewSessions> {
        records.retain(|record| !record.investigation && period.contains(record.last_activity()));
        let period_count = records.len();
        records.retain(|record| record.coverage == Coverage::Full);
        let complete_count = records.len();
        records.sort_by_cached_key(|record| {
            (Reverse(record.last_activity()), record.engine, record.session_id.clone())
        });
        records.truncate(limits.max_sessions);
        let summary = WindowSummary {
            sessions: records.len(),
            excluded: period_count - complete_count,
            since_ms: period.since,
            beyond_cap: complete_count - records.len(),
        };
        if complete_count < limits.min_sessions {
            return Err(TooFewSessions { summary, needed: limits.min_sessions });
        }
        Ok(SessionWindow { records, summary })
    }
}

/// The period has fewer fully parsed sessions than `min_sessions`.
#[derive(Debug, thiserror::Error)]
#[error(
    "found {} in the period, and a run needs {needed}{}",
    pluralize(summary.sessions, "fully read session"),
    if summary.excluded > 0 { format!(" ({} more could be read only in part)", summary.excluded) } else { String::new() }
)]
pub struct TooFewSessions {
    /// The session counts of the period.
    pub summary: WindowSummary,
    /// The minimum number of sessions.
    pub needed: usize,
}

impl From<TooFewSessions> for StepError {
    fn from(error: TooFewSessions) -> StepError {
        let hint = "Widen --since or any filter, or lower `window.minSessions`. \
                    `insights doctor` lists the directories that are read.";
        StepError::new(PipelineStep::Window, error, hint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_record(timestamp: i64, coverage: Coverage) -> Record {
        Record {
            session_id: timestamp.to_string(),
            last_activity_at: Some(timestamp),
            coverage,
            ..Record::default()
        }
    }

    #[test]
    fn selects_the_newest_complete_records_and_counts_omitted_records() {
        let mut records: Vec<_> =
            (1..=20).map(|timestamp| make_record(timestamp, Coverage::Full)).collect();
        records.push(make_record(19, Coverage::Partial));
        let window =
            SessionWindow::select(records, Period { since: 5, until: 20 }, WindowLimits::default())
                .unwrap();
        let selected: Vec<_> = window.records.iter().map(Record::last_activity).collect();
        assert_eq!(selected, [19, 18, 17, 16, 15, 14, 13, 12]);
        assert_eq!((window.summary.excluded, window.summary.beyond_cap), (1, 7));
    }

    #[test]
    fn incomplete_records_do_not_count_toward_min_sessions() {
        let records = vec![
            make_record(1, Coverage::Full),
            make_record(2, Coverage::Full),
            make_record(3, Coverage::Parked),
        ];
        let error =
            SessionWindow::select(records, Period::ALL, WindowLimits::default()).unwrap_err();
        assert_eq!(
            error.to_string(),
            "found 2 fully read sessions in the period, and a run needs 3 (1 more could be read only in part)"
        );
    }
}
