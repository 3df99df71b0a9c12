//! Requests that only waited for a command or a subagent.

use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::TurnContext;
use crate::cost::waste::rule::WasteRule;
use crate::model::fix_action::InstructionTemplate;
use crate::model::record::WasteRow;
use crate::model::waste_kind::WasteKind;

/// The minimum number of polls by one agent. Fewer may be waits for different tasks.
const MIN_POLLS: u64 = 5;

pub(super) struct PollingRule;

impl WasteRule for PollingRule {
    fn kind(&self) -> WasteKind {
        WasteKind::Polling
    }

    fn allocate_before_results(&self, context: &mut TurnContext) {
        if let Some(first) = context.first_call_if_all(|classified| classified.call.is_polling) {
            context
                .allocate_remaining(WasteKey::new(self.kind(), None))
                .add_occurrence(first.call.into())
                .add_duration(first.call.duration());
        }
    }

    fn is_recurring(&self, row: &WasteRow, _command_session_count: usize) -> bool {
        row.count >= MIN_POLLS
    }

    /// The awaited task would have taken as long without polling.
    fn is_duration_lost(&self) -> bool {
        false
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        Some(context.advise_instruction(
            InstructionTemplate::WaitOnce,
            "to wait once, with a long timeout, instead of polling.",
            "Every poll sends the whole context again.",
            format!(
                "{} did nothing but wait for a command or a subagent.",
                context.format_count("request")
            ),
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("spent requests on waiting")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('P')
    }
}
