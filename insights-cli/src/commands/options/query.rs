//! Options that select which sessions a command reads.

use std::io::Read;
use std::path::PathBuf;

use clap::Args;
use insights_app::display::format;
use insights_app::{Query, Source};
use insights_core::base::time::{Bound, Zone};
use insights_core::engine::Engine;

use crate::ui::error::CommandError;

#[derive(Args)]
#[command(next_help_heading = "Sessions")]
pub struct QueryArgs {
    /// Start of the period: a duration such as 12h or 7d, today, a date, a timestamp or all
    #[arg(long, value_name = "WHEN")]
    pub since: Option<Bound>,
    /// End of the period; a date includes the whole day
    #[arg(long, value_name = "WHEN")]
    pub until: Option<Bound>,
    /// Time zone for dates, such as UTC or Asia/Tokyo [default: the system time zone]
    #[arg(long, alias = "tz", value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<Zone>,
    /// Only sessions of this project, given by name or directory
    #[arg(long, allow_hyphen_values = true)]
    project: Option<String>,
    /// Only sessions of this coding agent: claude, codex, opencode, copilot, gemini or kiro
    #[arg(long)]
    engine: Option<Engine>,
    /// Read only these transcript files or directories; repeatable
    #[arg(long, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// Read session statistics instead of transcripts, from `stats --json` output or an Agent Deck
    /// store; - reads stdin
    #[arg(long, value_name = "PATH", conflicts_with = "from")]
    stats: Vec<PathBuf>,
}

impl QueryArgs {
    pub fn is_empty(&self) -> bool {
        let QueryArgs { since, until, timezone, project, engine, from, stats } = self;
        since.or(*until).is_none()
            && timezone.is_none()
            && project.is_none()
            && engine.is_none()
            && from.is_empty()
            && stats.is_empty()
    }

    /// Returns `None` if no option is set, so that a command can reuse the query of an earlier
    /// command.
    pub fn into_optional_query(self) -> Result<Option<Query>, CommandError> {
        (!self.is_empty()).then(|| self.into_query()).transpose()
    }

    /// Converts the options to a `Query`. Reads stdin for `--stats -`, and sets the display time
    /// zone from `--timezone`.
    pub fn into_query(self) -> Result<Query, CommandError> {
        self.timezone.inspect(|zone| format::set_display_zone(*zone));
        let source = if !self.stats.is_empty() {
            let (stdin_markers, paths): (Vec<_>, _) =
                self.stats.into_iter().partition(|path| path.as_os_str() == "-");
            let mut text = Vec::new();
            if !stdin_markers.is_empty() {
                std::io::stdin().read_to_end(&mut text)?;
            }
            Source::Records { paths, text: (!stdin_markers.is_empty()).then_some(text) }
        } else if !self.from.is_empty() {
            Source::Paths(self.from)
        } else {
            Source::Engines
        };
        Ok(Query {
            source,
            since: self.since,
            until: self.until,
            project: self.project,
            timezone: self.timezone,
            engine: self.engine,
        })
    }
}
