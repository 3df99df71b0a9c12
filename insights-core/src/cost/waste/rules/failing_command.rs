//! Commands that were retried unchanged, or that never succeeded.

use foldhash::{HashMap, HashSet};

use crate::base::hash::Hash64;
use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::{ClassifiedCall, TurnContext};
use crate::cost::waste::rule::WasteRule;
use crate::model::event::{AgentEvents, CallOutcome};
use crate::model::fix_action::{FixAction, InstructionTemplate};
use crate::model::record::{Record, WasteRow};
use crate::model::waste_cause::WasteCause;
use crate::model::waste_kind::WasteKind;

/// The minimum number of sessions in which a command must fail to count as recurring.
const MIN_RECURRING_SESSIONS: usize = 3;

pub(super) struct FailingCommandRule;

impl WasteRule for FailingCommandRule {
    fn kind(&self) -> WasteKind {
        WasteKind::FailingCommand
    }

    fn classify_calls(&self, events: &AgentEvents, calls: &mut [ClassifiedCall]) {
        let mut classify = |call_index: usize, cause| {
            let classified = &mut calls[call_index];
            classified.key = Some(WasteKey::from_command(self.kind(), cause, classified.call));
        };
        let mut failed_since_edit = HashSet::<Hash64>::default();
        // The index of each command's first failure; `None` once it succeeds or fails again after an
        // edit.
        let mut first_failures = HashMap::<Hash64, Option<usize>>::default();
        for (call_index, call) in events.calls.iter().enumerate() {
            if call.is_failed_edit() {
                continue;
            }
            let modifies_file = call.effective_class.is_modifying()
                || call.files.iter().any(|access| access.class.is_modifying());
            if modifies_file && call.outcome != CallOutcome::Denied {
                failed_since_edit.clear();
            }
            let Some(command) = call.command.filter(|_| !call.is_polling) else { continue };
            match call.outcome {
                CallOutcome::Ok => {
                    failed_since_edit.remove(&command.hash);
                    first_failures.insert(command.hash, None);
                }
                CallOutcome::Failed if !events.has_failed(call) => {}
                CallOutcome::Failed if !failed_since_edit.insert(command.hash) => {
                    classify(call_index, WasteCause::Retried)
                }
                // Failing again after an edit is a normal edit-and-test cycle, not waste.
                CallOutcome::Failed => {
                    _ = first_failures
                        .entry(command.hash)
                        .and_modify(|first_index| *first_index = None)
                        .or_insert(Some(call_index))
                }
                _ => {}
            }
        }
        for call_index in first_failures.into_values().flatten() {
            classify(call_index, WasteCause::NeverSucceeded);
        }
    }

    fn classify_result(&self, classified: &ClassifiedCall, _size_tokens: u64) -> Option<WasteKey> {
        classified.key.as_ref().filter(|_| classified.has_cause(&WasteCause::Retried)).cloned()
    }

    fn allocate_before_results(&self, context: &mut TurnContext) {
        context.allocate_if_all_calls_failed(self.kind());
    }

    /// A single failure is waste only if it recurs in other sessions, so it is allocated last.
    fn allocate_after_results(&self, context: &mut TurnContext) {
        let first_call = context
            .first_call_if_all(|classified| classified.has_cause(&WasteCause::NeverSucceeded));
        if let Some(key) = first_call.and_then(|first| first.key.clone()) {
            context.allocate_remaining(key);
        }
    }

    fn is_recurring(&self, row: &WasteRow, command_session_count: usize) -> bool {
        row.cause != Some(WasteCause::NeverSucceeded)
            || command_session_count >= MIN_RECURRING_SESSIONS
    }

    fn get_subject(&self, _record: &Record, row: &WasteRow) -> Option<String> {
        row.program.clone()
    }

    fn is_project_specific(&self, _row: &WasteRow) -> bool {
        true
    }

    fn min_occurrences(&self) -> u64 {
        2
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        let key = &context.group.key;
        let command = context
            .aggregate
            .subject
            .as_ref()
            .map_or("command".to_owned(), |program| format!("`{program}` command"));
        let times_text = context.format_count("time");
        if key.cause == Some(WasteCause::NeverSucceeded) {
            let instructions_file = key.engine.spec().instructions.project_file;
            return Some(Advice::new(
                format!("Make the {command} work, or name the right one in {instructions_file}."),
                "`insights explain` shows the command.",
                format!(
                    "It failed {times_text}, in one session after another, and never worked in any of them."
                ),
                FixAction::Manual,
            ));
        }
        Some(Advice::new(
            format!(
                "Tell {} not to rerun a failed {command} unchanged.",
                key.engine.display_name()
            ),
            "If it fails only now and then, fix that instead. `insights explain` shows the command.",
            format!("It was run again {times_text} with no edit in between, and failed again."),
            FixAction::Rule { rule: InstructionTemplate::DiagnoseBeforeRetry },
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("had a command fail")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('F')
    }
}
