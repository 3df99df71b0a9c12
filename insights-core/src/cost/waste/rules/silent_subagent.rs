//! Subagents that made no tool call.

use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::TurnContext;
use crate::cost::waste::rule::WasteRule;
use crate::model::fix_action::InstructionTemplate;
use crate::model::waste_kind::WasteKind;

pub(super) struct SilentSubagentRule;

impl WasteRule for SilentSubagentRule {
    fn kind(&self) -> WasteKind {
        WasteKind::SilentSubagent
    }

    fn allocate_before_results(&self, context: &mut TurnContext) {
        let (agent, request) = (context.agent_context.agent, context.turn.request);
        if !agent.is_silent() || agent.result_received.is_none() {
            return;
        }
        let entry = context.allocate_remaining(WasteKey::new(self.kind(), None));
        if agent.events.turns().next() == Some(request) {
            let timestamps = || agent.events.timestamps().chain(agent.events.opened_at);
            let duration =
                timestamps().max().zip(timestamps().min()).map(|(end, start)| end - start);
            entry.add_occurrence(request.into()).add_duration(duration);
        }
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        Some(context.advise_instruction(
            InstructionTemplate::DelegateRealWork,
            "to start subagents only for work that needs tools.",
            "Each subagent pays for a start-up prompt of its own.",
            format!("{} made no tool call at all.", context.format_count("subagent")),
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("had an idle subagent")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('I')
    }
}
