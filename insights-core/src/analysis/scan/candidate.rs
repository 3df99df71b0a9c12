//! Converts a waste group and its advice into a claim that cites statistics.

use serde_json::{Value, json};

use super::grouping::exceeds_threshold;
use crate::cost::advice::{Advice, AdviceContext, Aggregate, WasteGroup};
use crate::cost::waste::{WasteRule, find_rule};
use crate::model::claim::{Citation, Claim};
use crate::model::finding::{Confidence, Statistic};
use crate::model::record::Record;
use crate::model::scan_summary::{Amount, KindSpend, ScanMetrics, Spend};

/// The maximum number of sessions that a finding cites individually.
const MAX_CITED_SESSIONS: usize = 3;

/// A waste group that exceeds the thresholds and has advice.
pub(super) struct Candidate<'a> {
    pub group: &'a WasteGroup<'a>,
    rule: &'static dyn WasteRule,
    aggregate: Aggregate,
    advice: Advice,
}

impl<'a> Candidate<'a> {
    /// Returns `None` if `group` is below the thresholds, or if its rule advises no change.
    pub fn new(group: &'a WasteGroup, records: &[Record], spend: &Spend) -> Option<Candidate<'a>> {
        let rule =
            find_rule(group.key.kind).filter(|&rule| exceeds_threshold(group, rule, spend))?;
        let mut aggregate = Aggregate::new(group, records);
        let advice = rule.build_advice(&mut AdviceContext {
            group,
            records,
            spend,
            aggregate: &mut aggregate,
        })?;
        Some(Candidate { group, rule, aggregate, advice })
    }

    /// Returns a key that sorts the costliest candidate first.
    pub fn sort_key(&self) -> impl Ord + use<> {
        let cost_usd = self.rule.get_ranking_usd(&self.aggregate);
        Amount { cost_usd, ..Amount::from_rows(self.group.rows()) }.sort_key()
    }

    /// Appends the aggregate and the costliest sessions to `statistics`, and returns a claim that cites them.
    pub fn into_claim(self, statistics: &mut Value) -> (Claim, ScanMetrics) {
        let Candidate { group, rule, aggregate, advice } = self;
        let mut evidence = Vec::new();
        let mut append_and_cite =
            |list_name: &str, element: Value, row_path: &str, fields: &[&str]| {
                let Some(elements) = statistics[list_name].as_array_mut() else { return };
                let row = if row_path.is_empty() { &element } else { &element["waste"][0] };
                evidence.extend(fields.iter().filter_map(|field| {
                    let value = serde_json::from_value::<Statistic>(row[*field].clone()).ok()?;
                    Some(Citation {
                        stats_key: format!("{list_name}[{}]{row_path}.{field}", elements.len()),
                        value,
                    })
                }));
                elements.push(element);
            };
        let select_cited_field = |amount: Amount| {
            if amount.cost_usd.is_some() {
                "costUsd"
            } else if amount.tokens.is_some() {
                "tokens"
            } else {
                "ms"
            }
        };
        let waste = Amount::from_rows(group.rows());
        let fields =
            ["costUsd", "tokens", "ms", "count", "sessions", "ofSessions", "savingUsd", "filePath"];
        append_and_cite("aggregates", json!(aggregate), "", &fields);
        for (record, rows) in group.sessions.iter().take(MAX_CITED_SESSIONS) {
            let amount = Amount::from_rows(rows.iter().copied());
            let session = json!({"sessionId": record.session_id, "waste": [KindSpend { kind: group.key.kind, amount }]});
            append_and_cite("sessions", session, ".waste[0]", &[select_cited_field(amount)]);
        }
        let confidence = match group.sessions.len() {
            _ if rule.is_cause_uncertain(&group.key) => Confidence::Low,
            1 if aggregate.count < 3 => Confidence::Low,
            1 | 2 => Confidence::Medium,
            _ => Confidence::High,
        };
        let claim = Claim {
            id: group.key.id(),
            kind: group.key.kind,
            evidence,
            cause: advice.cause,
            action: format!("{} {}", advice.lead, advice.detail),
            confidence,
        };
        let metrics = ScanMetrics {
            key: group.key.clone(),
            waste,
            saving_usd: aggregate.saving_usd,
            sessions: aggregate.sessions,
            of_sessions: aggregate.of_sessions,
            fix: advice.fix,
            already_fixed: None,
        };
        (claim, metrics)
    }
}
