//! The requests and the time that compactions took.

use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::allocator::TokenAllocator;
use crate::cost::turns::is_billed_in_period;
use crate::cost::waste::accumulator::{Occurrence, WasteAccumulator, WasteKey};
use crate::cost::waste::context::AgentContext;
use crate::cost::waste::rule::WasteRule;
use crate::engine::Fact;
use crate::model::event::Purpose;
use crate::model::fix_action::FixAction;
use crate::model::record::{Record, WasteRow};
use crate::model::waste_kind::WasteKind;

/// A single compaction in a session is normal.
const MIN_COMPACTIONS: u64 = 2;

pub(super) struct CompactionRule;

impl WasteRule for CompactionRule {
    fn kind(&self) -> WasteKind {
        WasteKind::Compaction
    }

    fn analyze_agent(&self, context: AgentContext, accumulator: &mut WasteAccumulator) {
        let (events, period) = (&context.agent.events, context.analysis.period);
        let key = WasteKey::new(self.kind(), None);
        let mut lookup_rates = context.analysis.prices.rate_lookup(events);
        for request in events.requests.iter().filter(|request| {
            request.purpose == Purpose::Compaction && is_billed_in_period(request, period)
        }) {
            accumulator.entry(key.clone()).add_allocation(
                TokenAllocator::new(request.usage, lookup_rates(request)).allocate_remaining(),
            );
        }
        for compaction in
            events.own_compactions().filter(|compaction| period.contains(compaction.timestamp))
        {
            let occurrence = Occurrence {
                timestamp: compaction.timestamp,
                location: compaction.location,
                call_id: None,
            };
            let entry = accumulator
                .entry(key.clone())
                .add_occurrence(occurrence)
                .add_duration(compaction.duration);
            if let Some(size_tokens) = compaction.pre_tokens {
                entry.record_size(size_tokens);
            }
        }
    }

    fn missing_data_reason(&self, record: &Record) -> Option<&'static str> {
        (!record.engine.can_record(Fact::Compactions))
            .then_some("the engine does not record compactions")
    }

    fn is_recurring(&self, row: &WasteRow, _command_session_count: usize) -> bool {
        row.count >= MIN_COMPACTIONS
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        Some(Advice::new(
            "Split long work into sessions that fit the context.",
            format!(
                "Have the agent write its plan to a file, then continue from that file with {}.",
                context.describe_new_session()
            ),
            format!(
                "Sessions that compacted more than once did so {}, each time rereading the whole context.",
                context.format_count("time")
            ),
            FixAction::Manual,
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("were compacted")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('C')
    }
}
