//! Finds one finding of a scan by its number or ID.

use insights_core::model::finding::Finding;

use super::scan_data::ScanData;
use crate::{Context, Error, Query};

impl Context<'_> {
    /// Rescans, and returns the finding whose number, ID or ID prefix is `number_or_id`. `query`
    /// defaults to that of the last scan.
    pub(crate) fn find_finding(
        &self,
        number_or_id: &str,
        query: Option<&Query>,
    ) -> Result<(Finding, ScanData), Error> {
        let last_scan = self.app.home.history().read_last_scan().filter(|_| query.is_none());
        let last_scan_query = last_scan
            .as_ref()
            .map(|last_scan| Query::from_filters(&last_scan.filters))
            .transpose()?;
        let scan_data =
            self.scan_uncached(query.or(last_scan_query.as_ref()).unwrap_or(&Query::default()))?;
        let findings = &scan_data.run.set.verdict.findings;
        let ids: Vec<String> = last_scan.map_or_else(
            || findings.iter().map(|f| f.id.clone()).collect(),
            |last_scan| last_scan.findings,
        );
        let id_by_number =
            number_or_id.parse::<usize>().ok().and_then(|number| ids.get(number.checked_sub(1)?));
        let id_prefix = &*id_by_number.cloned().unwrap_or(number_or_id.to_lowercase());
        let matching: Vec<_> =
            findings.iter().filter(|finding| finding.id.starts_with(id_prefix)).collect();
        match matching[..] {
            [finding] => Ok((finding.clone(), scan_data)),
            [] => Err(Error::NotFound(format!(
                "no current finding matches `{id_prefix}`; `insights scan` lists them"
            ))),
            _ => {
                let ids: Vec<_> = matching.iter().map(|finding| finding.id.as_str()).collect();
                Err(Error::Ambiguous(format!("`{number_or_id}` could be {}", ids.join(" or "))))
            }
        }
    }
}
