//! Parses Codex rollouts, which have one file per thread.
//!
//! Current versions write one `token_usage_record` per request. Older versions write only
//! cumulative totals, which can repeat, and which a subagent or fork replays from its parent.

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::event::{
    Compaction, Purpose, Request, RequestOwner, Role, Speed, Symbol,
};
use serde::{Deserialize, Serialize};

use super::format::{Envelope, Item, Line, Payload, SessionMeta, TokenCounts, TokenInfo};
use super::tools::{self, ToolCallTracker};
use crate::io::json::{self, Error, Json, JsonStr};
use crate::parse::event_builder::{EventBuilder, LineContext};
use crate::parse::parser::Parser;
use crate::parse::timestamp::TimestampParser;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct CodexParser {
    builder: EventBuilder,
    tools: ToolCallTracker,
    /// Empty until the first `session_meta`; later ones are replays.
    thread_id: String,
    /// Lines with a smaller ordinal were copied from the parent.
    first_own_ordinal: u64,
    timestamps: TimestampParser,
    model: Option<Symbol>,
    speed: Speed,
    turn: Option<Turn>,
    has_usage_records: bool,
    totals: TokenCounts,
    /// The time of the current request's last output. Old versions log usage only after the tools
    /// have run.
    last_output_at: Option<Millis>,
    /// Whether input other than tool results was added since the last request.
    has_other_input: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Turn {
    id: Hash64,
    /// Whether the turn began before this thread was created.
    is_replayed: bool,
}

impl Parser for CodexParser {
    fn new(path: &str) -> CodexParser {
        CodexParser { builder: EventBuilder::new(Engine::Codex, path), ..CodexParser::default() }
    }

    fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error> {
        let mut line = Line::default();
        match json.parse_into(&mut line) {
            Err(Error::NotACount(_)) if !is_usage_line(json.bytes)? => return Ok(()),
            other => other?,
        }
        if line.ordinal.is_some_and(|ordinal| ordinal < self.first_own_ordinal) {
            return Ok(());
        }
        let timestamp = self.timestamps.parse_or_previous(line.timestamp)?;
        self.builder.thread.opened_at.get_or_insert(timestamp);
        let payload = &line.payload;
        match line.r#type.0 {
            b"session_meta" if self.thread_id.is_empty() => {
                self.handle_session_meta(&json::parse(json.parse::<Envelope>()?.payload.0)?);
            }
            b"turn_context" => {
                self.model = self.builder.intern(payload.model).or(self.model);
                self.speed = payload.service_tier.map_or(self.speed, parse_speed);
                self.tools.set_working_dir(payload.cwd);
            }
            b"token_usage_record" => self.handle_usage_record(payload, timestamp, context)?,
            b"response_item" => self.handle_response_item(payload, timestamp, context),
            b"event_msg" => self.handle_event(payload, json.bytes, timestamp, context),
            b"compacted" => self.handle_compacted(payload, timestamp, context),
            _ => {}
        }
        Ok(())
    }

    fn builders(&mut self) -> Vec<&mut EventBuilder> {
        vec![&mut self.builder]
    }
}

impl CodexParser {
    fn handle_session_meta(&mut self, meta: &SessionMeta) {
        let spawn = &meta.source.subagent.thread_spawn;
        let parent = meta.parent_thread_id.or(spawn.parent_thread_id);
        self.thread_id = meta.id.or(meta.session_id).decode().into_owned();
        self.first_own_ordinal = meta.subagent_history_start_ordinal;
        self.tools.set_working_dir(meta.cwd);
        let thread = &mut self.builder.thread;
        thread.session_id = self.thread_id.clone();
        if !parent.is_empty() {
            let root = meta.session_id.non_empty().filter(|root| *root != meta.id);
            thread.session_id = root.unwrap_or(parent).decode().into_owned();
            thread.role = Role::Subagent(self.thread_id.clone());
        }
        thread.ancestor = parent.or(meta.forked_from_id).to_owned_string();
        thread.alias = spawn.agent_path.or(meta.agent_path).to_owned_string();
        thread.agent_type = spawn.agent_role.or(meta.agent_role).to_owned_string();
        thread.working_dir = meta.cwd.to_owned_string();
        thread.remote_hash = meta.git.repository_url.to_hash();
        thread.branch = meta.git.branch.to_owned_string();
        thread.version = meta.cli_version.to_owned_string();
        thread.is_headless = (meta.originator.non_empty())
            .map(|name| name.0 == b"codex_exec" || name.0.starts_with(b"codex_sdk"));
    }

    fn handle_response_item(&mut self, payload: &Payload, timestamp: Millis, context: LineContext) {
        match payload.r#type.0 {
            b"function_call" | b"custom_tool_call" | b"local_shell_call" | b"tool_search_call" => {
                self.tools.start_call(&mut self.builder, payload, timestamp, context);
            }
            b"function_call_output" | b"custom_tool_call_output" | b"tool_search_output" => {
                return self.tools.end_call(&mut self.builder, payload, timestamp);
            }
            b"reasoning" => {}
            b"message" if payload.role.0 == b"assistant" => {}
            b"message" | b"agent_message" => return self.has_other_input = true,
            _ => return,
        }
        self.last_output_at = Some(timestamp);
    }

    fn handle_event(
        &mut self,
        payload: &Payload,
        bytes: &[u8],
        timestamp: Millis,
        context: LineContext,
    ) {
        match payload.r#type.0 {
            b"token_count" => {
                payload
                    .info
                    .iter()
                    .for_each(|info| self.handle_token_count(info, timestamp, context));
                let used_percent = payload.rate_limits.primary.used_percent.as_amount();
                if let Some(request) = self.builder.thread.requests.last_mut() {
                    request.rate_limit_percent =
                        request.rate_limit_percent.or(used_percent.map(|percent| percent as f32));
                }
            }
            b"task_started" => self.handle_task_started(payload),
            b"task_complete" => self.builder.thread.ended = true,
            b"turn_aborted" => {
                self.builder.thread.ended = true;
                self.builder.interrupt_calls(timestamp);
            }
            b"thread_settings_applied" => {
                self.model = self.builder.intern(payload.thread_settings.model).or(self.model);
                self.speed = parse_speed(payload.thread_settings.service_tier);
            }
            b"user_message" => self.add_prompt(payload.message, timestamp, context),
            b"item_completed" => payload
                .item
                .iter()
                .for_each(|item| self.handle_item(item, payload, timestamp, context)),
            b"exec_command_end" | b"patch_apply_end" => {
                let item =
                    json::RawValue(bytes).parse_or_default::<Envelope>().payload.parse_or_default();
                self.tools.apply_item(&mut self.builder, &item, None, context);
            }
            _ => {}
        }
    }

    fn handle_task_started(&mut self, payload: &Payload) {
        let thread = &mut self.builder.thread;
        thread.context_window = payload.model_context_window.or(thread.context_window);
        thread.ended = false;
        self.last_output_at = None;
        // Version 7 UUIDs sort by time. Other ids, such as counters, are not globally unique.
        let is_uuid_v7 = |id: &[u8]| id.len() == 36 && id[14] == b'7';
        let (turn_id, thread_id) = (payload.turn_id.0, self.thread_id.as_bytes());
        self.turn = is_uuid_v7(turn_id).then(|| Turn {
            id: Hash64::from_bytes(turn_id),
            is_replayed: thread.ancestor.is_some() && is_uuid_v7(thread_id) && turn_id < thread_id,
        });
    }

    fn handle_item(
        &mut self,
        item: &Item,
        payload: &Payload,
        timestamp: Millis,
        context: LineContext,
    ) {
        match item.r#type.0 {
            b"UserMessage" => {
                self.add_prompt(item.content.texts().next().unwrap_or_default(), timestamp, context)
            }
            b"CommandExecution" | b"FileChange" | b"McpToolCall" => {
                let started_at = payload.started_at_ms.map_or(timestamp, |ms| ms as Millis);
                self.tools.apply_item(&mut self.builder, item, Some(started_at), context);
            }
            b"SubAgentActivity" => tools::handle_subagent_activity(&mut self.builder, item),
            b"ContextCompaction" => {
                if let Some(compaction) = self.builder.thread.compactions.last_mut() {
                    let end_and_start = payload.completed_at_ms.zip(payload.started_at_ms);
                    compaction.duration =
                        end_and_start.map(|(end, start)| end.saturating_sub(start) as Millis);
                }
            }
            _ => {}
        }
    }

    /// Derives an id for an event that has none. If the turn has an id, a replay of the event gets
    /// the same result.
    fn derive_event_id(&self, discriminator: Hash64, timestamp: Millis) -> Hash64 {
        let fallback_id = || Hash64::from_bytes(&self.thread_id).combine(Hash64(timestamp as u64));
        self.turn.map_or_else(fallback_id, |turn| turn.id).combine(discriminator)
    }

    fn add_prompt(&mut self, text: JsonStr, timestamp: Millis, context: LineContext) {
        if self.builder.thread.role == Role::Main {
            self.builder.detect_investigation(text);
            self.builder.add_prompt(
                self.derive_event_id(Hash64::from_bytes(text.0), timestamp),
                timestamp,
                context,
            );
        }
    }

    fn handle_usage_record(
        &mut self,
        payload: &Payload,
        timestamp: Millis,
        context: LineContext,
    ) -> Result<(), Error> {
        let tokens = payload.usage.ok_or(Error::Content("the usage record has no token counts"))?;
        self.has_usage_records = true;
        let global_id = payload.response_id.to_hash();
        let id = global_id.unwrap_or(
            Hash64::from_bytes(&self.thread_id).combine(Hash64(context.position.offset)),
        );
        let request = Request {
            id,
            global_id,
            model: self.builder.intern(payload.model).or(self.model),
            speed: payload.service_tier.map_or(self.speed, parse_speed),
            ..Request::default()
        };
        self.add_request(request, tokens, timestamp, context);
        Ok(())
    }

    fn handle_token_count(&mut self, info: &TokenInfo, timestamp: Millis, context: LineContext) {
        let thread = &mut self.builder.thread;
        thread.context_window = info.model_context_window.or(thread.context_window);
        if self.has_usage_records || info.total_token_usage == Some(self.totals) {
            return;
        }
        let previous_totals = self.totals;
        self.totals = info.total_token_usage.unwrap_or(previous_totals);
        let tokens = info.last_token_usage.unwrap_or(self.totals.delta_since(previous_totals));
        if tokens.to_usage().total_tokens() == 0 {
            return;
        }
        let counters = info
            .total_token_usage
            .map_or(Hash64(timestamp as u64), TokenCounts::fingerprint)
            .combine(tokens.fingerprint());
        let is_replayed = self.turn.is_some_and(|turn| turn.is_replayed);
        // If a descendant's own turn counts from zero, it inherited no usage, even if its totals
        // equal an ancestor's.
        let counts_from_zero = self.builder.thread.ancestor.is_some()
            && self.turn.is_some_and(|turn| !turn.is_replayed)
            && tokens == self.totals;
        let request = Request {
            id: Hash64::from_bytes(&self.thread_id).combine(counters),
            global_id: self.turn.map(|turn| turn.id.combine(counters)),
            owner: is_replayed.then_some(RequestOwner::Ancestor),
            totals_hash: (!counts_from_zero).then_some(counters),
            model: self.model,
            speed: self.speed,
            ..Request::default()
        };
        let timestamp = self.last_output_at.unwrap_or(timestamp);
        self.add_request(request, tokens, timestamp, context);
    }

    fn add_request(
        &mut self,
        request: Request,
        tokens: TokenCounts,
        timestamp: Millis,
        context: LineContext,
    ) {
        let (usage, location) = (tokens.to_usage(), self.builder.get_location(context));
        let follows_other_input = std::mem::take(&mut self.has_other_input);
        let request_index = self.builder.upsert_request(Request {
            timestamp,
            usage,
            location,
            follows_other_input,
            ..request
        });
        self.last_output_at = None;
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

    fn handle_compacted(&mut self, payload: &Payload, timestamp: Millis, context: LineContext) {
        let response_id = payload.compaction_response_id.to_hash();
        let requests = &mut self.builder.thread.requests;
        if let Some(request) = requests.iter_mut().rfind(|request| Some(request.id) == response_id)
        {
            request.purpose = Purpose::Compaction;
        }
        let pre_tokens =
            self.builder.thread.turns().next_back().map(|turn| turn.usage.prompt_tokens());
        let id = response_id.unwrap_or(self.derive_event_id(self.totals.fingerprint(), timestamp));
        self.builder.add_compaction(
            Compaction { id, timestamp, pre_tokens, ..Compaction::default() },
            context,
        );
    }
}

/// Returns `true` if the line is a `token_usage_record` or a `token_count` event.
fn is_usage_line(bytes: &[u8]) -> Result<bool, Error> {
    let line: Envelope = json::parse(bytes)?;
    Ok(line.r#type.0 == b"token_usage_record"
        || line.payload.parse_or_default::<Envelope>().r#type.0 == b"token_count")
}

fn parse_speed(service_tier: JsonStr) -> Speed {
    match service_tier.0 {
        b"priority" | b"fast" => Speed::Fast,
        b"ultrafast" => Speed::Ultrafast,
        _ => Speed::Standard,
    }
}
