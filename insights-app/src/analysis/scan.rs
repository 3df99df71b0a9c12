//! Produces findings from rules, without a model, and adds them to the history.

use insights_core::base::text::to_json_line;
use insights_core::model::finding::{AnalyzerKind, FindingSet};
use insights_sessions::LoadWarning;
use insights_store::{LastScan, StoredRun};

use super::scan_cache::ScanResult;
use crate::display::messages;
use crate::{Context, Error, Query, WithWarnings};

impl Context<'_> {
    /// Applies the rules to every session in the period, and adds the result to the history unless
    /// it equals the previous result.
    pub fn scan(&self, query: &Query) -> Result<WithWarnings<FindingSet>, Error> {
        let (mut run, mut warnings) = self.scan_without_storing(query)?;
        let history = self.app.home.history();
        let previous = history.find_baseline(AnalyzerKind::Rules, &run.filters);
        let identical_run = previous.as_ref().filter(|previous| {
            previous.payload == run.payload && previous.set.scan == run.set.scan
        });
        if let Some(previous) = &previous {
            run.set.compare_with(&previous.set);
        }
        if let Some(previous) = identical_run {
            (run.set.run_id, run.set.created_at) =
                (previous.set.run_id.clone(), previous.set.created_at);
        }
        let is_stored = self.settings()?.store.enabled
            && run.set.window.is_some_and(|window| window.sessions > 0);
        let append_result = (is_stored && identical_run.is_none()).then(|| history.append(&run));
        // `fix 1` must refer to the scan that was just displayed, even if it is not in the history.
        let last_scan = LastScan {
            findings: run.set.verdict.findings.iter().map(|finding| finding.id.clone()).collect(),
            filters: run.filters,
            is_latest_repeat: is_stored && identical_run.is_some(),
        };
        let error = append_result.unwrap_or(Ok(())).and(history.write_last_scan(&last_scan)).err();
        warnings
            .extend(error.map(|error| LoadWarning::from_write_error(&self.app.home.data, error)));
        Ok(WithWarnings { value: run.set, warnings })
    }

    /// Repeats the last scan's query, and returns a summary of under 2 kB. Changes neither the
    /// history nor the numbers of the last scan's findings.
    pub fn summarize_scan(&self) -> Result<String, Error> {
        const MAX_BYTES: usize = 1500;
        let last_scan = self
            .app
            .home
            .history()
            .read_last_scan()
            .and_then(|last_scan| Query::from_filters(&last_scan.filters).ok());
        let set = self.scan_without_storing(&last_scan.unwrap_or_default())?.0.set;
        let headline = set.scan.as_ref().map(|summary| messages::format_headline(&set, summary));
        let mut summary_text = format!(
            "{}, at API list prices. {}.",
            headline.unwrap_or_default(),
            messages::format_title(&set.verdict)
        );
        for finding in &set.verdict.findings {
            let impact =
                finding.scan_metrics.as_ref().map(messages::format_impact).unwrap_or_default();
            let line =
                format!("\n{}: {} {impact}. {}", finding.id, finding.action.lead, finding.cause);
            if to_json_line(&(summary_text.clone() + &line)).len() > MAX_BYTES {
                break;
            }
            summary_text += &line;
        }
        Ok(summary_text
            + "\n`insights explain ID` traces a finding; do not read transcripts for it.")
    }

    /// Scans, and marks the findings that the user's configuration already fixes.
    fn scan_without_storing(&self, query: &Query) -> Result<(StoredRun, Vec<LoadWarning>), Error> {
        let ScanResult { mut run, warnings, contexts } = self.scan_cached(query)?;
        for metrics in run.set.verdict.findings.iter_mut().flat_map(|f| &mut f.scan_metrics) {
            metrics.already_fixed = self.find_existing_fix(metrics, &contexts);
        }
        Ok((run, warnings))
    }
}
