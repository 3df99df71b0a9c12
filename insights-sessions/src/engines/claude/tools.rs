//! Parses Claude Code's tool calls and their results.

use insights_core::base::time::Millis;
use insights_core::model::event::{CallOutcome, ToolClass};

use super::format::{Block, INTERRUPTION_PREFIX, Line};
use crate::io::json::JsonStr;
use crate::parse::event_builder::{EventBuilder, LineContext};
use crate::parse::tool_call::{ToolArguments, ToolKind};

/// Prefixes of a denied call's result, for versions without `toolDenialKind`.
const DENIAL_PREFIXES: &[&str] = &[
    "The user doesn't want to",
    "Claude requested permissions",
    "Permission to use",
    "Permission for this",
    "This command requires approval",
];
const INTERRUPTION_PREFIXES: &[&str] = &[
    INTERRUPTION_PREFIX,
    "<tool_use_error>Sibling tool call errored",
    "<tool_use_error>Cancelled",
];

pub(super) fn start_call(
    builder: &mut EventBuilder,
    block: &Block,
    request_index: u32,
    timestamp: Millis,
    context: LineContext,
) {
    let tool = match block.name.0 {
        b"Read" => ToolKind::Read,
        b"Write" => ToolKind::Write,
        b"Edit" | b"MultiEdit" | b"NotebookEdit" => ToolKind::Edit,
        b"Glob" | b"Grep" => ToolKind::Search,
        b"Bash" | b"PowerShell" => ToolKind::Shell,
        b"Agent" | b"Task" => ToolKind::Spawn,
        b"Skill" => ToolKind::Skill,
        b"TaskOutput" | b"BashOutput" | b"AgentOutputTool" | b"Sleep" => ToolKind::Wait,
        _ => ToolKind::Other,
    };
    if tool == ToolKind::Wait {
        mark_subagent_returned(builder, &ToolArguments::parse(block.input).task_id.decode());
    }
    builder.start_call(block.to_raw_call(), tool, request_index, timestamp, context);
}

pub(super) fn end_call(builder: &mut EventBuilder, line: &Line, block: &Block, timestamp: Millis) {
    let outcome = if block.is_error { classify_error(line, block) } else { CallOutcome::Ok };
    let call = builder.end_call(block.tool_use_id, outcome, Some(timestamp), block.content.size());
    if call.is_some_and(|call| call.declared_class == ToolClass::Spawn) {
        let result = &line.tool_use_result;
        builder.link_subagent(
            block.tool_use_id,
            result.agent_id,
            result.status.0 == b"async_launched",
        );
    }
}

fn classify_error(line: &Line, block: &Block) -> CallOutcome {
    let text_prefix = block.content.first_text().decode_prefix(120);
    let after_exit_code =
        text_prefix.strip_prefix("Exit code").and_then(|rest| rest.split_once('\n'));
    let message = after_exit_code.map_or(&*text_prefix, |(_, message)| message);
    let starts_with_any =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| message.starts_with(prefix));
    if line.tool_call_ended.0 == b"stopped_during_run" || starts_with_any(INTERRUPTION_PREFIXES) {
        CallOutcome::Interrupted
    } else if !line.tool_denial_kind.is_empty() || starts_with_any(DENIAL_PREFIXES) {
        CallOutcome::Denied
    } else {
        CallOutcome::Failed
    }
}

/// Returns the message that the user typed when denying a call.
pub(super) fn extract_feedback<'a>(result: &Block<'a>) -> Option<JsonStr<'a>> {
    const FEEDBACK_MARKER: &[u8] = b"the user said:";
    let text = result.content.first_text().0.strip_prefix(DENIAL_PREFIXES[0].as_bytes())?;
    let feedback = &text[memchr::memmem::find(text, FEEDBACK_MARKER)? + FEEDBACK_MARKER.len()..];
    Some(JsonStr(feedback.strip_prefix(br"\n").unwrap_or(feedback)))
}

/// Marks a background subagent as returned if `message` is its completion notification.
pub(super) fn handle_task_notification(builder: &mut EventBuilder, message: &str) {
    let id = message.split_once("<task-id>").and_then(|(_, rest)| rest.split_once("</task-id>"));
    if let Some((agent_id, _)) = id {
        mark_subagent_returned(builder, agent_id);
    }
}

fn mark_subagent_returned(builder: &mut EventBuilder, agent_id: &str) {
    let thread = &mut builder.thread;
    for spawn in &mut thread.spawns {
        spawn.pending &= spawn.agent.is_none_or(|name| &thread.interner[name] != agent_id);
    }
}
