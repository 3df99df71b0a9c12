//! Parses Gemini CLI chats: a header, then messages, each of which is rewritten whenever it
//! changes.
//!
//! Rewinding or replacing messages refunds no tokens, so every message ever written counts once.

use std::path::Path;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::event::{CallOutcome, Request, Role, Usage};
use serde::{Deserialize, Serialize};

use super::format::Line;
use crate::io::json::{Error, Json, JsonStr};
use crate::parse::event_builder::{EventBuilder, LineContext, get_or_insert_builder};
use crate::parse::parser::Parser;
use crate::parse::timestamp::TimestampParser;
use crate::parse::tool_call::ToolKind;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct GeminiParser {
    agents: Vec<EventBuilder>,
    /// The session id and role from the last header, which apply to the following messages.
    current_agent: (String, Role),
    timestamps: TimestampParser,
    /// Whether input other than tool results was added since the last request.
    has_other_input: bool,
}

impl Parser for GeminiParser {
    fn new(_path: &str) -> GeminiParser {
        GeminiParser::default()
    }

    fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error> {
        let line: Line = json.parse()?;
        if let Some(id) = line.session_id.to_owned_string() {
            // A subagent's file is in a directory named after its parent session.
            let parent_dir_name = Path::new(context.path).parent().and_then(Path::file_name);
            self.current_agent = match parent_dir_name.filter(|_| line.kind.0 == b"subagent") {
                Some(parent) => (parent.to_string_lossy().into_owned(), Role::Subagent(id)),
                None => (id, Role::Main),
            };
            let opened_at = self.timestamps.parse_or_previous(line.start_time).ok();
            let thread = &mut self.current_builder(context).thread;
            thread.opened_at = thread.opened_at.or(opened_at);
        }
        line.set
            .messages
            .iter()
            .chain([&line])
            .try_for_each(|message| self.handle_message(message, context))
    }

    fn builders(&mut self) -> Vec<&mut EventBuilder> {
        self.agents.iter_mut().collect()
    }
}

impl GeminiParser {
    fn current_builder(&mut self, context: LineContext) -> &mut EventBuilder {
        let (session_id, role) = &self.current_agent;
        get_or_insert_builder(
            &mut self.agents,
            Engine::Gemini,
            session_id,
            role.clone(),
            context.path,
        )
    }

    fn handle_message(&mut self, message: &Line, context: LineContext) -> Result<(), Error> {
        if !matches!(message.r#type.0, b"user" | b"gemini") {
            return Ok(());
        }
        let timestamp = self.timestamps.parse_or_previous(message.timestamp)?;
        let id = message.id.to_hash().ok_or(Error::Content("the message has no id"))?;
        if message.r#type.0 == b"user" {
            self.handle_user(message, id.combine(Hash64(timestamp as u64)), timestamp, context);
            return Ok(());
        }
        let follows_other_input = std::mem::take(&mut self.has_other_input);
        let builder = self.current_builder(context);
        let usage = message.tokens.as_ref().map(|tokens| {
            Usage::from_prompt_total(
                tokens.input + tokens.tool,
                tokens.cached,
                0,
                tokens.output + tokens.thoughts,
            )
        });
        let request = Request {
            id,
            // Only an id as long as a UUID is assumed to be unique across sessions.
            global_id: (message.id.0.len() >= 32).then_some(id),
            timestamp,
            model: builder.intern(message.model),
            usage: usage.unwrap_or_default(),
            is_lower_bound: usage.is_none(),
            follows_other_input,
            location: builder.get_location(context),
            ..Request::default()
        };
        let request_index = builder.upsert_request(request);
        for call in &message.tool_calls {
            let tool = classify_tool(call.name);
            builder.start_call(
                call.to_raw_call(),
                tool,
                request_index,
                call.timestamp.parse_timestamp().unwrap_or(timestamp),
                context,
            );
            let output = || call.output();
            let outcome = match call.status.0 {
                b"success" if tool == ToolKind::Shell && output().any(has_nonzero_exit_code) => {
                    CallOutcome::Failed
                }
                b"success" => CallOutcome::Ok,
                b"error" => CallOutcome::Failed,
                b"cancelled" if output().any(|text| text.decode_prefix(200).contains("denied")) => {
                    CallOutcome::Denied
                }
                b"cancelled" => CallOutcome::Interrupted,
                _ => continue,
            };
            builder.end_call(call.id, outcome, None, output().map(JsonStr::size).sum());
        }
        Ok(())
    }

    fn handle_user(&mut self, message: &Line, id: Hash64, timestamp: Millis, context: LineContext) {
        let content = &message.content;
        if content.parts.iter().any(|part| part.function_response.is_some()) {
            return;
        }
        self.has_other_input = true;
        let builder = self.current_builder(context);
        let text_prefix = content
            .parts
            .iter()
            .fold(content.text, |first, part| first.or(part.text))
            .decode_prefix(4000);
        if text_prefix.starts_with("<session_context>") {
            // Only this message contains the working directory.
            let first_entry = text_prefix
                .split_once("Workspace Directories:")
                .and_then(|(_, rest)| rest.lines().nth(1));
            let working_dir = first_entry.and_then(|line| line.trim().strip_prefix("- "));
            builder.thread.working_dir =
                working_dir.map(str::to_owned).or(builder.thread.working_dir.take());
        } else if builder.thread.role == Role::Main
            && !GENERATED_MESSAGE_PREFIXES.iter().any(|prefix| text_prefix.starts_with(prefix))
        {
            builder.add_prompt(id, timestamp, context);
        }
    }
}

/// Prefixes of `user` messages that the CLI generated, as opposed to the user typing them.
const GENERATED_MESSAGE_PREFIXES: [&str; 3] =
    ["<state_snapshot>", "<scratchpad>", "I ran the following shell command:"];

fn classify_tool(name: JsonStr) -> ToolKind {
    match name.0 {
        b"read_file" | b"read_many_files" => ToolKind::Read,
        b"write_file" => ToolKind::Write,
        b"replace" => ToolKind::Edit,
        b"glob" | b"grep_search" | b"search_file_content" | b"list_directory" => ToolKind::Search,
        b"run_shell_command" => ToolKind::Shell,
        b"invoke_agent" => ToolKind::Spawn,
        b"activate_skill" => ToolKind::Skill,
        _ => ToolKind::Other,
    }
}

/// Returns `true` if the last lines of `output` report a nonzero exit code. The call's status is
/// `success` even if the command failed.
fn has_nonzero_exit_code(output: JsonStr) -> bool {
    let suffix = output.decode_suffix(200);
    let code = suffix.lines().rev().find_map(|line| line.strip_prefix("Exit Code: "));
    code.is_some_and(|code| code.parse::<i64>().is_ok_and(|code| code != 0))
}
