//! Parses Codex's tool calls.
//!
//! A call is what the model requested. In code mode that is a script. The commands and patches that
//! the script ran arrive as separate items, which are merged into the call.

use std::borrow::Cow;
use std::sync::LazyLock;

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::model::event::{Call, CallOutcome, Interner, Spawn, Symbol, ToolClass};
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::format::{Arguments, Item, JsonOutput, Payload, TypedPath};
use crate::io::json::{Content, JsonStr, RawValue};
use crate::parse::event_builder::{EventBuilder, LineContext, saturate_u32};
use crate::parse::tool_call::parse_patch_paths;
use crate::parse::{paths, shell};

/// Finds the end of the header that Codex adds to a result.
static OUTPUT_MARKER: LazyLock<Finder> = LazyLock::new(|| Finder::new("Output:"));
const DENIAL_PHRASES: &[&str] =
    &["rejected by user", "reject command", "patch rejected", "rejected: "];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ToolCallTracker {
    /// The base directory for relative paths.
    working_dir: String,
    /// The index of the last call that an item was merged into.
    last_reported_call: Option<usize>,
    /// The process id and call index of each command that was still running when its call returned.
    running_processes: Vec<(u64, usize)>,
    /// The id of the last `write_stdin` call, and the id of the process that it polled.
    last_poll: Option<(Hash64, u64)>,
}

fn classify_tool(tool: &str) -> ToolClass {
    match tool {
        "exec" | "exec_command" | "shell" | "shell_command" | "local_shell" => ToolClass::Shell,
        "apply_patch" => ToolClass::Edit,
        "spawn_agent" | "wait_agent" | "list_agents" | "send_input" | "send_message" => {
            ToolClass::Spawn
        }
        _ => ToolClass::Other,
    }
}

impl ToolCallTracker {
    pub fn set_working_dir(&mut self, working_dir: JsonStr) {
        if let Some(working_dir) = working_dir.to_owned_string() {
            self.working_dir = working_dir;
        }
    }

    fn intern_path(&self, interner: &mut Interner, directory: JsonStr, path: &str) -> Symbol {
        let directory = directory.decode();
        let directory = paths::from_url(&directory);
        let directory = paths::join(&self.working_dir, &directory);
        interner.intern(&paths::join(&directory, path))
    }

    pub fn start_call(
        &mut self,
        builder: &mut EventBuilder,
        payload: &Payload,
        timestamp: Millis,
        context: LineContext,
    ) {
        let tool = resolve_tool_name(payload);
        let json = decode_arguments(payload);
        let json = RawValue(json.trim_ascii());
        let arguments: Arguments = json.parse_or_default();
        let class = classify_tool(&tool);
        let mut call = Call {
            id: payload.call_id.to_hash().unwrap_or(Hash64(context.position.offset)),
            // The call's request is logged after the call, so it will get the next index.
            request_index: builder.thread.requests.len() as u32,
            tool: builder.thread.interner.intern(&tool),
            declared_class: class,
            effective_class: class,
            input_hash: payload.input.to_hash().unwrap_or_else(|| json.fingerprint()),
            timestamp,
            location: builder.get_location(context),
            ..Call::default()
        };
        let interner = &mut builder.thread.interner;
        match &*tool {
            "exec" => {
                let script = payload.input.decode();
                call.is_polling = is_wait_only(&script);
                // The patch is a template literal with real line feeds, or a string with escaped
                // ones.
                self.add_patch_files(&mut call, interner, payload.input);
                self.add_patch_files(&mut call, interner, JsonStr(script.as_bytes()));
            }
            "apply_patch" => {
                self.add_patch_files(&mut call, interner, payload.input.or(arguments.input));
            }
            "write_stdin" => {
                call.is_polling = arguments.chars.is_empty();
                self.last_poll = Some((call.id, arguments.session_id.parse_or_default()));
            }
            "wait" | "wait_agent" | "sleep" => call.is_polling = true,
            _ if class == ToolClass::Shell => {
                let script = arguments
                    .cmd
                    .non_empty()
                    .map_or_else(|| extract_script(&arguments.command), JsonStr::decode);
                if let Some(file) =
                    shell::classify_command(&mut call, &script, interner, context.command_key)
                {
                    EventBuilder::add_file_access(
                        &mut call,
                        self.intern_path(interner, arguments.workdir, &file),
                        ToolClass::Read,
                    );
                }
            }
            _ => {}
        }
        let id = call.id;
        if builder.add_call(call) && tool == "spawn_agent" {
            let agent_type = builder.intern(arguments.agent_type);
            builder.thread.spawns.push(Spawn {
                call_id: id,
                agent: None,
                agent_type,
                pending: false,
            });
        }
    }

    /// Adds the files in `patch` to `call`. They are parsed from its text, because a failed patch
    /// produces no item.
    fn add_patch_files(&self, call: &mut Call, interner: &mut Interner, patch: JsonStr) {
        for (path, class) in parse_patch_paths(patch) {
            EventBuilder::add_file_access(
                call,
                self.intern_path(interner, JsonStr::default(), &path),
                class,
            );
            call.effective_class = ToolClass::Edit;
        }
    }

    /// Merges `item`, which is a command, patch or MCP call, into the call that caused it.
    pub fn apply_item(
        &mut self,
        builder: &mut EventBuilder,
        item: &Item,
        started_at: Option<Millis>,
        context: LineContext,
    ) {
        let index_by_id =
            item.call_id.or(item.id).to_hash().and_then(|id| builder.find_call_index(id));
        let (calls, interner) = (&mut builder.thread.calls, &mut builder.thread.interner);
        let find_script_call = || {
            let started_at = started_at?;
            calls
                .iter()
                .rposition(|call| call.timestamp <= started_at && &interner[call.tool] == "exec")
        };
        let Some(index) = index_by_id.or_else(find_script_call) else { return };
        let call = &mut calls[index];
        let is_first = self.last_reported_call.replace(index) != Some(index);
        let had_failed = call.outcome.is_error();
        let outcome = classify_item_outcome(item);
        let command = extract_script(&item.command);
        if !command.is_empty() {
            let mut executed = Call {
                command: call.command,
                effective_class: call.effective_class,
                is_polling: call.is_polling,
                ..Call::default()
            };
            if !is_first
                || call
                    .command
                    .is_none_or(|requested| requested.hash != context.command_key.hash(&command))
            {
                shell::classify_command(&mut executed, &command, interner, context.command_key);
            }
            // A script is represented by its first failed command, or else by its first command.
            if call.command.is_none() || (outcome.is_error() && !had_failed) {
                call.command = executed.command;
            }
            let is_sole_effect = is_first && !call.effective_class.is_modifying();
            call.is_polling = executed.is_polling && (is_sole_effect || call.is_polling);
            if is_sole_effect {
                call.effective_class = executed.effective_class;
            } else if call.effective_class != executed.effective_class {
                call.effective_class = ToolClass::Shell;
            }
            for read in item.parsed_cmd.iter().filter(|part| part.r#type.0 == b"read") {
                if let Some(path) = read.path.non_empty() {
                    EventBuilder::add_file_access(
                        call,
                        self.intern_path(interner, item.cwd, &path.decode()),
                        ToolClass::Read,
                    );
                }
            }
        }
        item.changes.visit_members(|path, change| {
            let is_new_file = change.parse_or_default::<TypedPath>().r#type.0 == b"add";
            let class = if is_new_file { ToolClass::Write } else { ToolClass::Edit };
            EventBuilder::add_file_access(
                call,
                self.intern_path(interner, JsonStr::default(), &path.decode()),
                class,
            );
            if call.command.is_none() {
                call.effective_class = ToolClass::Edit;
            }
        });
        if outcome.is_error() && !had_failed {
            call.outcome = outcome;
        }
    }

    pub fn end_call(&mut self, builder: &mut EventBuilder, payload: &Payload, timestamp: Millis) {
        let id = Hash64::from_bytes(payload.call_id.0);
        let Some(index) = builder.find_call_index(id) else { return };
        let call = &mut builder.thread.calls[index];
        if call.ended_at.is_some() {
            return;
        }
        call.ended_at = Some(timestamp);
        call.result_bytes = saturate_u32(payload.output.size());
        if call.outcome == CallOutcome::Open {
            call.outcome = CallOutcome::Ok;
        }
        let first_text = payload.output.texts().next().unwrap_or_default();
        if call.declared_class == ToolClass::Spawn {
            return link_spawned_agent(builder, id, first_text);
        }
        let prefix = &first_text.0[..first_text.0.len().min(200)];
        let header =
            &*JsonStr(&prefix[..OUTPUT_MARKER.find(prefix).unwrap_or(prefix.len())]).decode();
        if let Some(process_id) = parse_number_after(header, "Process running with session ID ") {
            self.running_processes.extend(
                (call.declared_class == ToolClass::Shell).then_some((process_id as u64, index)),
            );
            return;
        }
        // A poll reports the exit of an earlier command, so a failure belongs to that command's
        // call.
        let polled_call =
            self.last_poll.take_if(|(poll_id, _)| *poll_id == id).map(|(_, process_id)| {
                let index = self
                    .running_processes
                    .iter()
                    .rposition(|(running_id, _)| *running_id == process_id);
                index.map(|index| self.running_processes.remove(index).1)
            });
        let outcome = classify_output_outcome(header, payload);
        if let Some(call) =
            polled_call.unwrap_or(Some(index)).map(|index| &mut builder.thread.calls[index])
            && outcome.is_error()
            && !call.outcome.is_error()
        {
            call.outcome = outcome;
        }
    }
}

/// Returns the arguments as JSON. They are encoded in a JSON string, except for the provider's
/// built-in tools.
pub(super) fn decode_arguments<'a>(payload: &Payload<'a>) -> Cow<'a, [u8]> {
    match payload.arguments.0 {
        [b'"', inner @ .., b'"'] => JsonStr(inner).unescape().into(),
        [] => payload.action.0.into(),
        object => object.into(),
    }
}

fn resolve_tool_name<'a>(payload: &Payload<'a>) -> Cow<'a, str> {
    match payload.r#type.0 {
        b"local_shell_call" => "local_shell".into(),
        b"tool_search_call" => "tool_search".into(),
        _ if payload.namespace.0.starts_with(b"mcp__") => format!(
            "{}__{}",
            payload.namespace.decode().trim_end_matches('_'),
            payload.name.decode()
        )
        .into(),
        _ => payload.name.decode(),
    }
}

/// Returns `SCRIPT` from `bash -lc SCRIPT`, or else the words of `command` joined by spaces.
pub(super) fn extract_script<'a>(command: &Content<'a, JsonStr<'a>>) -> Cow<'a, str> {
    match command.parts[..] {
        [] => command.text.decode(),
        [.., flag, script] if matches!(flag.0, b"-lc" | b"-c" | b"-Command") => script.decode(),
        _ => command.parts.iter().map(|word| word.decode()).collect::<Vec<_>>().join(" ").into(),
    }
}

/// Returns `true` if the code-mode `script` calls only waiting tools and writes nothing to stdin.
fn is_wait_only(script: &str) -> bool {
    let mut calls = script.split("tools.").skip(1).peekable();
    let has_empty_input = |call: &str| {
        let value = call.split_once("chars").map(|(_, rest)| rest.trim_start_matches(['"', '\'']));
        let value = value.map(|rest| rest.trim_start_matches([':', ' ']));
        value.is_none_or(|value| value.starts_with("\"\"") || value.starts_with("''"))
    };
    calls.peek().is_some()
        && calls.all(|call| match call.split('(').next() {
            Some("write_stdin") => has_empty_input(call),
            name => matches!(name, Some("sleep" | "wait" | "wait_agent")),
        })
}

fn classify_item_outcome(item: &Item) -> CallOutcome {
    match item.status.0 {
        b"declined" => CallOutcome::Denied,
        b"failed" => CallOutcome::Failed,
        _ if item.exit_code.is_nonzero() || item.success == Some(false) => CallOutcome::Failed,
        _ => CallOutcome::Ok,
    }
}

/// Derives a call's outcome from its output. `header` is the part of the output that Codex adds.
fn classify_output_outcome(header: &str, payload: &Payload) -> CallOutcome {
    if header.starts_with("{\"") {
        let has_exit_code = payload.output.text.0.ends_with(b"}}");
        let json = if has_exit_code { payload.output.text.decode() } else { "".into() };
        return classify_item_outcome(
            &RawValue(json.as_bytes()).parse_or_default::<JsonOutput>().metadata,
        );
    }
    let exit_code = parse_number_after(header, "Process exited with code ")
        .or(parse_number_after(header, "Exit code: "));
    if let Some(code) = exit_code {
        return if code == 0 { CallOutcome::Ok } else { CallOutcome::Failed };
    }
    let has_failed = [
        "Script failed",
        "apply_patch verification failed",
        "exec_command failed",
        "execution error",
    ]
    .iter()
    .any(|prefix| header.starts_with(prefix));
    let is_denial = |text: &str| DENIAL_PHRASES.iter().any(|phrase| text.contains(phrase));
    if header.lines().take(2).any(|line| line.starts_with("aborted")) {
        CallOutcome::Interrupted
    } else if has_failed && payload.output.texts().any(|text| is_denial(&text.decode_prefix(300)))
        || header.lines().next().is_some_and(is_denial)
    {
        CallOutcome::Denied
    } else if has_failed {
        CallOutcome::Failed
    } else {
        CallOutcome::Ok
    }
}

fn parse_number_after(header: &str, label: &str) -> Option<i64> {
    let digits = header
        .as_bytes()
        .split(|&byte| byte == b'\n')
        .find_map(|line| line.strip_prefix(label.as_bytes()))?;
    str::from_utf8(digits.trim_ascii()).ok()?.parse().ok()
}

fn link_spawned_agent(builder: &mut EventBuilder, call_id: Hash64, output: JsonStr) {
    let Some(index) = builder.thread.spawns.iter().rposition(|spawn| spawn.call_id == call_id)
    else {
        return;
    };
    let json = output.decode();
    let result: JsonOutput = RawValue(json.as_bytes()).parse_or_default();
    let agent = builder.intern(result.agent_id.or(result.task_name));
    let spawn = &mut builder.thread.spawns[index];
    spawn.agent = spawn.agent.or(agent);
}

pub(super) fn handle_subagent_activity(builder: &mut EventBuilder, item: &Item) {
    let agent = builder.intern(item.agent_thread_id);
    for spawn in &mut builder.thread.spawns {
        match item.kind.0 {
            b"started" if Some(spawn.call_id) == item.id.to_hash() => {
                (spawn.agent, spawn.pending) = (agent, true)
            }
            b"completed" if spawn.agent == agent => spawn.pending = false,
            _ => {}
        }
    }
}
