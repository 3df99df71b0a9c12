//! Parses GitHub Copilot CLI journals, in which subagents' events are interleaved with their
//! parent's.

use std::path::Path;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::event::{
    CallOutcome, Compaction, CompactionTrigger, Purpose, Request, Role, Usage,
};
use serde::{Deserialize, Serialize};

use super::format::{EventData, Line, ModelMetrics};
use super::is_journal_name;
use super::totals::{self, ShutdownTotal};
use crate::io::json::{self, Error, Json, JsonStr};
use crate::parse::event_builder::{EventBuilder, LineContext, get_or_insert_builder};
use crate::parse::parser::Parser;
use crate::parse::timestamp::TimestampParser;
use crate::parse::tool_call::ToolKind;

/// The event types that are parsed. They also identify a Copilot journal.
pub(super) const EVENT_TYPES: &[&[u8]] = &[
    b"assistant.message",
    b"tool.execution_start",
    b"tool.execution_complete",
    b"session.usage_record",
    b"user.message",
    b"session.start",
    b"session.model_change",
    b"session.compaction_complete",
    b"session.shutdown",
    b"subagent.started",
    b"subagent.completed",
    b"subagent.failed",
    b"abort",
];

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CopilotParser {
    agents: Vec<EventBuilder>,
    /// The session id from the last `session.start`, which applies to the following events.
    session_id: String,
    /// The selected model, which is the default for replies without one.
    model: String,
    timestamps: TimestampParser,
    /// Whether a user message was added since the last request.
    has_other_input: bool,
    shutdowns: Vec<ShutdownTotal>,
}

/// A parsed journal event.
struct Event<'a> {
    id: Hash64,
    timestamp: Millis,
    agent: JsonStr<'a>,
    data: EventData<'a>,
    context: LineContext<'a>,
}

impl Parser for CopilotParser {
    fn new(path: &str) -> CopilotParser {
        let file = Path::new(path);
        let session_dir = file.parent().filter(|_| is_journal_name(file));
        let session_id = session_dir.unwrap_or(file).file_prefix().unwrap_or_default();
        CopilotParser {
            agents: Vec::new(),
            session_id: session_id.to_string_lossy().into_owned(),
            model: String::new(),
            timestamps: TimestampParser::default(),
            has_other_input: false,
            shutdowns: Vec::new(),
        }
    }

    fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error> {
        let line: Line = json.parse()?;
        if !EVENT_TYPES.contains(&line.r#type.0) {
            return Ok(());
        }
        let timestamp = self.timestamps.parse_or_previous(line.timestamp)?;
        let data: EventData =
            if line.data.0.is_empty() { EventData::default() } else { json::parse(line.data.0)? };
        let id = line
            .id
            .to_hash()
            .unwrap_or(Hash64(context.position.line_number().into()))
            .combine(Hash64(timestamp as u64));
        let event = Event {
            id,
            timestamp,
            agent: line.agent_id.or(data.parent_tool_call_id),
            data,
            context,
        };
        let data = &event.data;
        match line.r#type.0 {
            b"session.start" => self.handle_session_start(&event),
            b"session.model_change" if event.agent.is_empty() => {
                self.model = data.new_model.decode().into_owned()
            }
            b"user.message" => {
                self.has_other_input = true;
                if event.agent.is_empty()
                    && !data.is_autopilot
                    && matches!(data.source.0, b"" | b"user")
                {
                    self.get_or_insert_builder(event.agent, context)
                        .add_prompt(id, timestamp, context);
                }
            }
            b"assistant.message" => {
                let usage = Usage { output: data.output_tokens, ..Usage::default() };
                self.add_request(
                    &event,
                    data.api_call_id.or(data.message_id),
                    data.model,
                    usage,
                    Purpose::Reply,
                );
            }
            b"session.usage_record" => {
                let tokens = &data.usage;
                let purpose = match tokens.interaction_type.0 {
                    b""
                    | b"conversation-agent"
                    | b"conversation-subagent"
                    | b"conversation-user" => Purpose::Reply,
                    b"conversation-compaction" => Purpose::Compaction,
                    _ => Purpose::Other,
                };
                self.add_request(
                    &event,
                    tokens.api_call_id,
                    tokens.model,
                    tokens.to_usage(),
                    purpose,
                );
            }
            b"tool.execution_start" if !data.is_user_requested => {
                let builder = self.get_or_insert_builder(event.agent, context);
                builder.start_call(
                    data.to_raw_call(),
                    classify_tool(data.tool_name),
                    builder.last_request_index(),
                    timestamp,
                    context,
                );
            }
            b"tool.execution_complete" => {
                let size = data.result.content.or(data.error.message).size();
                self.get_or_insert_builder(event.agent, context).end_call(
                    data.tool_call_id,
                    classify_outcome(data),
                    Some(timestamp),
                    size,
                );
            }
            b"abort" => self.get_or_insert_builder(event.agent, context).interrupt_calls(timestamp),
            b"subagent.started" => self.handle_subagent(&event, true),
            b"subagent.completed" | b"subagent.failed" => self.handle_subagent(&event, false),
            b"session.compaction_complete" if data.success != Some(false) => {
                self.handle_compaction(&event)
            }
            b"session.shutdown" => self.handle_shutdown(&event)?,
            _ => {}
        }
        Ok(())
    }

    fn builders(&mut self) -> Vec<&mut EventBuilder> {
        self.agents.iter_mut().collect()
    }

    /// Attributes the tokens that the journal reports only as totals.
    fn finish(&mut self, journal_path: &Path) {
        totals::reconcile_usage(&mut self.agents, &self.shutdowns, journal_path);
    }
}

impl CopilotParser {
    fn get_or_insert_builder(&mut self, agent: JsonStr, context: LineContext) -> &mut EventBuilder {
        let role = agent.to_owned_string().map_or(Role::Main, Role::Subagent);
        get_or_insert_builder(
            &mut self.agents,
            Engine::Copilot,
            &self.session_id,
            role,
            context.path,
        )
    }

    fn handle_session_start(&mut self, Event { timestamp, data, context, .. }: &Event) {
        if let Some(session_id) = data.session_id.to_owned_string() {
            self.session_id = session_id;
        }
        self.model = data.selected_model.decode().into_owned();
        let thread = &mut self.get_or_insert_builder(JsonStr::default(), *context).thread;
        thread.opened_at.get_or_insert(*timestamp);
        thread.working_dir = data.context.cwd.to_owned_string();
        thread.branch = data.context.branch.to_owned_string();
        thread.remote_hash = data.context.repository.to_hash();
        thread.version = data.copilot_version.to_owned_string();
    }

    fn add_request(
        &mut self,
        event: &Event,
        id: JsonStr,
        model: JsonStr,
        usage: Usage,
        purpose: Purpose,
    ) {
        let model = model
            .to_owned_string()
            .or(Some(self.model.clone()))
            .filter(|model| !matches!(&**model, "" | "auto"));
        let follows_other_input = std::mem::take(&mut self.has_other_input);
        let builder = self.get_or_insert_builder(event.agent, event.context);
        let request = Request {
            id: id.to_hash().unwrap_or(event.id),
            // A gateway's short ids are not unique across sessions.
            global_id: id.to_hash().filter(|_| id.0.len() >= 24),
            timestamp: event.timestamp,
            model: model.map(|model| builder.thread.interner.intern(&model)),
            usage,
            purpose,
            follows_other_input,
            location: builder.get_location(event.context),
            ..Request::default()
        };
        builder.upsert_request(request);
    }

    fn handle_subagent(&mut self, Event { agent, data, context, .. }: &Event, is_running: bool) {
        let agent = agent.or(data.tool_call_id);
        for parent in &mut self.agents {
            parent.link_subagent(data.tool_call_id, agent, is_running);
        }
        let thread = &mut self.get_or_insert_builder(agent, *context).thread;
        thread.agent_type = data.agent_name.to_owned_string();
        thread.ended = !is_running;
    }

    fn handle_compaction(&mut self, event: &Event) {
        let (data, context) = (&event.data, event.context);
        let tokens = data.compaction_tokens_used.as_ref();
        let requests = &self.get_or_insert_builder(event.agent, context).thread.requests;
        let is_recorded = |usage| {
            requests
                .iter()
                .any(|request| request.purpose == Purpose::Compaction && request.usage == usage)
        };
        if let Some(tokens) = tokens.filter(|tokens| !is_recorded(tokens.to_usage())) {
            self.add_request(
                event,
                JsonStr::default(),
                tokens.model,
                tokens.to_usage(),
                Purpose::Compaction,
            );
        }
        let compaction = Compaction {
            id: event.id,
            timestamp: event.timestamp,
            trigger: match data.trigger.0 {
                b"manual" => CompactionTrigger::Manual,
                b"" => CompactionTrigger::Engine,
                _ => CompactionTrigger::Auto,
            },
            pre_tokens: data.pre_compaction_tokens,
            post_tokens: data.post_compaction_tokens,
            duration: tokens.and_then(|tokens| tokens.duration.as_amount()).map(|ms| ms as Millis),
            ..Compaction::default()
        };
        self.get_or_insert_builder(event.agent, context).add_compaction(compaction, context);
    }

    fn handle_shutdown(&mut self, event: &Event) -> Result<(), Error> {
        let mut models = Vec::new();
        event.data.model_metrics.visit_members(|model, metrics| models.push((model, metrics)));
        for (model, metrics) in models {
            let total = json::parse::<ModelMetrics>(metrics.0)?.usage.to_usage();
            let builder = self.get_or_insert_builder(JsonStr::default(), event.context);
            let (id, request_count) =
                (event.id.combine(Hash64::from_bytes(model.0)), builder.thread.requests.len());
            let (model, location) = (builder.intern(model), builder.get_location(event.context));
            let sum_request = Request {
                id,
                timestamp: event.timestamp,
                model,
                purpose: Purpose::Aggregate,
                location,
                ..Request::default()
            };
            let sum_index = builder.upsert_request(sum_request) as usize;
            self.shutdowns.extend((sum_index == request_count).then(|| ShutdownTotal {
                session_id: self.session_id.clone(),
                sum_index,
                total,
            }));
        }
        self.agents.iter_mut().for_each(|agent| agent.thread.ended = true);
        Ok(())
    }
}

fn classify_tool(name: JsonStr) -> ToolKind {
    match name.0 {
        b"view" => ToolKind::Read,
        b"create" => ToolKind::Write,
        b"edit" => ToolKind::Edit,
        b"apply_patch" => ToolKind::Patch,
        b"grep" | b"rg" | b"glob" => ToolKind::Search,
        b"bash" | b"powershell" => ToolKind::Shell,
        b"task" => ToolKind::Spawn,
        b"skill" => ToolKind::Skill,
        b"read_bash" | b"read_powershell" | b"read_agent" => ToolKind::Wait,
        _ => ToolKind::Other,
    }
}

fn classify_outcome(data: &EventData) -> CallOutcome {
    // A failed command is reported as a successful call whose output ends with `<shellId: 0
    // completed with exit code 1>`.
    let suffix = data.result.content.decode_suffix(40);
    let exit_code = suffix
        .rsplit_once(" with exit code ")
        .and_then(|(_, exit_code)| exit_code.strip_suffix('>'));
    match data.error.code.0 {
        b"rejected" | b"denied" => CallOutcome::Denied,
        _ if data.success == Some(false) || exit_code.is_some_and(|exit_code| exit_code != "0") => {
            CallOutcome::Failed
        }
        _ => CallOutcome::Ok,
    }
}
