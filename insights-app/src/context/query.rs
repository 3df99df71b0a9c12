//! The query that selects a command's sessions.

use std::path::PathBuf;

use chrono::{DateTime, Local};
use insights_core::base::time::{Bound, DAY, Period, Zone};
use insights_core::engine::Engine;
use insights_store::Filters;

use super::project_filter::ProjectFilter;
use crate::{Error, FreeContext};

/// Selects the sessions that a command reads.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Where to read the sessions.
    pub source: Source,
    /// The start of the period; if unset, the `window.days` setting decides.
    pub since: Option<Bound>,
    /// The end of the period; if unset, there is none.
    pub until: Option<Bound>,
    /// A project's name, slug or directory.
    pub project: Option<String>,
    /// Only this engine.
    pub engine: Option<Engine>,
    /// The time zone of dates; if unset, the machine's.
    pub timezone: Option<Zone>,
}

impl Query {
    /// Returns the time zone of the query's dates.
    pub fn zone(&self) -> Zone {
        let utc_offset = |timestamp| {
            DateTime::from_timestamp_millis(timestamp)
                .map_or(0, |timestamp| timestamp.with_timezone(&Local).offset().local_minus_utc())
        };
        self.timezone.unwrap_or(Zone::Local(utc_offset))
    }

    /// Returns a copy in which `since` defaults to all time.
    pub fn or_all_time(&self) -> Query {
        Query { since: self.since.or(Some(Bound::Unbounded)), ..self.clone() }
    }

    /// Reconstructs a query from stored `filters`.
    pub(crate) fn from_filters(filters: &Filters) -> Result<Query, Error> {
        let to_paths = |list: &[String]| list.iter().map(PathBuf::from).collect();
        let source = match (&filters.from[..], &filters.stats[..]) {
            (_, stats) if stats.iter().any(|path| path == "-") => {
                return Err(Error::NotFound(
                    "records from stdin cannot be read again; pass --stats with a file".to_owned(),
                ));
            }
            ([], []) => Source::Engines,
            ([], stats) => Source::Records { paths: to_paths(stats), text: None },
            (from, _) => Source::Paths(to_paths(from)),
        };
        Ok(Query {
            source,
            since: Some(filters.since.parse()?),
            until: Some(filters.until.parse()?),
            project: filters.project.clone(),
            engine: filters.engine,
            timezone: filters.timezone.as_deref().map(str::parse).transpose()?,
        })
    }
}

/// Where sessions are read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// Every engine's directory, and Agent Deck's store.
    #[default]
    Engines,
    /// Only these files and directories.
    Paths(Vec<PathBuf>),
    /// Only finished records; no transcript is opened.
    Records {
        /// Record files, or directories of them.
        paths: Vec<PathBuf>,
        /// More records, as JSON Lines.
        text: Option<Vec<u8>>,
    },
}

impl Source {
    pub(crate) fn paths(&self) -> &[PathBuf] {
        match self {
            Source::Engines => &[],
            Source::Paths(paths) | Source::Records { paths, .. } => paths,
        }
    }
}

impl FreeContext<'_> {
    fn resolve_since(&self, query: &Query) -> Result<Bound, Error> {
        let days = i64::from(self.settings()?.window.days.get());
        // If only `until` is set, a default start relative to now would often give an empty period.
        let default = if query.until.is_some_and(|until| until != Bound::Unbounded) {
            Bound::Unbounded
        } else {
            Bound::Ago(days * DAY)
        };
        Ok(query.since.unwrap_or(default))
    }

    /// Resolves the bounds of `query` against the current time.
    pub fn resolve_period(&self, query: &Query) -> Result<Period, Error> {
        let until = query.until.unwrap_or(Bound::Unbounded);
        Ok(Period::resolve(self.resolve_since(query)?, until, self.now(), query.zone())?)
    }

    pub(crate) fn build_filters(&self, query: &Query) -> Result<Filters, Error> {
        let canonicalize = |path: &PathBuf| {
            dunce::canonicalize(path).unwrap_or(path.clone()).to_string_lossy().into_owned()
        };
        let mut sources: Vec<_> = query.source.paths().iter().map(canonicalize).collect();
        sources.extend(
            matches!(query.source, Source::Records { text: Some(_), .. }).then(|| "-".to_owned()),
        );
        sources.sort();
        let (from, stats) = match query.source {
            Source::Records { .. } => (Vec::new(), sources),
            _ => (sources, Vec::new()),
        };
        Ok(Filters {
            since: self.resolve_since(query)?.to_string(),
            until: query.until.unwrap_or(Bound::Unbounded).to_string(),
            project: query.project.as_deref().map(|text| ProjectFilter::new(text).0),
            engine: query.engine,
            timezone: query.timezone.map(|zone| zone.to_string()),
            from,
            stats,
        })
    }
}
