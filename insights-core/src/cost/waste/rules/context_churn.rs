//! Oversized tool results, which every later request pays for again.

use crate::base::text::format_integer;
use crate::cost::advice::{Advice, AdviceContext};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::ClassifiedCall;
use crate::cost::waste::rule::{WasteRule, require_request_tokens};
use crate::model::fix_action::{FixAction, InstructionTemplate};
use crate::model::record::{Record, WasteRow};
use crate::model::waste_kind::WasteKind;

/// A tool result of at least this many tokens is oversized.
const OVERSIZED_RESULT_TOKENS: u64 = 10_000;
/// The subject of a finding about the output of shell commands.
const COMMANDS_SUBJECT: &str = "commands";
/// The subject of a finding about file reads.
const FILES_SUBJECT: &str = "files";

pub(super) struct ContextChurnRule;

impl WasteRule for ContextChurnRule {
    fn kind(&self) -> WasteKind {
        WasteKind::ContextChurn
    }

    fn classify_result(&self, classified: &ClassifiedCall, size_tokens: u64) -> Option<WasteKey> {
        let call = classified.call;
        let is_oversized = size_tokens >= OVERSIZED_RESULT_TOKENS
            && !call.effective_class.is_modifying()
            && call.skill.is_none();
        is_oversized.then(|| WasteKey::from_call(self.kind(), call))
    }

    fn missing_data_reason(&self, record: &Record) -> Option<&'static str> {
        require_request_tokens(record)
    }

    /// A setting limits shell output, whereas the size of a file result depends on the read call.
    fn get_subject(&self, _record: &Record, row: &WasteRow) -> Option<String> {
        match (&row.program, &row.file_path) {
            (Some(_), _) => Some(COMMANDS_SUBJECT.to_owned()),
            (None, Some(_)) => Some(FILES_SUBJECT.to_owned()),
            (None, None) => row.tool_name.clone(),
        }
    }

    fn is_project_specific(&self, row: &WasteRow) -> bool {
        row.file_path.is_some()
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        let (key, costliest_file_note) = (&context.group.key, context.describe_costliest_file());
        context.aggregate.threshold_tokens = Some(OVERSIZED_RESULT_TOKENS);
        let (engine_name, rule) = (
            key.engine.display_name(),
            FixAction::Rule { rule: InstructionTemplate::ReadNarrowly },
        );
        let cause = format!(
            "{} held {} tokens or more and stayed in the context.{costliest_file_note}",
            context.format_count("result"),
            format_integer(OVERSIZED_RESULT_TOKENS)
        );
        let output_limit_detail =
            "The agent can still search the output of a command for the part that it needs.";
        let retention_detail =
            "A large result is paid for again on every request until the next compaction.";
        match (context.aggregate.subject.as_deref(), key.engine.spec().output_limit_setting) {
            (Some(COMMANDS_SUBJECT), Some(setting)) => Some(Advice::new(
                format!(
                    "Lower the limit on {} in {}.",
                    setting.description,
                    key.engine.display_name()
                ),
                output_limit_detail,
                cause,
                FixAction::from_setting(setting.key, setting.recommended_value),
            )),
            (Some(FILES_SUBJECT), _) => Some(Advice::new(
                format!("Tell {engine_name} to search large files and read only parts."),
                retention_detail,
                cause,
                rule,
            )),
            (Some(tool), _) if tool != COMMANDS_SUBJECT => Some(Advice::new(
                format!("Tell {engine_name} to ask `{tool}` for less at a time."),
                retention_detail,
                cause,
                rule,
            )),
            _ => Some(Advice::new(
                format!("Tell {engine_name} to keep tool results small."),
                retention_detail,
                cause,
                rule,
            )),
        }
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("took in an oversized result")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('O')
    }
}
