//! Sums tokens and cost over a period, by the timestamp of each request.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Datelike, NaiveDate, Weekday};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::base::money::round_usd;
use crate::base::time::{HOUR, Millis, Period, Zone};
use crate::engine::Engine;
use crate::model::event::{Purpose, Usage};
use crate::model::record::{Record, UnpricedRow};
use crate::model::scan_summary::Omissions;
use crate::model::session::Session;
use crate::price::Prices;

/// The length of a subscription's rate-limit window.
const BLOCK_DURATION: Millis = 5 * HOUR;

/// The dimension by which usage is grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    /// A calendar day.
    Day,
    /// A week that starts on Monday.
    Week,
    /// A calendar month.
    Month,
    /// A five-hour window of one engine, starting at the hour of the first request after the
    /// previous block.
    Block,
    /// A repository.
    Project,
    /// A model.
    Model,
    /// A session.
    Session,
}

/// The usage totals of a period.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageReport {
    /// The dimension by which the rows are grouped.
    pub by: GroupBy,
    /// The start of the period.
    pub since_ms: Millis,
    /// The time zone of the rows.
    pub timezone: String,
    /// The date of the price table.
    pub price_date: &'static str,
    /// In chronological order if `by` is a time unit, otherwise in descending order of cost.
    pub rows: Vec<UsageRow>,
    /// The sum of all rows.
    pub totals: UsageRow,
    /// The data that the totals omit.
    #[serde(rename = "leftOut")]
    pub omissions: Omissions,
}

/// The totals of one group, such as a day or a project.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageRow {
    /// The group's date, start time, name or id.
    pub key: String,
    /// The engine of a block or a session.
    pub engine: Option<Engine>,
    /// The project of a session.
    pub project: Option<String>,
    /// The number of requests.
    pub requests: u64,
    /// Prompt tokens: the sum of `input`, `cache_read` and `cache_write`.
    pub prompt: u64,
    /// Prompt tokens that were neither read from nor written to the cache.
    pub input: u64,
    /// Prompt tokens read from the cache.
    pub cache_read: u64,
    /// Prompt tokens written to the cache.
    pub cache_write: u64,
    /// Output tokens.
    pub output: u64,
    /// The cost of the priced tokens at API list prices.
    pub cost_usd: Option<f64>,
    /// Tokens that have no price.
    pub unpriced_tokens: u64,
    /// The highest rate-limit usage that the engine recorded in a block, in percent.
    pub rate_limit_percent: Option<f32>,
    /// The models used.
    pub models: BTreeSet<String>,
}

/// One request, or a whole session for which only a record exists.
struct UsageItem<'a> {
    timestamp: Millis,
    engine: Engine,
    session_id: &'a str,
    project: &'a str,
    model: &'a str,
    request_count: u64,
    usage: Usage,
    cost_usd: Option<f64>,
    rate_limit_percent: Option<f32>,
    lower_bound_count: u64,
}

impl UsageRow {
    fn add_item(&mut self, item: &UsageItem) {
        let usage = item.usage;
        for (sum, increment) in [
            (&mut self.requests, item.request_count),
            (&mut self.prompt, usage.prompt_tokens()),
            (&mut self.input, usage.input),
            (&mut self.cache_read, usage.cache_read),
            (&mut self.cache_write, usage.cache_write_tokens()),
            (&mut self.output, usage.output),
            (
                &mut self.unpriced_tokens,
                if item.cost_usd.is_none() { usage.total_tokens() } else { 0 },
            ),
        ] {
            *sum = sum.saturating_add(increment);
        }
        self.cost_usd =
            item.cost_usd.map(|usd| usd + self.cost_usd.unwrap_or(0.0)).or(self.cost_usd);
        if !self.models.contains(item.model) {
            self.models.insert(item.model.to_owned());
        }
    }
}

/// The key by which items are grouped into rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RowKey<'a> {
    Date(NaiveDate),
    Block(Millis, Engine),
    Name(&'a str),
    Session(&'a str, Engine),
}

/// Sums the requests of `sessions` in `period`. Each of `records` has no request timestamps, so it
/// counts in full at its last activity.
pub fn build_report(
    sessions: &[Session],
    records: &[Record],
    prices: &Prices,
    period: Period,
    zone: Zone,
    group_by: GroupBy,
) -> UsageReport {
    let mut items: Vec<UsageItem> =
        sessions.iter().flat_map(|session| items_from_session(session, prices)).collect();
    items.extend(records.iter().map(item_from_record));
    if group_by == GroupBy::Block {
        items.sort_by_key(|item| item.timestamp);
    }
    let mut block_starts = BTreeMap::<Engine, Millis>::new();
    let (mut rows, mut totals) = (
        BTreeMap::<RowKey, UsageRow>::new(),
        UsageRow { key: "total".into(), ..UsageRow::default() },
    );
    let mut omissions = Omissions::default();
    let mut unpriced = Vec::new();
    for item in &items {
        // Requests before `period` still determine the start of its first block.
        let hour_start = item.timestamp.div_euclid(HOUR) * HOUR;
        let block_start = block_starts.entry(item.engine).or_insert(hour_start);
        if item.timestamp.saturating_sub(*block_start) >= BLOCK_DURATION {
            *block_start = hour_start;
        }
        if !period.contains(item.timestamp) {
            continue;
        }
        let date = || zone.to_local_time(item.timestamp).date();
        let row_key = match group_by {
            GroupBy::Day => RowKey::Date(date()),
            GroupBy::Week => {
                RowKey::Date(date().week(Weekday::Mon).checked_first_day().unwrap_or_default())
            }
            GroupBy::Month => RowKey::Date(date().with_day(1).unwrap_or_default()),
            GroupBy::Block => RowKey::Block(*block_start, item.engine),
            GroupBy::Project => RowKey::Name(item.project),
            GroupBy::Model => RowKey::Name(item.model),
            GroupBy::Session => RowKey::Session(item.session_id, item.engine),
        };
        let row = rows.entry(row_key).or_insert_with(|| new_row(row_key, item, zone, group_by));
        row.add_item(item);
        if group_by == GroupBy::Block {
            row.rate_limit_percent =
                row.rate_limit_percent.into_iter().chain(item.rate_limit_percent).reduce(f32::max);
        }
        totals.add_item(item);
        omissions.lower_bound_requests =
            omissions.lower_bound_requests.saturating_add(item.lower_bound_count);
        unpriced.extend(item.cost_usd.is_none().then(|| (item.model, item.usage.total_tokens())));
    }
    omissions.unpriced = UnpricedRow::sum_by_model(unpriced);
    let mut rows: Vec<UsageRow> = rows.into_values().collect();
    rows.iter_mut().chain([&mut totals]).for_each(|row| row.cost_usd = row.cost_usd.map(round_usd));
    if matches!(group_by, GroupBy::Project | GroupBy::Model | GroupBy::Session) {
        rows.sort_by(|a, b| {
            b.cost_usd
                .unwrap_or(0.0)
                .total_cmp(&a.cost_usd.unwrap_or(0.0))
                .then(b.prompt.cmp(&a.prompt))
        });
    }
    UsageReport {
        by: group_by,
        since_ms: period.since,
        timezone: zone.to_string(),
        price_date: prices.date(),
        rows,
        totals,
        omissions,
    }
}

fn new_row(row_key: RowKey, item: &UsageItem, zone: Zone, group_by: GroupBy) -> UsageRow {
    let (key, engine) = match row_key {
        RowKey::Date(date) if group_by == GroupBy::Month => {
            (format!("{}-{:02}", date.year(), date.month()), None)
        }
        RowKey::Date(date) => (date.to_string(), None),
        RowKey::Block(start, engine) => {
            (zone.to_local_time(start).format("%Y-%m-%d %H:%M").to_string(), Some(engine))
        }
        RowKey::Name(name) => (name.to_owned(), None),
        RowKey::Session(id, engine) => (id.to_owned(), Some(engine)),
    };
    UsageRow {
        key,
        engine,
        project: (group_by == GroupBy::Session).then(|| item.project.to_owned()),
        ..UsageRow::default()
    }
}

fn items_from_session<'a>(
    session: &'a Session,
    prices: &'a Prices,
) -> impl Iterator<Item = UsageItem<'a>> {
    session.priced_requests(prices).map(|priced| UsageItem {
        timestamp: priced.request.timestamp,
        engine: session.engine,
        session_id: &session.id,
        project: &session.project,
        model: priced.model,
        request_count: (priced.request.purpose != Purpose::Aggregate).into(),
        usage: priced.request.usage,
        cost_usd: priced.usd,
        rate_limit_percent: priced.request.rate_limit_percent,
        lower_bound_count: priced.request.is_lower_bound.into(),
    })
}

fn item_from_record(record: &Record) -> UsageItem<'_> {
    let totals = &record.totals;
    let cache_read = totals.cache_read.unwrap_or(0).min(totals.prompt);
    let cache_write = totals.cache_write.unwrap_or(0).min(totals.prompt - cache_read);
    let input = totals.prompt - cache_read - cache_write;
    UsageItem {
        timestamp: record.last_activity(),
        engine: record.engine,
        session_id: &record.session_id,
        project: record.project_name(),
        model: record.main_model().unwrap_or("unknown"),
        request_count: totals.requests.unwrap_or(0),
        usage: Usage { input, cache_read, cache_write, cache_write_1h: 0, output: totals.output },
        cost_usd: totals.cost_usd,
        rate_limit_percent: None,
        lower_bound_count: totals.lower_bound_requests.unwrap_or(0),
    }
}
