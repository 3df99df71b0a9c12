//! Parses OpenCode sessions, which have one assistant message per request, with its tool calls as
//! parts.
//!
//! Parts and the session row repeat the messages' usage, so only messages are counted. A fork
//! copies its parent's messages with new ids but the original timestamps.

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::event::{
    CallOutcome, Compaction, CompactionTrigger, Purpose, ReportedCost, Request, RequestOwner, Role,
};
use serde::{Deserialize, Serialize};

use super::format::{Message, Part, Row, Session};
use crate::io::json::{Error, Json};
use crate::parse::event_builder::{EventBuilder, LineContext};
use crate::parse::parser::Parser;
use crate::parse::tool_call::ToolKind;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct OpenCodeParser {
    builder: EventBuilder,
    /// The creation time of the current message, to which the following parts belong.
    message_timestamp: Millis,
    /// Whether the current message is a user message that has not been added as a prompt. It is
    /// never added if all its text is synthetic.
    has_pending_prompt: bool,
    /// The trigger of the compaction whose summary is pending.
    trigger: CompactionTrigger,
    /// Whether input other than tool results was added since the last request.
    has_other_input: bool,
}

impl Parser for OpenCodeParser {
    fn new(path: &str) -> OpenCodeParser {
        OpenCodeParser {
            builder: EventBuilder::new(Engine::OpenCode, path),
            ..OpenCodeParser::default()
        }
    }

    fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error> {
        let row: Row = json.parse()?;
        row.opencode_session.iter().for_each(|session| self.handle_session(session));
        row.message.iter().for_each(|message| self.handle_message(&row, message, context));
        row.parts().for_each(|part| self.handle_part(part, context));
        Ok(())
    }

    fn builders(&mut self) -> Vec<&mut EventBuilder> {
        vec![&mut self.builder]
    }
}

impl OpenCodeParser {
    fn handle_session(&mut self, session: &Session) {
        let (thread, id) = (&mut self.builder.thread, session.id.decode().into_owned());
        thread.ancestor = session.parent.to_owned_string();
        (thread.session_id, thread.role) = match session.parent.to_owned_string() {
            Some(parent) => (parent, Role::Subagent(id)),
            None => (id, Role::Main),
        };
        thread.agent_type = session.agent.to_owned_string().filter(|_| thread.role != Role::Main);
        thread.working_dir = session.directory.to_owned_string();
        thread.version = session.version.to_owned_string();
        thread.opened_at = session.created.map(|timestamp| timestamp as Millis);
    }

    fn handle_message(&mut self, row: &Row, message: &Message, context: LineContext) {
        (self.message_timestamp, self.has_pending_prompt) = (row.created as Millis, false);
        match row.r#type.or(message.role).0 {
            b"user" => {
                (self.has_pending_prompt, self.has_other_input) = (true, true);
                // Version 2 stores the text in the message, and has a separate type for synthetic
                // messages.
                if !row.r#type.is_empty() {
                    self.add_prompt(context);
                }
            }
            b"assistant" if message.summary => self.handle_compaction(row, message, context),
            b"assistant" => self.add_request(row, message, Purpose::Reply, context),
            b"compaction" if matches!(message.status.0, b"" | b"completed") => {
                self.trigger = if message.reason.0 == b"manual" {
                    CompactionTrigger::Manual
                } else {
                    CompactionTrigger::Auto
                };
                self.handle_compaction(row, message, context);
            }
            b"idle" => self.builder.thread.ended = true,
            _ => self.has_other_input = true,
        }
    }

    /// Derives an id from the working directory, the message timestamp and `discriminator`, so that
    /// a fork's copy gets the same id.
    fn derive_event_id(&self, discriminator: u64) -> Hash64 {
        let working_dir = self.builder.thread.working_dir.as_deref().unwrap_or_default();
        Hash64::from_bytes(working_dir)
            .combine(Hash64(self.message_timestamp as u64))
            .combine(Hash64(discriminator))
    }

    fn add_prompt(&mut self, context: LineContext) {
        if std::mem::take(&mut self.has_pending_prompt) && self.builder.thread.role == Role::Main {
            self.builder.add_prompt(self.derive_event_id(0), self.message_timestamp, context);
        }
    }

    fn add_request(
        &mut self,
        row: &Row,
        message: &Message,
        purpose: Purpose,
        context: LineContext,
    ) {
        let usage = message.tokens.as_ref().map(|tokens| tokens.to_usage()).unwrap_or_default();
        let is_copy = self
            .builder
            .thread
            .opened_at
            .is_some_and(|opened_at| self.message_timestamp < opened_at);
        let completed = message.time.completed;
        let request = Request {
            id: Hash64::from_bytes(row.id.0),
            global_id: Some(
                self.derive_event_id(completed.unwrap_or(0))
                    .combine(Hash64(usage.prompt_tokens()))
                    .combine(Hash64(usage.output)),
            ),
            owner: is_copy.then_some(RequestOwner::Ancestor),
            timestamp: self.message_timestamp,
            model: self.builder.intern(message.model_id.or(message.model.id)),
            usage,
            is_lower_bound: usage.total_tokens() == 0,
            purpose,
            follows_other_input: std::mem::take(&mut self.has_other_input),
            // A cost of zero means that OpenCode has no price for the model.
            reported_cost: message.cost.as_amount().filter(|usd| *usd > 0.0).map(ReportedCost::Usd),
            location: self.builder.get_location(context),
            ..Request::default()
        };
        let request_index = self.builder.upsert_request(request);
        if let Some(compaction) = self
            .builder
            .thread
            .compactions
            .last_mut()
            .filter(|compaction| compaction.after_requests == request_index)
        {
            compaction.post_tokens = Some(usage.prompt_tokens());
        }
    }

    fn handle_compaction(&mut self, row: &Row, message: &Message, context: LineContext) {
        if message.tokens.is_some() {
            self.add_request(row, message, Purpose::Compaction, context);
        }
        let timestamp =
            message.time.completed.map_or(self.message_timestamp, |timestamp| timestamp as Millis);
        let compaction = Compaction {
            id: self.derive_event_id(1),
            timestamp,
            trigger: std::mem::take(&mut self.trigger),
            pre_tokens: self
                .builder
                .thread
                .turns()
                .next_back()
                .map(|turn| turn.usage.prompt_tokens()),
            duration: message.time.completed.map(|_| (timestamp - self.message_timestamp).max(0)),
            ..Compaction::default()
        };
        self.builder.add_compaction(compaction, context);
    }

    fn handle_part(&mut self, part: &Part, context: LineContext) {
        match part.r#type.0 {
            b"text" if !part.synthetic => self.add_prompt(context),
            b"compaction" => {
                self.trigger = part.auto.map_or(CompactionTrigger::Engine, |auto| {
                    if auto { CompactionTrigger::Auto } else { CompactionTrigger::Manual }
                });
            }
            b"tool" => self.handle_tool_part(part, context),
            _ => {}
        }
    }

    fn handle_tool_part(&mut self, part: &Part, context: LineContext) {
        let (raw_call, state, builder) = (part.to_raw_call(), &part.state, &mut self.builder);
        let tool = match raw_call.name.0 {
            b"read" => ToolKind::Read,
            b"write" => ToolKind::Write,
            b"edit" | b"multiedit" => ToolKind::Edit,
            b"apply_patch" | b"patch" => ToolKind::Patch,
            b"glob" | b"grep" | b"list" => ToolKind::Search,
            b"bash" | b"shell" => ToolKind::Shell,
            b"task" | b"subagent" => ToolKind::Spawn,
            b"skill" => ToolKind::Skill,
            _ => ToolKind::Other,
        };
        let timestamp = state
            .time
            .start
            .or(part.time.created)
            .map_or(self.message_timestamp, |timestamp| timestamp as Millis);
        builder.start_call(raw_call, tool, builder.last_request_index(), timestamp, context);
        if tool == ToolKind::Spawn {
            builder.link_subagent(
                raw_call.id,
                state.metadata.child.or(state.metadata.child_v2),
                false,
            );
        }
        let error = state.error_message();
        let error_contains_any = |phrases: &[&str]| {
            phrases.iter().any(|phrase| error.decode_prefix(120).contains(phrase))
        };
        let outcome = match state.status.0 {
            b"completed" if state.metadata.exit.is_nonzero() => CallOutcome::Failed,
            b"completed" => CallOutcome::Ok,
            b"error"
                if error_contains_any(&[
                    "user rejected permission",
                    "rule which prevents you",
                    "Permission denied: ",
                ]) =>
            {
                CallOutcome::Denied
            }
            b"error"
                if error_contains_any(&[
                    "Tool execution aborted",
                    "Tool execution interrupted",
                ]) =>
            {
                CallOutcome::Interrupted
            }
            b"error" => CallOutcome::Failed,
            _ => return,
        };
        let size = state.output.or(error).size()
            + state.content.iter().map(|part| part.text.size()).sum::<usize>();
        builder.end_call(
            raw_call.id,
            outcome,
            state.time.end.or(part.time.completed).map(|timestamp| timestamp as Millis),
            size,
        );
    }
}
