//! Stores past runs, in one JSON Lines file per week.

use std::fs;
use std::path::PathBuf;

use chrono::{DateTime, Datelike};
use insights_core::base::text::to_json_line;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::finding::{
    AnalyzerKind, FindingSet, Investigation, RunState, ValidationResult,
};
use serde::{Deserialize, Serialize};

use crate::error::io_error_at;
use crate::{DataDirs, Error, files, journal};

/// A run, with the data needed to display and revalidate it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredRun {
    /// The result of the run.
    pub set: FindingSet,
    /// The filters that selected its sessions.
    pub filters: Filters,
    /// The exact payload that its findings cite, if one was built.
    pub payload: Option<String>,
    /// The output of the agent CLI, if it ran.
    pub raw_output: Option<String>,
}

impl StoredRun {
    /// Creates a run with a random id and no findings, which starts at `now`.
    pub fn new(now: Millis, filters: Filters) -> StoredRun {
        let day = DateTime::from_timestamp_millis(now).unwrap_or_default().date_naive();
        let suffix = getrandom::u32().expect("the OS random number generator is available") >> 8;
        let set = FindingSet {
            run_id: format!("{:04}{:02}{:02}-{suffix:06x}", day.year(), day.month(), day.day()),
            created_at: now,
            agent: None,
            window: None,
            usage: None,
            resolved_kinds: Vec::new(),
            verdict: ValidationResult::accepted(Vec::new(), Vec::new()),
            scan: None,
            investigations: Vec::new(),
        };
        StoredRun { set, filters, payload: None, raw_output: None }
    }
}

/// The options that selected a run's sessions. Only runs with equal filters are compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filters {
    /// `--since`, as given.
    pub since: String,
    /// `--until`, as given.
    pub until: String,
    /// `--project`.
    pub project: Option<String>,
    /// `--engine`.
    pub engine: Option<Engine>,
    /// `--timezone`.
    pub timezone: Option<String>,
    /// The paths of `--from`.
    pub from: Vec<String>,
    /// The paths of `--stats`.
    pub stats: Vec<String>,
}

/// The most recently displayed scan, whose finding numbers `explain 1` and `fix 1` refer to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastScan {
    /// The filters of the scan.
    pub filters: Filters,
    /// The ids of its findings, in order.
    pub findings: Vec<String>,
    /// Whether it duplicated a stored scan, and no run has been stored since.
    pub is_latest_repeat: bool,
}

/// The stored runs.
#[derive(Clone, Debug)]
pub struct History {
    directory: PathBuf,
}

impl DataDirs {
    /// Returns the run history in the data directory.
    pub fn history(&self) -> History {
        History { directory: self.data.join("history") }
    }
}

impl History {
    /// Appends `run` to the file of its ISO week, in UTC.
    pub fn append(&self, run: &StoredRun) -> Result<(), Error> {
        let week =
            DateTime::from_timestamp_millis(run.set.created_at).unwrap_or_default().iso_week();
        let file =
            self.directory.join(format!("insights-{}-W{:02}.jsonl", week.year(), week.week()));
        journal::append(&file, run)?;
        self.read_last_scan().map_or(Ok(()), |scan| {
            self.write_last_scan(&LastScan { is_latest_repeat: false, ..scan })
        })
    }

    /// Returns every run, newest first. The files are read lazily.
    pub fn read_newest_first(
        &self,
    ) -> Result<impl Iterator<Item = Result<StoredRun, Error>> + use<>, Error> {
        Ok(self.list_week_files()?.into_iter().rev().flat_map(journal::read_newest_first))
    }

    /// Returns the newest run with `analyzer_kind` and `filters` that was not refused. A new run is
    /// compared with it.
    pub fn find_baseline(
        &self,
        analyzer_kind: AnalyzerKind,
        filters: &Filters,
    ) -> Option<StoredRun> {
        self.read_newest_first().ok()?.flatten().find(|run| {
            run.set.verdict.state != RunState::Refused
                && run.set.agent.as_ref().is_some_and(|agent| agent.kind == analyzer_kind)
                && run.filters == *filters
        })
    }

    /// Stores `investigation`, which refers to its run by id.
    pub fn append_investigation(&self, investigation: &Investigation) -> Result<(), Error> {
        journal::append(&self.investigations_file(), investigation)
    }

    /// Returns the investigations of the run `run_id`, newest first.
    pub fn list_investigations(&self, run_id: &str) -> Vec<Investigation> {
        let investigations =
            journal::read_newest_first::<Investigation>(self.investigations_file()).flatten();
        investigations.filter(|investigation| investigation.run_id == run_id).collect()
    }

    fn investigations_file(&self) -> PathBuf {
        self.directory.join("investigations.jsonl")
    }

    /// Stores the most recently displayed scan. A duplicate scan is stored only here, not in the
    /// history.
    pub fn write_last_scan(&self, scan: &LastScan) -> Result<(), Error> {
        if self.read_last_scan().as_ref() == Some(scan) {
            return Ok(());
        }
        files::write_private_file(&self.last_scan_file(), to_json_line(scan).as_bytes())
    }

    /// Reads the most recently displayed scan.
    pub fn read_last_scan(&self) -> Option<LastScan> {
        serde_json::from_slice(&fs::read(self.last_scan_file()).ok()?).ok()
    }

    fn last_scan_file(&self) -> PathBuf {
        self.directory.join("last-scan-v1.json")
    }

    /// Deletes all runs and investigations, and the last scan.
    pub fn clear(&self) -> Result<(), Error> {
        (self.list_week_files()?.iter().chain(&[self.last_scan_file(), self.investigations_file()]))
            .try_for_each(|path| files::ignore_not_found(path, fs::remove_file(path)).map(drop))
    }

    fn list_week_files(&self) -> Result<Vec<PathBuf>, Error> {
        let Some(entries) =
            files::ignore_not_found(&self.directory, fs::read_dir(&self.directory))?
        else {
            return Ok(Vec::new());
        };
        let mut paths = Vec::new();
        for entry in entries {
            let entry = entry.map_err(io_error_at(&self.directory))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            paths.extend(
                (name.starts_with("insights-") && name.ends_with(".jsonl")).then(|| entry.path()),
            );
        }
        paths.sort();
        Ok(paths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_run(id: usize) -> StoredRun {
        // 2027-01-01 is in the last ISO week of 2026.
        let mut run = StoredRun::new(1_798_761_600_000, Filters::default());
        run.set.run_id = id.to_string();
        StoredRun { payload: Some("x".repeat(100_000)), ..run }
    }

    #[test]
    fn concurrent_appends_lose_no_run() {
        let temp_dir = tempfile::tempdir().unwrap();
        let history = DataDirs::from_directory(temp_dir.path()).history();
        std::thread::scope(|scope| {
            for id in 0..16 {
                let history = &history;
                scope.spawn(move || history.append(&build_run(id)).unwrap());
            }
        });
        assert_eq!(history.read_newest_first().unwrap().map(Result::unwrap).count(), 16);
    }

    #[test]
    fn truncated_line_does_not_affect_other_runs() {
        let temp_dir = tempfile::tempdir().unwrap();
        let history = DataDirs::from_directory(temp_dir.path()).history();
        history.append(&build_run(1)).unwrap();
        history.append(&build_run(2)).unwrap();
        let path = temp_dir.path().join("history/insights-2026-W53.jsonl");
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() - 500]).unwrap();
        history.append(&build_run(3)).unwrap();
        let entries: Vec<_> = history.read_newest_first().unwrap().collect();
        assert!(
            matches!(&entries[..], [Ok(newest), Err(Error::Invalid { line: 2, .. }), Ok(oldest)] if *newest == build_run(3) && *oldest == build_run(1))
        );
    }
}
