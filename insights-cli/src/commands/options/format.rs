//! The `--format` option of the commands that print a finding set.

use clap::Args;

use crate::ui::views::finding_set::OutputFormat;

#[derive(Args)]
pub struct FormatArgs {
    /// Output format
    #[arg(long, ignore_case = true, default_value = "text", help_heading = "Output")]
    pub format: OutputFormat,
}

impl FormatArgs {
    /// Returns `OutputFormat::Json` if `json` is set, and the value of `--format` otherwise.
    pub fn resolve(&self, json: bool) -> OutputFormat {
        if json { OutputFormat::Json } else { self.format }
    }
}
