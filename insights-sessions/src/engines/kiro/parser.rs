//! Parses Kiro's `sess_<uuid>/messages.jsonl` and the `session.json` next to it.
//!
//! Kiro records no tokens, only the credits of each turn. It does not delimit requests either, so a
//! request is assumed to begin at the first model output after a prompt or a tool result.

use std::path::Path;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::event::{CallOutcome, Purpose, ReportedCost, Request, Role};
use serde::{Deserialize, Serialize};

use super::format::{Line, Payload, Sidecar};
use super::get_sidecar_path;
use crate::io::json::{Error, Json, RawValue};
use crate::io::sidecar::read_sidecar;
use crate::parse::event_builder::{EventBuilder, LineContext};
use crate::parse::parser::Parser;
use crate::parse::timestamp::TimestampParser;
use crate::parse::tool_call::ToolKind;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct KiroParser {
    builder: EventBuilder,
    timestamps: TimestampParser,
    /// Whether the model has produced output since the last prompt or tool result.
    is_responding: bool,
}

impl Parser for KiroParser {
    fn new(path: &str) -> KiroParser {
        let builder = EventBuilder::new(Engine::Kiro, path);
        let mut parser =
            KiroParser { builder, timestamps: TimestampParser::default(), is_responding: false };
        // Read the sidecar now, because resolving relative paths needs its working directory.
        parser.finish(Path::new(path));
        parser
    }

    fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error> {
        let line: Line = json.parse()?;
        let (payload, timestamp) =
            (&line.payload, self.timestamps.parse_or_previous(line.timestamp)?);
        let line_id = line.id.to_hash().unwrap_or(Hash64(context.position.line_number().into()));
        let id = Hash64::from_bytes(&self.builder.thread.session_id)
            .combine(line_id)
            .combine(Hash64(timestamp as u64));
        let request = Request {
            id,
            timestamp,
            location: self.builder.get_location(context),
            ..Request::default()
        };
        match payload.r#type.0 {
            b"user" => {
                self.is_responding = false;
                if self.builder.thread.role == Role::Main {
                    self.builder.add_prompt(id, timestamp, context);
                }
            }
            b"assistant" | b"tool_call" => {
                let is_update = self
                    .builder
                    .find_call_index(Hash64::from_bytes(payload.tool_call_id.0))
                    .is_some();
                if !is_update && !std::mem::replace(&mut self.is_responding, true) {
                    self.builder.upsert_request(request);
                }
                if payload.r#type.0 == b"tool_call" {
                    self.handle_tool_call(payload, timestamp, context);
                }
            }
            b"tool_result" => {
                self.is_responding = false;
                let outcome = match payload.success {
                    _ if line.id.0.ends_with(b"-result-synthetic") => CallOutcome::Interrupted,
                    Some(false) => CallOutcome::Failed,
                    _ => CallOutcome::Ok,
                };
                self.builder.end_call(
                    payload.tool_call_id,
                    outcome,
                    Some(timestamp),
                    payload.content.size(),
                );
            }
            b"usage_summary" => {
                let credit_summaries = payload
                    .prompt_turn_summaries
                    .iter()
                    .filter(|summary| summary.unit.0 == b"credit");
                let credits = credit_summaries
                    .map(|summary| summary.usage.as_amount())
                    .reduce(|a, b| Some(a? + b?));
                let credits = credits
                    .map(|sum| sum.ok_or(Error::Content("its credits are not a number")))
                    .transpose()?;
                let ended = self.builder.thread.ended;
                let reported_cost = credits.map(ReportedCost::Credits);
                self.builder.upsert_request(Request {
                    purpose: Purpose::Aggregate,
                    reported_cost,
                    ..request
                });
                (self.builder.thread.ended, self.is_responding) = (ended, false);
            }
            b"turn_end" => {
                self.builder.thread.ended = true;
                if payload.stop_reason.0 == b"cancelled" {
                    self.builder.interrupt_calls(timestamp);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn builders(&mut self) -> Vec<&mut EventBuilder> {
        vec![&mut self.builder]
    }

    /// Applies the metadata in `session.json`.
    fn finish(&mut self, transcript_path: &Path) {
        let bytes = read_sidecar(get_sidecar_path(transcript_path));
        let sidecar: Sidecar = RawValue(&bytes).parse_or_default();
        let model = self.builder.intern(sidecar.model_id);
        let thread = &mut self.builder.thread;
        let file_prefix = |path: Option<&Path>| {
            path.and_then(Path::file_prefix).unwrap_or_default().to_string_lossy().into_owned()
        };
        let mut session_dir = transcript_path.parent();
        if file_prefix(session_dir) == "sub-executions" {
            thread.role = Role::Subagent(file_prefix(Some(transcript_path)));
            session_dir = session_dir.and_then(Path::parent);
        } else {
            thread.opened_at = sidecar.created_at.parse_timestamp();
            thread.agent_type = sidecar.agent_mode.to_owned_string();
        }
        thread.session_id =
            sidecar.id.to_owned_string().unwrap_or_else(|| file_prefix(session_dir));
        thread.working_dir =
            sidecar.workspace_paths.first().and_then(|path| path.to_owned_string());
        thread.requests.iter_mut().for_each(|request| request.model = model);
    }
}

impl KiroParser {
    fn handle_tool_call(&mut self, payload: &Payload, timestamp: Millis, context: LineContext) {
        let tool = match payload.tool_name.0 {
            b"fs_write" => ToolKind::Write,
            b"list_directory" | b"grep_search" | b"file_search" => ToolKind::Search,
            b"read_file" => ToolKind::Read,
            b"str_replace" | b"fs_append" | b"delete_file" => ToolKind::Edit,
            b"execute_bash" | b"execute_pwsh" => ToolKind::Shell,
            _ if payload.kind.0 == b"read" => ToolKind::Read,
            _ if payload.kind.0 == b"edit" => ToolKind::Edit,
            _ => ToolKind::Other,
        };
        self.builder.start_call(
            payload.to_raw_call(),
            tool,
            self.builder.last_request_index(),
            timestamp,
            context,
        );
        if payload.status.0 == b"denied" {
            self.builder.end_call(payload.tool_call_id, CallOutcome::Denied, Some(timestamp), 0);
        }
    }
}
