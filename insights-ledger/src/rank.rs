//! Filters and ranks problems by their totals in a period.

use std::cmp::Reverse;

use foldhash::HashSet;
use insights_core::base::time::{Millis, Period};
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::database::query_rows;
use crate::finding::{Category, ms_to_minutes};
use crate::pagination::Pagination;
use crate::problem::{Problem, format_problem_id, load_title};
use crate::{Error, Ledger};

const PAGE_SIZE: usize = 100;

/// The filters, sort order and page of a problem list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProblemFilter {
    /// The sort order.
    pub sort: SortOrder,
    /// Selects the problems whose newest finding has this category.
    pub category: Option<Category>,
    /// Selects the problems whose title contains each of these words, ignoring case.
    pub search: Option<String>,
    /// Selects the problems with a finding whose command contains this text, ignoring case.
    pub command: Option<String>,
    /// Selects the problems with a finding whose file or rule path starts with this prefix.
    pub file: Option<String>,
    /// The number of problems to skip.
    pub offset: usize,
    /// The maximum number of problems to return. The default is 100.
    pub limit: Option<usize>,
}

/// The sort key of a problem list, in descending order. Ties are ordered by the newest finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Sort")]
pub enum SortOrder {
    /// By the number of affected work items.
    #[default]
    Reports,
    /// By the number of findings.
    Findings,
    /// By time lost.
    MinutesLost,
    /// By the time of the newest finding.
    LastSeen,
}

/// One page of problems. A finding counts in full for each of its problems, so their totals must
/// not be summed.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ProblemList {
    /// The problems, in the requested order.
    pub problems: Vec<Problem>,
    /// The position of this page in the full list.
    pub pagination: Pagination,
}

/// The sums over the `figures` rows of one problem.
#[derive(Clone, Copy, Default)]
pub(crate) struct ProblemTotals {
    pub problem_number: i64,
    last_item: i64,
    item_count: u32,
    finding_count: u32,
    /// The number of findings that have a duration.
    timed_count: u32,
    total_ms: Millis,
    latest_finding: LatestFinding,
}

/// The newest finding of a problem. The field order defines the sort order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct LatestFinding {
    recorded_at: Millis,
    number: i64,
    category_number: u8,
}

impl Ledger {
    /// Returns a page of the problems that were reported in `period` and match `filter`.
    pub fn list_problems(
        &self,
        filter: &ProblemFilter,
        period: Period,
    ) -> Result<ProblemList, Error> {
        self.read(|database| {
            let mut all_totals = aggregate_problems(database, (0, i64::MAX), period)?;
            for matching_problems in run_text_filters(database, filter, period)? {
                all_totals.retain(|totals| matching_problems.contains(&totals.problem_number));
            }
            all_totals.retain(|totals| {
                filter
                    .category
                    .is_none_or(|category| category as u8 == totals.latest_finding.category_number)
            });
            let get_sort_value = |totals: &ProblemTotals| match filter.sort {
                SortOrder::Reports => totals.item_count.into(),
                SortOrder::Findings => totals.finding_count.into(),
                SortOrder::MinutesLost => {
                    if totals.timed_count > 0 {
                        totals.total_ms
                    } else {
                        -1
                    }
                }
                SortOrder::LastSeen => 0,
            };
            let (total, limit) = (all_totals.len(), filter.limit.unwrap_or(PAGE_SIZE));
            let get_sort_key = |totals: &ProblemTotals| {
                Reverse((get_sort_value(totals), totals.latest_finding, totals.problem_number))
            };
            let end_index = filter.offset.saturating_add(limit);
            if end_index < total {
                all_totals.select_nth_unstable_by_key(end_index, get_sort_key);
                all_totals.truncate(end_index);
            }
            all_totals.sort_unstable_by_key(get_sort_key);
            let page =
                all_totals.iter().skip(filter.offset).map(|totals| totals.load_problem(database));
            Ok(ProblemList {
                problems: page.collect::<Result<_, _>>()?,
                pagination: Pagination::new(total, filter.offset, limit),
            })
        })
    }
}

/// Returns the totals in `period` of each problem from `first_problem` to `last_problem`,
/// inclusive.
///
/// The rows are ordered by problem and item, so one pass counts both. SQL's `count(DISTINCT)` is
/// much slower.
pub(crate) fn aggregate_problems(
    database: &Connection,
    (first_problem, last_problem): (i64, i64),
    period: Period,
) -> rusqlite::Result<Vec<ProblemTotals>> {
    let mut statement = database.prepare_cached(
        "SELECT problem, item, finding, recorded_at, ms, category FROM figures
        WHERE problem BETWEEN ? AND ? AND recorded_at >= ? AND recorded_at < ? ORDER BY problem, item",
    )?;
    let (mut rows, mut all_totals) = (
        statement.query((first_problem, last_problem, period.since, period.until))?,
        Vec::<ProblemTotals>::new(),
    );
    while let Some(row) = rows.next()? {
        let (problem, item, number, recorded_at, duration_ms, category_number): (
            _,
            i64,
            _,
            _,
            Option<Millis>,
            _,
        ) = row.try_into()?;
        let totals = match all_totals.last_mut() {
            Some(totals) if totals.problem_number == problem => totals,
            _ => all_totals
                .push_mut(ProblemTotals { problem_number: problem, ..ProblemTotals::default() }),
        };
        totals.item_count += u32::from(std::mem::replace(&mut totals.last_item, item) != item);
        totals.finding_count += 1;
        totals.timed_count += u32::from(duration_ms.is_some());
        totals.total_ms += duration_ms.unwrap_or(0);
        totals.latest_finding =
            totals.latest_finding.max(LatestFinding { recorded_at, number, category_number });
    }
    Ok(all_totals)
}

/// Returns, for each text filter in `filter`, the numbers of the problems that match it.
fn run_text_filters(
    database: &Connection,
    filter: &ProblemFilter,
    period: Period,
) -> rusqlite::Result<Vec<HashSet<i64>>> {
    let query_by_finding = |condition: &str, text: String| {
        let sql = format!(
            "SELECT problem FROM figures WHERE recorded_at >= ?2 AND recorded_at < ?3 AND ({condition})"
        );
        query_rows(database, &sql, (text, period.since, period.until), |row| row.get(0))
    };
    let command_matches = filter
        .command
        .iter()
        .map(|text| query_by_finding("instr(lower_command, ?1)", text.to_lowercase()));
    let file_matches = filter.file.iter().map(|prefix| {
        query_by_finding(
            "instr(file, ?1) = 1 OR instr(rule_path, ?1) = 1",
            prefix.trim_start_matches("./").to_owned(),
        )
    });
    let title_matches = filter.search.iter().map(|search| {
        let search = search.to_lowercase();
        let longest_word =
            search.split_whitespace().max_by_key(|word| word.len()).unwrap_or_default();
        let sql = "SELECT id, lower_title FROM problems WHERE instr(lower_title, ?)";
        let has_all_words =
            |title: &str| search.split_whitespace().all(|word| title.contains(word));
        let matching = query_rows(database, sql, [longest_word], |row| {
            has_all_words(row.get_ref(1)?.as_str()?).then(|| row.get(0)).transpose()
        });
        Ok(matching?.into_iter().flatten().collect())
    });
    command_matches
        .chain(file_matches)
        .chain(title_matches)
        .map(|problems| Ok(problems?.into_iter().collect()))
        .collect()
}

impl ProblemTotals {
    pub fn load_problem(&self, database: &Connection) -> rusqlite::Result<Problem> {
        let keys_sql = "SELECT key FROM strict_keys WHERE problem = ? ORDER BY key";
        Ok(Problem {
            id: format_problem_id(self.problem_number),
            title: load_title(database, self.problem_number)?,
            category: Category::from_number(self.latest_finding.category_number),
            status: "open",
            keys: query_rows(database, keys_sql, [self.problem_number], |row| row.get(0))?,
            reports: self.item_count,
            findings: self.finding_count,
            minutes_lost: (self.timed_count > 0).then(|| ms_to_minutes(self.total_ms as f64)),
            avg_minutes_lost: (self.timed_count > 0)
                .then(|| ms_to_minutes(self.total_ms as f64 / f64::from(self.timed_count))),
            last_seen_at: (self.finding_count > 0).then_some(self.latest_finding.recorded_at),
        })
    }

    /// Returns the totals of the same problem for a period in which it has no findings.
    pub fn with_zero_counts(self) -> ProblemTotals {
        ProblemTotals {
            problem_number: self.problem_number,
            latest_finding: self.latest_finding,
            ..ProblemTotals::default()
        }
    }
}
