//! Normalizes tool calls with named arguments, whose names differ between engines.

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::model::event::{Call, CallOutcome, Spawn, ToolClass};

use super::event_builder::{EventBuilder, LineContext, saturate_u32};
use super::{paths, shell};
use crate::io::json::{JsonStr, RawValue};

/// The purpose of a tool, which each parser derives from the tool's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolKind {
    Read,
    Write,
    Edit,
    /// Modifies the files listed in a patch.
    Patch,
    Search,
    Shell,
    Spawn,
    Skill,
    /// Only waits for or polls background work.
    Wait,
    Other,
}

impl ToolKind {
    fn class(self) -> ToolClass {
        match self {
            ToolKind::Read => ToolClass::Read,
            ToolKind::Write => ToolClass::Write,
            ToolKind::Edit | ToolKind::Patch => ToolClass::Edit,
            ToolKind::Search => ToolClass::Search,
            ToolKind::Shell => ToolClass::Shell,
            ToolKind::Spawn => ToolClass::Spawn,
            ToolKind::Skill | ToolKind::Wait | ToolKind::Other => ToolClass::Other,
        }
    }
}

/// A tool call as it appears in a transcript.
#[derive(Clone, Copy, Default)]
pub(crate) struct RawToolCall<'a> {
    pub id: JsonStr<'a>,
    pub name: JsonStr<'a>,
    pub input: RawValue<'a>,
}

impl<'a> RawToolCall<'a> {
    /// Returns the first non-empty value among the command, the path, the patch and the raw input.
    pub fn text(self) -> JsonStr<'a> {
        let arguments = ToolArguments::parse(self.input);
        arguments.command.or(arguments.path).or(arguments.patch).or(JsonStr(self.input.0))
    }
}

#[derive(Default)]
pub(crate) struct ToolArguments<'a> {
    /// A hash of the arguments, equal for equivalent calls.
    fingerprint: u64,
    path: JsonStr<'a>,
    line_range: (u32, u32),
    command: JsonStr<'a>,
    patch: JsonStr<'a>,
    skill: JsonStr<'a>,
    agent_type: JsonStr<'a>,
    /// The id of the background task that the call polls.
    pub task_id: JsonStr<'a>,
}

impl<'a> ToolArguments<'a> {
    pub fn parse(input: RawValue<'a>) -> ToolArguments<'a> {
        // A free-form tool takes a string instead of an object.
        let mut arguments = ToolArguments { patch: input.as_text(), ..ToolArguments::default() };
        arguments.fingerprint = arguments.patch.to_hash().unwrap_or_default().0;
        let mut last_line = 0_u32;
        input.visit_members(|key, value| {
            match key.0 {
                b"file_path" | b"filePath" | b"path" | b"notebook_path" | b"absolute_path"
                | b"targetFile" => {
                    arguments.path = arguments.path.or(value.as_text());
                }
                b"offset" | b"start_line" => {
                    arguments.line_range.0 = saturate_u32(value.parse_or_default::<u64>())
                }
                b"limit" => arguments.line_range.1 = saturate_u32(value.parse_or_default::<u64>()),
                b"end_line" => last_line = saturate_u32(value.parse_or_default::<u64>()),
                b"view_range" => {
                    if let [first, last] = value.parse_or_default::<Vec<u64>>()[..] {
                        (arguments.line_range.0, last_line) =
                            (saturate_u32(first), saturate_u32(last));
                    }
                }
                b"command" => arguments.command = value.as_text(),
                b"patchText" | b"input" => arguments.patch = value.as_text(),
                b"skill" => arguments.skill = value.as_text(),
                b"name" | b"id" => arguments.skill = arguments.skill.or(value.as_text()),
                b"subagent_type" | b"agent_type" | b"agent" | b"agent_name" => {
                    arguments.agent_type = value.as_text()
                }
                b"task_id" => arguments.task_id = value.as_text(),
                // Excluded from the fingerprint, because a model rewords these when it repeats a
                // call.
                b"description" | b"explanation" => return,
                _ => {}
            }
            arguments.fingerprint = arguments
                .fingerprint
                .wrapping_add(Hash64::from_bytes(key.0).combine(value.fingerprint()).0);
        });
        if last_line > 0 {
            arguments.line_range.1 =
                last_line.saturating_sub(arguments.line_range.0.saturating_sub(1));
        }
        arguments
    }
}

impl EventBuilder {
    /// Adds `raw_call` as a call of the request at `request_index`, unless a call with its id
    /// exists.
    pub fn start_call(
        &mut self,
        raw_call: RawToolCall,
        tool: ToolKind,
        request_index: u32,
        timestamp: Millis,
        context: LineContext,
    ) {
        let (arguments, class) = (ToolArguments::parse(raw_call.input), tool.class());
        let mut call = Call {
            id: Hash64::from_bytes(raw_call.id.0),
            request_index,
            tool: self.thread.interner.intern(&raw_call.name.decode()),
            declared_class: class,
            effective_class: class,
            input_hash: Hash64(arguments.fingerprint),
            is_polling: tool == ToolKind::Wait,
            timestamp,
            location: self.get_location(context),
            ..Call::default()
        };
        let (working_dir, interner) =
            (self.thread.working_dir.as_deref().unwrap_or_default(), &mut self.thread.interner);
        match tool {
            ToolKind::Read | ToolKind::Write | ToolKind::Edit if !arguments.path.is_empty() => {
                EventBuilder::add_file_access(
                    &mut call,
                    interner.intern(&paths::join(working_dir, &arguments.path.decode())),
                    class,
                );
                call.line_range = arguments.line_range;
            }
            ToolKind::Patch => {
                for (path, class) in parse_patch_paths(arguments.patch) {
                    EventBuilder::add_file_access(
                        &mut call,
                        interner.intern(&paths::join(working_dir, &path)),
                        class,
                    );
                }
            }
            ToolKind::Shell => {
                _ = shell::classify_command(
                    &mut call,
                    &arguments.command.decode(),
                    interner,
                    context.command_key,
                )
            }
            ToolKind::Skill => call.skill = self.intern(arguments.skill),
            _ => {}
        }
        let id = call.id;
        if self.add_call(call) && tool == ToolKind::Spawn {
            let agent_type = self.intern(arguments.agent_type);
            self.thread.spawns.push(Spawn { call_id: id, agent: None, agent_type, pending: false });
        }
    }

    /// Records the result of call `id` and returns the call. Returns `None` if the call is unknown
    /// or already has a result.
    pub fn end_call(
        &mut self,
        id: JsonStr,
        outcome: CallOutcome,
        ended_at: Option<Millis>,
        result_bytes: usize,
    ) -> Option<&mut Call> {
        let index = self.find_call_index(Hash64::from_bytes(id.0))?;
        let call =
            Some(&mut self.thread.calls[index]).filter(|call| call.outcome == CallOutcome::Open)?;
        (call.outcome, call.ended_at, call.result_bytes) =
            (outcome, ended_at, saturate_u32(result_bytes));
        Some(call)
    }

    /// Links the spawn call `call_id` to `agent`. `pending` is `true` while the subagent has not
    /// returned its result.
    pub fn link_subagent(&mut self, call_id: JsonStr, agent: JsonStr, pending: bool) {
        let (call_id, agent) = (Hash64::from_bytes(call_id.0), self.intern(agent));
        if let Some(spawn) = self.thread.spawns.iter_mut().rfind(|spawn| spawn.call_id == call_id) {
            (spawn.agent, spawn.pending) = (agent, pending);
        }
    }

    /// Marks the trailing open calls as interrupted, after the user aborted the turn.
    pub fn interrupt_calls(&mut self, timestamp: Millis) {
        for call in
            self.thread.calls.iter_mut().rev().take_while(|call| call.outcome == CallOutcome::Open)
        {
            (call.outcome, call.ended_at) = (CallOutcome::Interrupted, Some(timestamp));
        }
    }
}

/// Returns the files that `patch`, in OpenAI's patch format, adds, updates or deletes.
pub(crate) fn parse_patch_paths(patch: JsonStr<'_>) -> impl Iterator<Item = (String, ToolClass)> {
    patch.lines().filter(|line| line.0.starts_with(b"*** ")).filter_map(|line| {
        let line = line.decode();
        match line[4..].split_once(" File: ")? {
            // A path with these characters is an expression in a script, not a literal.
            (_, path) if path.contains(['"', '`', '$']) => None,
            ("Add", path) => Some((path.trim().to_owned(), ToolClass::Write)),
            ("Update" | "Delete", path) => Some((path.trim().to_owned(), ToolClass::Edit)),
            _ => None,
        }
    })
}
