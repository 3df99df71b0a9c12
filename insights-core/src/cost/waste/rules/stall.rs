//! Calls that are stalled now, or were stalled until the user interrupted them.

use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::waste::accumulator::{WasteAccumulator, WasteKey};
use crate::cost::waste::context::AgentContext;
use crate::cost::waste::rule::WasteRule;
use crate::model::event::CallOutcome;
use crate::model::fix_action::InstructionTemplate;
use crate::model::session::STALL_THRESHOLD;
use crate::model::waste_kind::WasteKind;

pub(super) struct StallRule;

impl WasteRule for StallRule {
    fn kind(&self) -> WasteKind {
        WasteKind::Stall
    }

    fn analyze_agent(&self, context: AgentContext, accumulator: &mut WasteAccumulator) {
        for call in &context.agent.events.calls {
            let stalled_ms = match call.outcome {
                CallOutcome::Interrupted if !call.is_polling => {
                    call.duration().map(|ms| ms - STALL_THRESHOLD).filter(|&ms| ms > 0)
                }
                CallOutcome::Open => {
                    context.session.stall_duration(context.agent, call, context.analysis.now)
                }
                _ => None,
            };
            if stalled_ms.is_some() && context.is_in_scope(call) {
                accumulator
                    .entry(WasteKey::from_call(self.kind(), call))
                    .add_occurrence(call.into())
                    .add_duration(stalled_ms);
            }
        }
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        Some(context.advise_instruction(InstructionTemplate::BoundCommands, "to put a timeout on commands that can hang.",
            "A permission prompt that nobody answers looks the same; allow the calls that you trust.",
            format!(
                "{} gave no result for minutes, and had to be stopped or still hung.",
                context.format_count("call")
            ),
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("stalled")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('S')
    }
}
