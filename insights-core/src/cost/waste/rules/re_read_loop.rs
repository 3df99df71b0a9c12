//! Reads, searches and commands whose result was already in the context.

use foldhash::HashMap;

use crate::base::hash::Hash64;
use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::turns::RequestIndexSet;
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::ClassifiedCall;
use crate::cost::waste::rule::WasteRule;
use crate::model::event::{AgentEvents, Call, CallOutcome, Symbol, ToolClass};
use crate::model::fix_action::InstructionTemplate;
use crate::model::record::WasteRow;
use crate::model::waste_kind::WasteKind;

/// Results whose sizes differ by at most this are assumed to differ only in a timestamp or process
/// id.
const SIZE_TOLERANCE_BYTES: u32 = 16;

pub(super) struct ReReadLoopRule;

impl WasteRule for ReReadLoopRule {
    fn kind(&self) -> WasteKind {
        WasteKind::ReReadLoop
    }

    fn classify_calls(&self, events: &AgentEvents, calls: &mut [ClassifiedCall]) {
        // The calls whose results are still valid and in the context, keyed by tool and input.
        let mut valid_results = HashMap::<(Symbol, Hash64), &Call>::default();
        let mut compactions = events.compactions.iter().peekable();
        let prompts =
            RequestIndexSet::new(events.prompts.iter().map(|prompt| prompt.after_requests));
        for (call_index, classified) in (0..).zip(calls) {
            let call = classified.call;
            while compactions.next_if(|compaction| compaction.after_calls <= call_index).is_some() {
                valid_results.clear();
            }
            let call_key =
                (call.tool, call.command.map_or(call.input_hash, |command| command.hash));
            let is_repeat = call.outcome == CallOutcome::Ok
                && valid_results.get(&call_key).is_some_and(|earlier_call| {
                    // A command's output can change between runs, and the user can edit files between
                    // prompts.
                    let may_differ = call.effective_class == ToolClass::Shell
                        || prompts
                            .has_event_between(earlier_call.request_index, call.request_index);
                    !may_differ
                        || earlier_call.result_bytes.abs_diff(call.result_bytes)
                            <= SIZE_TOLERANCE_BYTES
                });
            if is_repeat {
                classified.key = Some(WasteKey::from_call(self.kind(), call));
            }
            match call.effective_class {
                _ if call.outcome == CallOutcome::Denied => continue,
                _ if call.is_polling => valid_results.clear(),
                ToolClass::Read | ToolClass::Search => {}
                ToolClass::Write | ToolClass::Edit => valid_results.retain(|_, earlier_call| {
                    let shares_file = earlier_call
                        .files
                        .iter()
                        .any(|a| call.files.iter().any(|b| a.path == b.path));
                    earlier_call.effective_class == ToolClass::Read
                        && !earlier_call.files.is_empty()
                        && !shares_file
                }),
                ToolClass::Other if !events.interner[call.tool].starts_with("mcp__") => {}
                // A command, a subagent or an MCP tool may have changed anything.
                _ => valid_results.clear(),
            }
            let is_repeatable = matches!(call.effective_class, ToolClass::Read | ToolClass::Search)
                || call.command.is_some();
            if is_repeatable
                && !call.is_polling
                && !call.effective_class.is_modifying()
                && call.outcome == CallOutcome::Ok
            {
                valid_results.insert(call_key, call);
            }
        }
    }

    fn is_project_specific(&self, _row: &WasteRow) -> bool {
        true
    }

    fn min_occurrences(&self) -> u64 {
        2
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        Some(context.advise_instruction(
            InstructionTemplate::ReadOnce,
            "not to repeat reads, searches or commands.",
            "Each copy stays in the context and is paid for on every later request.",
            format!(
                "A read, search or command was repeated {} with nothing changed in between.{}",
                context.format_count("time"),
                context.describe_costliest_file()
            ),
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("read the same thing again")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('R')
    }
}
