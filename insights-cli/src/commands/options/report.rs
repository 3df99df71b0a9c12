//! The options and the JSON output that `report` and `flywheel` share.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::model::ModelJobArgs;
use super::query::QueryArgs;

#[derive(Args)]
pub struct ReportArgs {
    /// Use local analysis only, and send nothing to a model
    #[arg(long, conflicts_with = "dry_run")]
    pub local: bool,
    /// Write the report to this file [default: a file in the data directory]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub job: ModelJobArgs,
    #[command(flatten)]
    pub query: QueryArgs,
}

/// The JSON output of a report: `result`, and the path of the file that it was saved to.
#[derive(Serialize)]
pub struct SavedReport<'a, T> {
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize_option")]
    pub file: Option<&'a std::path::Path>,
    #[serde(flatten)]
    pub result: &'a T,
}
