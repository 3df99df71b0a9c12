//! Builds the timeline of one session's requests and waste.

use std::path::Path;

use insights_core::analysis::timeline::Timeline;
use insights_core::base::time::Period;
use insights_core::cost::waste::AnalysisContext;

use crate::context::session_selector::select_session_by_id;
use crate::{Context, Error, Query, Source, WarningKind, WithWarnings};

impl Context<'_> {
    /// Returns the timeline of the session whose ID starts with `id_prefix`. If `query` is `None`,
    /// searches the last scan's source first, and then the engines' directories.
    pub fn build_timeline(
        &self,
        id_prefix: &str,
        query: Option<&Query>,
    ) -> Result<WithWarnings<Timeline>, Error> {
        let last_scan_query = self
            .app
            .home
            .history()
            .read_last_scan()
            .and_then(|last_scan| Query::from_filters(&last_scan.filters).ok());
        let custom_source_query = last_scan_query
            .filter(|last_scan_query| query.is_none() && last_scan_query.source != Source::Engines);
        let custom_source_timeline = custom_source_query.and_then(|last_scan_query| {
            self.build_timeline(
                id_prefix,
                Some(&Query { source: last_scan_query.source, ..Query::default() }),
            )
            .ok()
        });
        if let Some(timeline) = custom_source_timeline {
            return Ok(timeline);
        }
        let query = query.cloned().unwrap_or_default().or_all_time();
        let mut loaded = self.load_sessions(&query, self.resolve_period(&query)?)?;
        let session = &select_session_by_id(loaded.sessions, id_prefix)?;
        let files: Vec<_> = session
            .agents
            .iter()
            .flat_map(|agent| {
                Some(&agent.events.interner[agent.events.requests.first()?.location.file])
            })
            .collect();
        loaded.warnings.retain(|warning| {
            files.iter().any(|file| warning.path == Path::new(file))
                || warning.loss == WarningKind::File
        });
        let prices = self.prices()?;
        let timeline = Timeline::new(
            session,
            AnalysisContext { prices, period: Period::ALL, now: self.now() },
        );
        Ok(WithWarnings { value: timeline, warnings: loaded.warnings })
    }
}
