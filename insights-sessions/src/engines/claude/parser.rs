//! Parses Claude Code transcripts.
//!
//! A reply has one line per content block, and each line repeats the usage. A subagent has its own
//! file, except in old versions, where its lines are interleaved with its parent's. Requests
//! outside the conversation, such as compactions, are stored as if a subagent had made them.

use std::path::Path;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::event::{
    Compaction, CompactionTrigger, Purpose, Request, RequestOwner, Role, Speed, Symbol,
};
use serde::{Deserialize, Serialize};

use super::format::{INTERRUPTION_PREFIX, Line, ModelCall, Sidecar, TokenCounts, TypeTag};
use super::{extensions, get_sidecar_path, tools};
use crate::io::json::{self, Error, Json, JsonStr};
use crate::io::sidecar::read_sidecar;
use crate::parse::event_builder::{EventBuilder, LineContext, saturate_u32};
use crate::parse::parser::Parser;
use crate::parse::timestamp::TimestampParser;

/// Prefixes of `user` lines that Claude Code generated, as opposed to the user typing them.
const GENERATED_MESSAGE_PREFIXES: &[&str] = &[
    "<command-",
    "<local-command-",
    "<task-notification",
    "<bash-",
    "<system-reminder",
    "<teammate-message",
    INTERRUPTION_PREFIX,
];

/// Attachment types that can add thousands of tokens to the context.
const LARGE_ATTACHMENT_TYPES: &[&[u8]] = &[
    b"skill_listing",
    b"deferred_tools_delta",
    b"mcp_instructions_delta",
    b"agent_listing_delta",
    b"nested_memory",
    b"file",
    b"edited_text_file",
    b"diagnostics",
    b"plan_mode",
    b"queued_command",
    b"hook_additional_context",
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct ClaudeParser {
    agents: Vec<AgentParser>,
    opened_at: Option<Millis>,
    timestamps: TimestampParser,
}

#[derive(Debug, Serialize, Deserialize)]
struct AgentParser {
    /// The agent id, or `None` for the main agent.
    id: Option<String>,
    builder: EventBuilder,
    purpose: Purpose,
    /// The model from the first half of a `model_call` attachment.
    pending_model: Option<Symbol>,
    /// Whether input other than tool results was added since the last request.
    has_other_input: bool,
}

impl Parser for ClaudeParser {
    fn new(_path: &str) -> ClaudeParser {
        ClaudeParser::default()
    }

    fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error> {
        let is_parsed_type = |line_type: JsonStr| {
            matches!(line_type.0, b"assistant" | b"user" | b"system" | b"attachment")
        };
        let mut line = Line::default();
        match json.parse_into(&mut line) {
            Err(Error::NotACount(_)) if !is_parsed_type(json.parse::<TypeTag>()?.r#type) => {
                return Ok(());
            }
            other => other?,
        }
        if self.opened_at.is_none() {
            self.opened_at = line.timestamp.parse_timestamp();
        }
        if line.r#type.0 == b"cost-state" {
            self.agents.iter_mut().for_each(|agent| agent.builder.thread.ended = true);
        }
        if !is_parsed_type(line.r#type) {
            return Ok(());
        }
        let timestamp = match self.timestamps.parse_or_previous(line.timestamp) {
            Err(_) if line.r#type.0 != b"assistant" => return Ok(()),
            other => other?,
        };
        let agent = self.get_or_insert_agent(&line, context);
        match line.r#type.0 {
            b"assistant" => agent.handle_assistant(&line, timestamp, context)?,
            b"user" => agent.handle_user(&line, timestamp, context),
            b"system" => agent.handle_system(&line, timestamp, context),
            _ => agent.handle_attachment(&line, timestamp, context)?,
        }
        Ok(())
    }

    fn builders(&mut self) -> Vec<&mut EventBuilder> {
        self.agents.iter_mut().map(|agent| &mut agent.builder).collect()
    }

    /// Sets each agent's `opened_at`. If the file belongs to one subagent, also applies its sidecar
    /// file.
    fn finish(&mut self, transcript_path: &Path) {
        self.agents.iter_mut().for_each(|agent| agent.builder.thread.opened_at = self.opened_at);
        let [AgentParser { builder, .. }] = &mut self.agents[..] else { return };
        if !matches!(builder.thread.role, Role::Subagent(_)) {
            return;
        }
        // The parent's transcript has the same data, so a missing or corrupt sidecar is not an
        // error.
        let bytes = read_sidecar(get_sidecar_path(transcript_path));
        let sidecar: Sidecar = json::RawValue(&bytes).parse_or_default();
        builder.thread.agent_type = sidecar.agent_type.to_owned_string();
        builder.thread.spawned_by = sidecar.tool_use_id.to_hash();
    }
}

impl ClaudeParser {
    fn get_or_insert_agent(&mut self, line: &Line, context: LineContext) -> &mut AgentParser {
        let id = line.is_sidechain.then(|| line.agent_id.or(JsonStr(b"sidechain")).decode());
        let index = self
            .agents
            .iter()
            .rposition(|agent| agent.id.as_deref() == id.as_deref())
            .unwrap_or_else(|| {
                self.agents.push(AgentParser::new(id.as_deref(), context));
                self.agents.len() - 1
            });
        let thread = &mut self.agents[index].builder.thread;
        // A resumed session can start with its predecessor's lines, so the last session id applies.
        if thread.session_id.as_bytes() != line.session_id.0 && !line.session_id.is_empty() {
            thread.session_id = line.session_id.decode().into_owned();
        }
        if thread.working_dir.is_none() {
            thread.working_dir = line.cwd.to_owned_string();
            thread.branch = line.git_branch.to_owned_string();
            thread.version = line.version.to_owned_string();
            thread.is_headless =
                line.entrypoint.non_empty().map(|entrypoint| entrypoint.0.starts_with(b"sdk"));
        }
        &mut self.agents[index]
    }
}

impl AgentParser {
    fn new(agent_id: Option<&str>, context: LineContext) -> AgentParser {
        let id = agent_id.unwrap_or_default();
        let auxiliary = |purpose| (Role::Auxiliary(id.to_owned()), purpose);
        let (role, purpose) = match id.split_once('-').map_or(id, |(kind, _)| kind) {
            "" => (Role::Main, Purpose::Reply),
            "acompact" => auxiliary(Purpose::Compaction),
            "aprompt_suggestion" | "aside_question" => auxiliary(Purpose::Other),
            _ if id == "model-calls" => auxiliary(Purpose::Other),
            _ => (Role::Subagent(id.to_owned()), Purpose::Reply),
        };
        let mut builder = EventBuilder::new(Engine::ClaudeCode, context.path);
        builder.thread.role = role;
        AgentParser {
            id: agent_id.map(str::to_owned),
            builder,
            purpose,
            pending_model: None,
            has_other_input: false,
        }
    }

    fn handle_assistant(
        &mut self,
        line: &Line,
        timestamp: Millis,
        context: LineContext,
    ) -> Result<(), Error> {
        let message = &line.message;
        if message.model.0 == b"<synthetic>" {
            return Ok(());
        }
        let id = message.id.or(line.uuid).to_hash().ok_or(Error::Content("the reply has no id"))?;
        let default_tokens = TokenCounts::default();
        let tokens = message.usage.as_ref().unwrap_or(&default_tokens);
        if message.usage.is_some() && tokens.input_tokens.or(tokens.output_tokens).is_none() {
            return Err(Error::Content("the reply's usage has no token counts"));
        }
        let request = Request {
            id,
            global_id: line.request_id.to_hash().map(|request_id| id.combine(request_id)),
            owner: line.request_session_id.or(line.session_id).to_hash().map(RequestOwner::Session),
            model: self.builder.intern(message.model),
            is_lower_bound: message.stop_reason.is_empty() || message.usage.is_none(),
            purpose: self.purpose,
            follows_other_input: self.has_other_input,
            cache_miss_reason: self.builder.intern(message.diagnostics.cache_miss_reason.r#type),
            ..self.build_request(tokens, timestamp, context)
        };
        let request_index = self.builder.upsert_request(request.clone());
        self.has_other_input = false;
        let advisor_iterations =
            tokens.iterations.iter().filter(|iteration| iteration.r#type.0 == b"advisor_message");
        for (iteration_id, iteration) in (0..).map(Hash64).zip(advisor_iterations) {
            let model = self.builder.intern(iteration.model).or(request.model);
            self.builder.upsert_request(Request {
                id: id.combine(iteration_id),
                global_id: request.global_id.map(|id| id.combine(iteration_id)),
                owner: request.owner,
                model,
                purpose: Purpose::Advisor,
                ..self.build_request(iteration, timestamp, context)
            });
        }
        for block in message.content.parts.iter().filter(|block| block.r#type.0 == b"tool_use") {
            tools::start_call(&mut self.builder, block, request_index, timestamp, context);
        }
        Ok(())
    }

    fn build_request(
        &self,
        tokens: &TokenCounts,
        timestamp: Millis,
        context: LineContext,
    ) -> Request {
        Request {
            timestamp,
            usage: tokens.to_usage(),
            speed: if tokens.speed.0 == b"fast" { Speed::Fast } else { Speed::Standard },
            regional: tokens.inference_geo.0 == b"us",
            web_searches: saturate_u32(tokens.server_tool_use.web_search_requests),
            location: self.builder.get_location(context),
            ..Request::default()
        }
    }

    fn handle_user(&mut self, line: &Line, timestamp: Millis, context: LineContext) {
        let content = &line.message.content;
        let mut results =
            content.parts.iter().filter(|block| block.r#type.0 == b"tool_result").peekable();
        if results.peek().is_some() {
            for block in results {
                tools::end_call(&mut self.builder, line, block, timestamp);
                tools::extract_feedback(block)
                    .inspect(|text| self.add_user_prompt(line, *text, timestamp, context));
            }
            return;
        }
        self.has_other_input = true;
        tools::handle_task_notification(
            &mut self.builder,
            &content.first_text().decode_prefix(400),
        );
        self.add_user_prompt(line, content.first_text(), timestamp, context);
    }

    /// Adds a prompt if the user typed `text`.
    fn add_user_prompt(
        &mut self,
        line: &Line,
        text: JsonStr,
        timestamp: Millis,
        context: LineContext,
    ) {
        let text_prefix = text.decode_prefix(100);
        let is_from_user = self.builder.thread.role == Role::Main
            && !(line.is_meta || line.is_compact_summary || line.prompt_source.0 == b"system")
            && !GENERATED_MESSAGE_PREFIXES
                .iter()
                .any(|prefix| text_prefix.trim_start().starts_with(prefix));
        if let Some(id) = line.uuid.to_hash().filter(|_| is_from_user) {
            self.builder.detect_investigation(text);
            self.builder.add_prompt(id, timestamp, context);
        }
    }

    fn handle_system(&mut self, line: &Line, timestamp: Millis, context: LineContext) {
        let Some(metadata) = &line.compact_metadata else { return };
        let compaction = Compaction {
            id: Hash64::from_bytes(line.uuid.or(line.timestamp).0),
            timestamp,
            trigger: match metadata.trigger.0 {
                b"auto" => CompactionTrigger::Auto,
                b"manual" => CompactionTrigger::Manual,
                _ => CompactionTrigger::Engine,
            },
            pre_tokens: metadata.pre_tokens,
            post_tokens: metadata.post_tokens,
            duration: metadata.duration_ms.map(|ms| ms as Millis),
            ..Compaction::default()
        };
        self.builder.add_compaction(compaction, context);
    }

    fn handle_attachment(
        &mut self,
        line: &Line,
        timestamp: Millis,
        context: LineContext,
    ) -> Result<(), Error> {
        let attachment = &line.attachment;
        self.has_other_input |= LARGE_ATTACHMENT_TYPES.contains(&attachment.r#type.0);
        match attachment.r#type.0 {
            b"skill_listing" | b"deferred_tools_delta" | b"mcp_instructions_delta" => {
                extensions::record_extensions(&mut self.builder.thread, attachment);
            }
            // A prompt typed while the agent is running has no `user` line.
            b"queued_command" if attachment.command_mode.0 == b"prompt" => {
                self.add_user_prompt(line, attachment.prompt, timestamp, context)
            }
            b"queued_command" => tools::handle_task_notification(
                &mut self.builder,
                &attachment.prompt.decode_prefix(400),
            ),
            b"model_call" if attachment.came.0.is_empty() => {
                self.pending_model =
                    self.builder.intern(attachment.sent.parse_or_default::<ModelCall>().model);
            }
            b"model_call" => {
                let response: ModelCall = json::parse(attachment.came.0)?;
                let Some(tokens) = &response.usage else { return Ok(()) };
                let id = Hash64::from_bytes(response.request_id.or(line.uuid).0);
                let is_compaction = attachment.source.0 == b"compact";
                self.builder.upsert_request(Request {
                    id,
                    global_id: response.request_id.to_hash(),
                    model: self.pending_model,
                    purpose: if is_compaction { Purpose::Compaction } else { Purpose::Other },
                    ..self.build_request(tokens, timestamp, context)
                });
            }
            _ => {}
        }
        Ok(())
    }
}
