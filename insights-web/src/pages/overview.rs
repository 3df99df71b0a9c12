//! The Overview page: spend and waste over time, and the run history.

use std::collections::BTreeMap;

use askama::Template;
use chrono::NaiveDate;
use insights_app::display::format;
use insights_app::{DailyTotals, Error, FreeContext, Query, RunSummary, defaults};
use insights_core::base::text::{format_usd, pluralize};
use insights_core::model::waste_kind::WasteKind;
use serde::Deserialize;

use super::PERIODS;
use super::chart::{Bar, BarChart, Column, ColumnChart, select_color};
use crate::layout::Section;
use crate::query_string::parse_query_string;
use crate::response::{HttpResult, respond_with_page};

const MAX_COLUMNS: usize = 92;

#[derive(Deserialize)]
struct PageParameters {
    period: Option<String>,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    period: String,
    total: DailyTotals,
    waste_usd: f64,
    active_days: usize,
    daily_chart: ColumnChart,
    kind_chart: BarChart,
    warning_count: usize,
    runs: Vec<RunSummary>,
}

pub fn render_page(context: &FreeContext, base_query: &Query, query_string: &str) -> HttpResult {
    let default_period = base_query.since.unwrap_or(defaults::DASHBOARD_SINCE).to_string();
    let period =
        parse_query_string::<PageParameters>(query_string)?.period.unwrap_or(default_period);
    let query = Query { since: Some(period.parse().map_err(Error::Period)?), ..base_query.clone() };
    let context = context.require_license()?;
    let (trend, resolved_period) =
        (context.compute_trend(&query)?, context.resolve_period(&query)?);
    let [first_date, last_date] = [resolved_period.since, resolved_period.until.min(context.now())]
        .map(|timestamp| query.zone().to_local_time(timestamp).date());
    let first_date = if resolved_period.since > 0 {
        first_date
    } else {
        trend.value.keys().next().copied().unwrap_or(last_date)
    };
    let last_date = trend.value.keys().last().map_or(last_date, |newest| last_date.max(*newest));

    let total = sum_days(trend.value.values());
    let mut kinds: Vec<(WasteKind, f64)> =
        total.waste_usd.clone().into_iter().filter(|(_, usd)| *usd >= 0.005).collect();
    kinds.sort_by(|a, b| b.1.total_cmp(&a.1));
    let waste_usd = total.waste_usd.values().sum::<f64>().max(0.0);
    kinds.push((WasteKind::Other, total.cost_usd - waste_usd));
    let build_bar = |&(kind, usd): &(WasteKind, f64)| Bar {
        label: kind.title().to_owned(),
        size: usd,
        text: format_usd(usd),
        color: select_color(kind),
    };
    let mut runs = context.list_runs()?.runs;
    runs.truncate(defaults::DASHBOARD_MAX_RUNS);
    let overview = OverviewPage {
        daily_chart: build_daily_chart(&trend.value, first_date, last_date, &kinds),
        kind_chart: BarChart::new(kinds.iter().map(build_bar)),
        active_days: trend.value.len(),
        warning_count: trend.warnings.len(),
        period,
        total,
        waste_usd,
        runs,
    };
    respond_with_page("Overview", Section::Overview, &overview)
}

fn sum_days<'a>(days: impl Iterator<Item = &'a DailyTotals>) -> DailyTotals {
    days.fold(DailyTotals::default(), |mut total, day| {
        total.tokens = total.tokens.saturating_add(day.tokens);
        total.cost_usd += day.cost_usd;
        day.waste_usd
            .iter()
            .for_each(|(kind, usd)| *total.waste_usd.entry(*kind).or_default() += usd);
        total
    })
}

/// Builds a chart with a column for each day, or for several days if there are over `MAX_COLUMNS`.
fn build_daily_chart(
    days: &BTreeMap<NaiveDate, DailyTotals>,
    first_date: NaiveDate,
    last_date: NaiveDate,
    kinds: &[(WasteKind, f64)],
) -> ColumnChart {
    let dates: Vec<_> = first_date.iter_days().take_while(|date| *date <= last_date).collect();
    let build_column = |dates: &[NaiveDate]| {
        let day = sum_days(dates.iter().filter_map(|date| days.get(date)));
        let waste: f64 = day.waste_usd.values().sum();
        let cost_for_kind = |kind| {
            if kind == WasteKind::Other {
                day.cost_usd - waste
            } else {
                day.waste_usd.get(&kind).copied().unwrap_or(0.0)
            }
        };
        let day_count_suffix = if dates.len() > 1 {
            format!(", {}", pluralize(dates.len(), "day"))
        } else {
            String::new()
        };
        Column {
            label: dates[0].to_string(),
            text: format!(
                "{}{day_count_suffix}: {}, of which {} waste",
                dates[0],
                format_usd(day.cost_usd),
                format_usd(waste)
            ),
            segments: kinds
                .iter()
                .map(|&(kind, _)| (select_color(kind), cost_for_kind(kind)))
                .filter(|(_, usd)| *usd > 0.0)
                .collect(),
        }
    };
    let columns =
        dates.chunks(dates.len().div_ceil(MAX_COLUMNS).max(1)).map(build_column).collect();
    ColumnChart::new("Spend by day, split by kind of waste", columns, |usd| {
        format_usd(usd).trim_end_matches(".00").to_owned()
    })
}
