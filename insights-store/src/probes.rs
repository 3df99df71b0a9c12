//! Records which agent CLIs have passed the probe.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::{DataDirs, Error, files};

impl DataDirs {
    fn probes_file(&self) -> PathBuf {
        self.data.join("probes.jsonl")
    }

    /// Returns `true` if the CLI at `path` has passed the probe at `version`. An unreadable record
    /// only causes another probe.
    pub fn has_passed_probe(&self, path: &Path, version: &str) -> bool {
        let records = files::read_text(&self.probes_file()).ok().flatten().unwrap_or_default();
        let expected = format_record(path, version);
        records.lines().any(|line| line == expected)
    }

    /// Records that the CLI at `path` has passed the probe at `version`.
    pub fn record_passed_probe(&self, path: &Path, version: &str) -> Result<(), Error> {
        files::append_line(&self.probes_file(), &format_record(path, version))
    }
}

fn format_record(path: &Path, version: &str) -> String {
    json!({"formatVersion": 1, "path": path.to_string_lossy(), "version": version}).to_string()
}
