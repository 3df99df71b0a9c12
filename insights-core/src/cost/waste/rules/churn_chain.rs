//! Edits that failed.

use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::{ClassifiedCall, TurnContext};
use crate::cost::waste::rule::WasteRule;
use crate::model::event::AgentEvents;
use crate::model::fix_action::InstructionTemplate;
use crate::model::record::WasteRow;
use crate::model::waste_kind::WasteKind;

pub(super) struct ChurnChainRule;

impl WasteRule for ChurnChainRule {
    fn kind(&self) -> WasteKind {
        WasteKind::ChurnChain
    }

    fn classify_calls(&self, _events: &AgentEvents, calls: &mut [ClassifiedCall]) {
        for classified in calls.iter_mut().filter(|classified| classified.call.is_failed_edit()) {
            classified.key = Some(WasteKey::from_call(self.kind(), classified.call));
        }
    }

    fn allocate_before_results(&self, context: &mut TurnContext) {
        context.allocate_if_all_calls_failed(self.kind());
    }

    fn is_project_specific(&self, _row: &WasteRow) -> bool {
        true
    }

    fn min_occurrences(&self) -> u64 {
        3
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        Some(context.advise_instruction(InstructionTemplate::EditFromFreshText, "to read the current lines before it edits them.",
            "A formatter or hook that rewrites files after the agent has read them has the same effect.",
            format!(
                "{} failed, each wasting a request.{}",
                context.format_count("edit"),
                context.describe_costliest_file()
            ),
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("had edits fail")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('E')
    }
}
