//! Sums the spend of records, in total and by kind of waste.

use crate::base::money::round_usd;
use crate::model::record::{Record, UnpricedRow};
use crate::model::scan_summary::{Amount, KindSpend, Omissions, Spend};
use crate::model::waste_kind::WasteKind;

/// Returns the saturating sum of `read_field` over `records`.
fn sum_field(records: &[Record], read_field: fn(&Record) -> u64) -> u64 {
    records.iter().map(read_field).fold(0, u64::saturating_add)
}

/// Returns the tokens and the cost of `records`.
pub(super) fn compute_spend(records: &[Record], price_date: &str) -> Spend {
    Spend {
        tokens: sum_field(records, |record| {
            record.totals.prompt.saturating_add(record.totals.output)
        }),
        cost_usd: records
            .iter()
            .filter_map(|record| record.totals.cost_usd)
            .reduce(|a, b| a + b)
            .map(round_usd),
        price_date: price_date.to_owned(),
    }
}

/// Returns the spend of each kind of waste in descending order, followed by the remainder as
/// `Other`.
pub(super) fn compute_spend_by_kind(records: &[Record], spend: &Spend) -> Vec<KindSpend> {
    let rows = || records.iter().flat_map(|record| record.waste.iter().flatten());
    let kind_spend =
        |kind| KindSpend { kind, amount: Amount::from_rows(rows().filter(|row| row.kind == kind)) };
    let mut spend_by_kind: Vec<KindSpend> = WasteKind::ALL
        .into_iter()
        .map(kind_spend)
        .filter(|kind_spend| kind_spend.amount.tokens.is_some())
        .collect();
    spend_by_kind.sort_by_key(|kind_spend| kind_spend.amount.sort_key());
    let total_waste = Amount::from_rows(rows());
    let amount = Amount {
        tokens: Some(spend.tokens.saturating_sub(total_waste.tokens.unwrap_or(0))),
        cost_usd: spend
            .cost_usd
            .map(|usd| round_usd(usd - total_waste.cost_usd.unwrap_or(0.0)).max(0.0)),
        ms: None,
    };
    spend_by_kind.push(KindSpend { kind: WasteKind::Other, amount });
    spend_by_kind
}

/// Returns the unpriced tokens and the partly recorded requests of `records`.
pub(super) fn compute_omissions(records: &[Record]) -> Omissions {
    Omissions {
        unpriced: UnpricedRow::sum_by_model(records.iter().flat_map(Record::unpriced_tokens)),
        lower_bound_requests: sum_field(records, |record| {
            record.totals.lower_bound_requests.unwrap_or(0)
        }),
        ..Omissions::default()
    }
}
