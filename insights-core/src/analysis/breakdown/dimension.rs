//! The dimensions of a breakdown: attributes known at a session's start, and outcomes known after
//! it.

use chrono::{Datelike, Timelike};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::metric;
use crate::base::time::{HOUR, MINUTE, Millis, Zone};
use crate::engine::Engine;
use crate::model::record::Record;
use crate::model::waste_kind::WasteKind;

/// The value of a dimension that a session did not record.
pub const UNKNOWN: &str = "unknown";

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// The four six-hour periods of a day, starting at midnight.
const TIMES_OF_DAY: [&str; 4] = ["night", "morning", "afternoon", "evening"];

/// A dimension that is known when a session starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Scope")]
pub enum Dimension {
    /// The engine's id.
    Engine,
    /// The main agent's first model.
    Model,
    /// The repository.
    Project,
    /// The branch at the start of the session.
    Branch,
    /// `monday` to `sunday`.
    Weekday,
    /// `night`, `morning`, `afternoon` or `evening`.
    TimeOfDay,
    /// `interactive` or `headless`.
    Mode,
}

/// The attributes of a session that are known when it starts.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields are those of `Record`")]
pub struct SessionAttributes<'a> {
    pub engine: Engine,
    pub model: Option<&'a str>,
    pub project: &'a str,
    pub branch: Option<&'a str>,
    pub headless: Option<bool>,
    pub started_at: Millis,
}

impl<'a> SessionAttributes<'a> {
    pub(super) fn from_record(record: &'a Record) -> SessionAttributes<'a> {
        SessionAttributes {
            engine: record.engine,
            model: record.main_model(),
            project: record.project_name(),
            branch: record.branch.as_deref(),
            headless: record.headless,
            started_at: record.started_at,
        }
    }

    /// Returns the value of `dimension`. `zone` determines the weekday and the time of day.
    pub fn value(&self, dimension: Dimension, zone: Zone) -> &'a str {
        match dimension {
            Dimension::Engine => self.engine.id(),
            Dimension::Model => self.model.unwrap_or(UNKNOWN),
            Dimension::Project => self.project,
            // Claude Code writes `HEAD` where there is no branch.
            Dimension::Branch => self.branch.filter(|&branch| branch != "HEAD").unwrap_or(UNKNOWN),
            Dimension::Weekday => {
                WEEKDAYS
                    [zone.to_local_time(self.started_at).weekday().num_days_from_monday() as usize]
            }
            Dimension::TimeOfDay => {
                TIMES_OF_DAY[zone.to_local_time(self.started_at).hour() as usize / 6]
            }
            Dimension::Mode => self
                .headless
                .map_or(UNKNOWN, |headless| if headless { "headless" } else { "interactive" }),
        }
    }
}

impl Dimension {
    /// Every dimension with its name and description, in declaration order.
    pub const ALL: [(Dimension, &str, &str); 7] = [
        (Dimension::Engine, "engine", "The coding agent"),
        (Dimension::Model, "model", "The model that it started on"),
        (Dimension::Project, "project", "The repository"),
        (Dimension::Branch, "branch", "The branch that it started on"),
        (Dimension::Weekday, "weekday", "The day on which it started"),
        (Dimension::TimeOfDay, "time-of-day", "Night, morning, afternoon or evening"),
        (Dimension::Mode, "mode", "Interactive or headless"),
    ];

    /// Returns the chronological sort index of `value`, or `None` unless it is a weekday or time of
    /// day of a temporal dimension.
    pub(super) fn chronological_index(self, value: &str) -> Option<usize> {
        let is_temporal = matches!(self, Dimension::Weekday | Dimension::TimeOfDay);
        WEEKDAYS
            .iter()
            .chain(&TIMES_OF_DAY)
            .position(|candidate| is_temporal && *candidate == value)
    }

    /// Returns the name used in JSON.
    pub fn name(self) -> &'static str {
        Dimension::ALL[self as usize].1
    }
}

/// A dimension that is known only after the session starts, and therefore cannot select a cell.
#[derive(Debug)]
pub struct OutcomeDimension {
    /// The name that selects the outcome.
    pub name: &'static str,
    /// A one-line description.
    pub description: &'static str,
    /// The possible values.
    pub values: &'static [&'static str],
    /// Returns the index in `values` of a record's value, or `None` if it is unknown.
    pub(super) classify: fn(&Record) -> Option<usize>,
}

impl OutcomeDimension {
    /// Every outcome.
    pub const ALL: &[OutcomeDimension] = &[
        OutcomeDimension {
            name: "length",
            description: "Short is under 10 minutes, and long an hour or more",
            values: &["short", "medium", "long"],
            classify: |record| {
                record.timing.wall_ms.map(|duration| {
                    [10 * MINUTE, HOUR].partition_point(|&threshold| threshold <= duration)
                })
            },
        },
        OutcomeDimension {
            name: "failed",
            description: "Whether any tool call failed",
            values: &["no", "yes"],
            classify: |record| metric::count_failures(record).map(|count| usize::from(count > 0.0)),
        },
        OutcomeDimension {
            name: "compacted",
            description: "Whether the context was summarised",
            values: &["no", "yes"],
            classify: |record| {
                metric::count_compactions(record).map(|count| usize::from(count > 0))
            },
        },
        OutcomeDimension {
            name: "delegated",
            description: "Whether a subagent was started",
            values: &["no", "yes"],
            classify: |record| Some(usize::from(record.totals.subagents > 0)),
        },
        OutcomeDimension {
            name: "rebuilt-cache",
            description: "Whether cached tokens were paid for again",
            values: &["no", "yes"],
            classify: |record| metric::has_waste(record, WasteKind::CacheMiss).map(usize::from),
        },
    ];
}
