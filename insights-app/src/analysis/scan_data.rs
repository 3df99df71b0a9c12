//! Computes a scan from sessions, without caching or storing it.

use insights_core::analysis::{scan, statistics};
use insights_core::base::text::to_json_line;
use insights_core::base::time::Period;
use insights_core::cost::waste::AnalysisContext;
use insights_core::model::finding::{Analyzer, AnalyzerKind, WindowSummary};
use insights_core::model::record::Record;
use insights_core::model::session::Session;
use insights_sessions::{LoadFingerprint, LoadResult, LoadWarning, TranscriptSet};
use insights_store::StoredRun;
use insights_validate::{PayloadIndex, validate_claims};

use crate::context::session_loader::load_and_map;
use crate::context::warnings::count_omissions;
use crate::{Context, Error, Query};

/// A scan, with the data that it was computed from.
pub(crate) struct ScanData {
    pub run: StoredRun,
    pub sessions: Vec<Session>,
    pub records: Vec<Record>,
    pub warnings: Vec<LoadWarning>,

    pub period: Period,
    pub fingerprint: Option<LoadFingerprint>,
}

impl Context<'_> {
    pub(crate) fn scan_uncached(&self, query: &Query) -> Result<ScanData, Error> {
        let period = self.resolve_period(query)?;
        self.scan_transcripts(query, period, self.discover_transcripts(query)?)
    }

    /// Applies the rules to the sessions in `transcripts`, or to the query's records.
    pub(crate) fn scan_transcripts(
        &self,
        query: &Query,
        period: Period,
        transcripts: Option<TranscriptSet>,
    ) -> Result<ScanData, Error> {
        let prices = self.prices()?;
        let context = AnalysisContext { prices, period, now: self.now() };
        let (
            LoadResult { sessions, records: finished_records, warnings, fingerprint },
            mut records,
        ) = load_and_map(transcripts, query, period, |session| {
            statistics::build_partial_record(session, context)
        });
        records.retain(|record| {
            record.totals.requests != Some(0) || period.contains(record.last_activity())
        });
        records.extend(
            finished_records.into_iter().filter(|record| period.contains(record.last_activity())),
        );
        records.sort_by(|a, b| {
            (a.started_at, a.engine, &a.session_id).cmp(&(b.started_at, b.engine, &b.session_id))
        });

        let scan::ScanResult { statistics, findings, mut summary } =
            scan::scan_records(&records, prices.date());
        let mut run = StoredRun::new(self.now(), self.build_filters(query)?);
        run.payload = Some(to_json_line(&statistics) + "\n");
        let (claims, finding_metrics): (Vec<_>, Vec<_>) = findings.into_iter().unzip();
        run.set.verdict = validate_claims(&PayloadIndex::new(statistics), claims);
        for finding in &mut run.set.verdict.findings {
            finding.scan_metrics =
                finding_metrics.iter().find(|metrics| metrics.key.id() == finding.id).cloned();
        }
        count_omissions(&mut summary.omissions, &warnings);
        run.set.scan = Some(summary);
        run.set.agent = Some(Analyzer {
            kind: AnalyzerKind::Rules,
            version: env!("CARGO_PKG_VERSION").to_owned(),
        });
        run.set.window = Some(WindowSummary {
            sessions: records.iter().filter(|record| !record.investigation).count(),
            since_ms: period.since,
            ..WindowSummary::default()
        });
        Ok(ScanData { run, sessions, records, warnings, period, fingerprint })
    }
}
