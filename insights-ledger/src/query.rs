//! Queries the stored findings.

use insights_core::base::time::{Millis, Period};
use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{parse_json_column, query_rows};
use crate::finding::{Category, ReportedFinding, ms_to_minutes};
use crate::link::ProblemLink;
use crate::pagination::Pagination;
use crate::problem::{Problem, format_problem_id, parse_problem_id, problem_not_found_error};
use crate::rank::aggregate_problems;
use crate::{Error, Ledger};

const PROBLEM_FINDINGS_PAGE_SIZE: usize = 100;
const ITEM_FINDINGS_PAGE_SIZE: usize = 500;

/// A finding in the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Recorded")]
pub struct StoredFinding {
    /// Its number, which is unique in the ledger.
    pub number: i64,
    /// The finding as it was reported.
    #[serde(flatten)]
    pub finding: ReportedFinding,
    /// The minutes between its start and end events; `null` if it has none.
    pub minutes_lost: Option<f64>,
    /// The problems that it is linked to.
    pub problems: Vec<ProblemLink>,
}

/// One problem and its findings.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ProblemDetail {
    /// The problem, with its totals for the period.
    pub problem: Problem,
    /// One page of its findings, newest first, at most 100.
    pub findings: Vec<StoredFinding>,
    /// The position of this page in the full list.
    pub pagination: Pagination,
}

/// The findings of one work item.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ItemFindings {
    /// The work item.
    pub item: String,
    /// One page of its findings, newest first, at most 500.
    pub findings: Vec<StoredFinding>,
    /// The position of this page in the full list.
    pub pagination: Pagination,
}

/// Time lost by category. Each finding counts once.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Summary")]
pub struct CategoryTotals {
    /// The categories that have a finding, by descending time lost.
    pub categories: Vec<CategoryTotal>,
    /// The total number of findings.
    pub findings: u32,
    /// The total minutes lost; `null` if no finding has a duration.
    pub minutes_lost: Option<f64>,
}

/// The totals of one category.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CategoryTotal {
    /// The category.
    pub category: Category,
    /// The number of findings.
    pub findings: u32,
    /// The minutes lost; `null` if no finding has a duration.
    pub minutes_lost: Option<f64>,
}

impl Ledger {
    /// Returns the problem with `id`, and the page of its findings in `period` that starts at
    /// `offset`.
    pub fn load_problem(
        &self,
        id: &str,
        period: Period,
        offset: usize,
    ) -> Result<ProblemDetail, Error> {
        let number = parse_problem_id(id).unwrap_or(0);
        let detail = self.read(|database| {
            let query_totals = |period| {
                aggregate_problems(database, (number, number), period)
                    .map(|mut all_totals| all_totals.pop())
            };
            let Some(totals) = (match query_totals(period)? {
                None => query_totals(Period::ALL)?
                    .map(|all_time_totals| all_time_totals.with_zero_counts()),
                totals => totals,
            }) else {
                return Ok(None);
            };
            let sql = "SELECT recorded_at, finding FROM figures WHERE problem = ?1";
            let (findings, pagination) =
                fetch_page(database, sql, &number, period, (offset, PROBLEM_FINDINGS_PAGE_SIZE))?;
            Ok(Some(ProblemDetail {
                problem: totals.load_problem(database)?,
                findings,
                pagination,
            }))
        });
        detail?.ok_or_else(|| problem_not_found_error(id))
    }

    /// Returns, for each problem in `ids`, the number of work items that have ever reported it.
    pub fn count_reporting_items(&self, ids: &[&str]) -> Result<Vec<u32>, Error> {
        let count_items = |database: &Connection, id| {
            let mut statement = database
                .prepare_cached("SELECT count(DISTINCT item) FROM figures WHERE problem = ?")?;
            statement.query_row([parse_problem_id(id)], |row| row.get(0))
        };
        self.read(|database| ids.iter().map(|id| count_items(database, id)).collect())
    }

    /// Returns the page of `item_name`'s findings in `period` that starts at `offset`. An unknown
    /// item has none.
    pub fn load_item_findings(
        &self,
        item_name: &str,
        period: Period,
        offset: usize,
    ) -> Result<ItemFindings, Error> {
        let sql = "SELECT json ->> 'recordedAt' AS recorded_at, findings.id FROM findings
            JOIN items ON items.id = item WHERE items.name = ?1";
        let (findings, pagination) = self.read(|database| {
            fetch_page(database, sql, &item_name, period, (offset, ITEM_FINDINGS_PAGE_SIZE))
        })?;
        Ok(ItemFindings { item: item_name.to_owned(), findings, pagination })
    }

    /// Returns the repository of `item`'s first finding.
    pub fn find_item_repository(&self, item: &str) -> Result<Option<String>, Error> {
        let sql = "SELECT json ->> 'repository' FROM findings JOIN items ON items.id = item WHERE items.name = ?";
        Ok(self
            .read(|database| database.query_row(sql, [item], |row| row.get(0)).optional())?
            .flatten())
    }

    /// Returns the finding with `number`.
    pub fn load_finding(&self, number: i64) -> Result<StoredFinding, Error> {
        let finding = self.read(|database| select_finding(database, number).optional())?;
        finding.ok_or_else(|| Error::NotFound(format!("there is no finding {number}")))
    }

    /// Returns the findings and time lost in `period`, by category.
    pub fn sum_by_category(&self, period: Period) -> Result<CategoryTotals, Error> {
        let mut totals = Category::ALL.map(|category| (category, 0, None::<Millis>));
        let add_durations =
            |a: Option<Millis>, b: Option<Millis>| a.into_iter().chain(b).reduce(|a, b| a + b);
        let sql = "SELECT category, ms FROM figures WHERE is_first AND recorded_at >= ? AND recorded_at < ?";
        self.read(|database| {
            query_rows(database, sql, (period.since, period.until), |row| {
                let (_, finding_count, ms) =
                    &mut totals[Category::from_number(row.get(0)?) as usize];
                (*finding_count, *ms) = (*finding_count + 1, add_durations(*ms, row.get(1)?));
                Ok(())
            })
        })?;
        totals.sort_by_key(|&(_, finding_count, ms)| std::cmp::Reverse((ms, finding_count)));
        let to_minutes = |ms: Option<Millis>| ms.map(|ms| ms_to_minutes(ms as f64));
        let to_category_total = |&(category, finding_count, ms)| CategoryTotal {
            category,
            findings: finding_count,
            minutes_lost: to_minutes(ms),
        };
        Ok(CategoryTotals {
            categories: totals
                .iter()
                .filter(|(_, finding_count, _)| *finding_count > 0)
                .map(to_category_total)
                .collect(),
            findings: totals.iter().map(|(_, finding_count, _)| finding_count).sum(),
            minutes_lost: to_minutes(totals.iter().map(|(.., ms)| *ms).fold(None, add_durations)),
        })
    }
}

/// Returns one page of the findings in `period`, newest first. `sql` must select the time and
/// number of each finding of `owner`.
fn fetch_page(
    database: &Connection,
    sql: &str,
    owner: &dyn rusqlite::ToSql,
    period: Period,
    (offset, limit): (usize, usize),
) -> rusqlite::Result<(Vec<StoredFinding>, Pagination)> {
    let mut all_findings: Vec<(Millis, i64)> =
        query_rows(database, sql, [owner], |row| row.try_into())?;
    all_findings.retain(|(recorded_at, _)| period.contains(*recorded_at));
    all_findings.sort_unstable();
    let findings = all_findings
        .iter()
        .rev()
        .skip(offset)
        .take(limit)
        .map(|(_, number)| select_finding(database, *number));
    Ok((findings.collect::<Result<_, _>>()?, Pagination::new(all_findings.len(), offset, limit)))
}

pub(crate) fn select_finding(
    database: &Connection,
    number: i64,
) -> rusqlite::Result<StoredFinding> {
    let finding: ReportedFinding = (database
        .prepare_cached("SELECT json FROM findings WHERE id = ?")?)
    .query_row([number], |row| parse_json_column(row, 0))?;
    let sql = "SELECT problem, title, json FROM decisions JOIN problems ON problems.id = problem
        WHERE finding = ? ORDER BY decisions.id";
    let to_link = |row: &rusqlite::Row| {
        Ok(ProblemLink {
            id: format_problem_id(row.get(0)?),
            title: row.get(1)?,
            decision: parse_json_column(row, 2)?,
        })
    };
    let minutes_lost = finding.duration_ms().map(|ms| ms_to_minutes(ms as f64));
    Ok(StoredFinding {
        number,
        finding,
        minutes_lost,
        problems: query_rows(database, sql, [number], to_link)?,
    })
}
