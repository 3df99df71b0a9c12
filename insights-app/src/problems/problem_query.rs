//! Queries the problems and findings in the ledger.

use insights_core::base::time::Period;
use insights_ledger::{
    Category, CategoryTotals, ItemFindings, ProblemDetail, ProblemFilter, ProblemList, SortOrder,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::defaults;
use crate::{Context, Error, FreeContext, Query};

/// The filters, order and page of a list of problems.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProblemQuery {
    /// Count only findings from this time: an instant, a date, or a duration such as `30d`.
    pub since: Option<String>,
    /// Count only findings before this time.
    pub until: Option<String>,
    /// The sort order.
    pub sort: SortOrder,
    /// Only problems whose newest finding is of this category.
    pub category: Option<Category>,
    /// Only problems whose title contains each of these words, ignoring case.
    pub search: Option<String>,
    /// Only problems with a finding whose command contains this text, ignoring case.
    pub command: Option<String>,
    /// Only problems with a finding whose file or rule path starts with this.
    pub file: Option<String>,
    /// The number of problems to skip.
    pub offset: usize,
    /// The maximum number of problems to return; 100 by default, and at most 10,000.
    pub limit: Option<usize>,
}

impl Default for ProblemQuery {
    fn default() -> ProblemQuery {
        ProblemQuery {
            since: None,
            until: None,
            sort: defaults::API_PROBLEM_SORT,
            category: None,
            search: None,
            command: None,
            file: None,
            offset: 0,
            limit: None,
        }
    }
}

/// A [`ProblemQuery`] whose limit and period are valid.
pub struct ResolvedProblemQuery {
    filter: ProblemFilter,
    period: Period,
}

/// The period and page of findings to count and return.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Span")]
pub struct FindingQuery {
    /// Only findings from this time: an instant, a date, or a duration such as `30d`.
    pub since: Option<String>,
    /// Only findings before this time.
    pub until: Option<String>,
    /// The number of findings to skip.
    pub offset: usize,
}

impl FreeContext<'_> {
    /// Validates `query`, and resolves its period and limit.
    pub fn resolve_problem_query(
        &self,
        query: &ProblemQuery,
    ) -> Result<ResolvedProblemQuery, Error> {
        let ProblemQuery { since, until, sort, category, search, command, file, offset, limit } =
            query.clone();
        let limit = limit.unwrap_or(defaults::PROBLEM_PAGE_SIZE);
        if !defaults::PROBLEM_LIMIT_RANGE.contains(&limit) {
            let (minimum, maximum) = defaults::PROBLEM_LIMIT_RANGE.into_inner();
            return Err(Error::InvalidArgument(format!(
                "`limit` must be from {minimum} to {maximum}"
            )));
        }
        Ok(ResolvedProblemQuery {
            period: self.resolve_finding_period(&FindingQuery { since, until, offset })?,
            filter: ProblemFilter {
                sort,
                category,
                search,
                command,
                file,
                offset,
                limit: Some(limit),
            },
        })
    }

    fn resolve_finding_period(&self, query: &FindingQuery) -> Result<Period, Error> {
        let since = query.since.as_deref().map_or(Ok(defaults::API_PROBLEM_SINCE), str::parse)?;
        let until = query.until.as_deref().map(str::parse).transpose()?;
        self.resolve_period(&Query { since: Some(since), until, ..Query::default() })
    }
}

impl Context<'_> {
    /// Returns the problems that match `query`, in its sort order.
    pub fn list_problems(&self, query: &ResolvedProblemQuery) -> Result<ProblemList, Error> {
        Ok(self.open_ledger()?.list_problems(&query.filter, query.period)?)
    }

    /// Returns the problem `id` with its findings.
    pub fn load_problem(&self, id: &str, query: &FindingQuery) -> Result<ProblemDetail, Error> {
        Ok(self.open_ledger()?.load_problem(
            id,
            self.resolve_finding_period(query)?,
            query.offset,
        )?)
    }

    /// Returns the time lost by category.
    pub fn summarize_findings(&self, query: &FindingQuery) -> Result<CategoryTotals, Error> {
        Ok(self.open_ledger()?.sum_by_category(self.resolve_finding_period(query)?)?)
    }

    /// Returns the findings of the work item `item`.
    pub fn list_item_findings(
        &self,
        item: &str,
        query: &FindingQuery,
    ) -> Result<ItemFindings, Error> {
        Ok(self.open_ledger()?.load_item_findings(
            item,
            self.resolve_finding_period(query)?,
            query.offset,
        )?)
    }

    /// Returns, for each of `problem_ids`, the number of work items that have ever reported it.
    pub fn count_reporting_items(&self, problem_ids: &[&str]) -> Result<Vec<u32>, Error> {
        Ok(self.open_ledger()?.count_reporting_items(problem_ids)?)
    }
}
