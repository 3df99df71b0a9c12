//! Defines a problem, and converts between its ID and its row number.

use insights_core::base::time::Millis;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Error;
use crate::finding::Category;

/// A group of findings with one cause, and its totals for a period.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// The problem id.
    pub id: String,
    /// The title of its first finding.
    pub title: String,
    /// The category of its newest finding.
    pub category: Category,
    /// Always `open`.
    pub status: &'static str,
    /// The match keys that link a finding to it.
    pub keys: Vec<String>,
    /// The number of work items that reported it.
    pub reports: u32,
    /// The number of findings linked to it.
    pub findings: u32,
    /// The total minutes lost; `null` if no finding has a duration.
    pub minutes_lost: Option<f64>,
    /// The mean minutes lost, over the findings that have a duration.
    pub avg_minutes_lost: Option<f64>,
    /// The time of its newest finding; `null` if it has none in the period.
    pub last_seen_at: Option<Millis>,
}

/// Returns the id of a problem, which is `p` followed by its `number`.
pub(crate) fn format_problem_id(number: i64) -> String {
    format!("p{number}")
}

pub(crate) fn parse_problem_id(id: &str) -> Option<i64> {
    id.trim().trim_start_matches(['p', 'P']).parse().ok()
}

pub(crate) fn problem_not_found_error(id: &str) -> Error {
    Error::NotFound(format!("there is no problem `{id}`"))
}

pub(crate) fn load_title(database: &Connection, problem: i64) -> rusqlite::Result<String> {
    database
        .prepare_cached("SELECT title FROM problems WHERE id = ?")?
        .query_row([problem], |row| row.get(0))
}
