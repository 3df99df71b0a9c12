//! Builds one agent's event lists. Later transcript lines update earlier events by id.

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::engine::Engine;
use insights_core::model::event::{
    AgentEvents, Call, Compaction, FileAccess, Prompt, Request, Role, SourceLocation, Symbol,
    ToolClass,
};
use insights_core::protocol::investigation;
use serde::{Deserialize, Serialize};

use super::shell::CommandKey;
use crate::io::json::JsonStr;
use crate::io::lines::Position;

/// The file, position and command key that a parser receives with each line.
#[derive(Clone, Copy)]
pub(crate) struct LineContext<'a> {
    pub path: &'a str,
    pub position: Position,
    pub command_key: CommandKey,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EventBuilder {
    /// Serialized separately from the parser state, because events outlive a checkpoint.
    #[serde(skip)]
    pub thread: AgentEvents,
    file: Symbol,
    // These lookup tables are rebuilt on first use, so that a deserialized parser can resume.
    #[serde(skip)]
    request_index_by_id: HashMap<Hash64, usize>,
    #[serde(skip)]
    call_index_by_id: HashMap<Hash64, usize>,
    #[serde(skip)]
    prompt_ids: HashSet<Hash64>,
}

impl EventBuilder {
    pub fn new(engine: Engine, path: &str) -> EventBuilder {
        let mut thread = AgentEvents { engine, ..AgentEvents::default() };
        EventBuilder { file: thread.interner.intern(path), thread, ..EventBuilder::default() }
    }

    /// Returns the events and frees the lookup tables.
    pub fn take_thread(&mut self) -> AgentEvents {
        let mut thread =
            std::mem::replace(self, EventBuilder { file: self.file, ..EventBuilder::default() })
                .thread;
        thread.requests.shrink_to_fit();
        thread.calls.shrink_to_fit();
        thread.prompts.shrink_to_fit();
        thread.loaded_extensions.shrink_to_fit();
        thread
    }

    /// Returns the index of the last request. A call without a request id belongs to that request.
    pub fn last_request_index(&self) -> u32 {
        self.thread.requests.len().saturating_sub(1) as u32
    }

    /// Returns the location of the line that `context` describes.
    pub fn get_location(&self, context: LineContext) -> SourceLocation {
        SourceLocation {
            file: self.file,
            line: context.position.line_number(),
            offset: context.position.offset,
        }
    }

    pub fn intern(&mut self, text: JsonStr) -> Option<Symbol> {
        text.non_empty().map(|text| self.thread.interner.intern(&text.decode()))
    }

    /// Adds `request`, or merges it into the request with the same identity. Returns its index.
    pub fn upsert_request(&mut self, request: Request) -> u32 {
        let requests = &mut self.thread.requests;
        if self.request_index_by_id.is_empty() {
            self.request_index_by_id.extend(requests.iter().map(Request::identity).zip(0..));
        }
        let index = *self.request_index_by_id.entry(request.identity()).or_insert(requests.len());
        match requests.get_mut(index) {
            Some(existing) => {
                existing.usage = existing.usage.merge_max(request.usage);
                existing.is_lower_bound &= request.is_lower_bound;
                existing.speed = existing.speed.max(request.speed);
                existing.regional |= request.regional;
                existing.web_searches = existing.web_searches.max(request.web_searches);
                existing.cache_miss_reason =
                    existing.cache_miss_reason.or(request.cache_miss_reason);
                existing.model = existing.model.or(request.model);
            }
            None => {
                requests.push(request);
                self.thread.ended = false;
            }
        }
        index as u32
    }

    /// Adds `call` unless a call with its id exists. Returns `true` if it was added.
    pub fn add_call(&mut self, call: Call) -> bool {
        let is_new = self.find_call_index(call.id).is_none();
        if is_new {
            self.call_index_by_id.insert(call.id, self.thread.calls.len());
            self.thread.calls.push(call);
        }
        is_new
    }

    pub fn find_call_index(&mut self, id: Hash64) -> Option<usize> {
        if self.call_index_by_id.is_empty() {
            self.call_index_by_id.extend(self.thread.calls.iter().map(|call| call.id).zip(0..));
        }
        self.call_index_by_id.get(&id).copied()
    }

    /// Records that `call` accessed `path`, ignoring duplicates.
    pub fn add_file_access(call: &mut Call, path: Symbol, class: ToolClass) {
        if !call.files.contains(&FileAccess { path, class }) {
            call.files.push(FileAccess { path, class });
        }
    }

    pub fn add_prompt(&mut self, id: Hash64, timestamp: i64, context: LineContext) {
        if self.prompt_ids.is_empty() {
            self.prompt_ids.extend(self.thread.prompts.iter().map(|prompt| prompt.id));
        }
        if self.prompt_ids.insert(id) {
            let (location, after_requests) =
                (self.get_location(context), self.thread.requests.len() as u32);
            self.thread.prompts.push(Prompt {
                id,
                inherited: false,
                timestamp,
                after_requests,
                location,
            });
        }
    }

    /// Sets `is_investigation` if `text` is the first prompt and has the investigation marker. Call
    /// this before `add_prompt`.
    pub fn detect_investigation(&mut self, text: JsonStr) {
        if self.thread.prompts.is_empty() {
            self.thread.is_investigation =
                text.decode_prefix(200).contains(investigation::INVESTIGATION_PREFIX);
        }
    }

    /// Adds `compaction` after the current requests and calls, unless one with its id exists.
    pub fn add_compaction(&mut self, compaction: Compaction, context: LineContext) {
        if !self.thread.compactions.iter().rev().any(|existing| existing.id == compaction.id) {
            self.thread.compactions.push(Compaction {
                after_requests: self.thread.requests.len() as u32,
                after_calls: self.thread.calls.len() as u32,
                location: self.get_location(context),
                ..compaction
            });
        }
    }
}

/// Converts `size` to `u32`, saturating at `u32::MAX`.
pub(crate) fn saturate_u32(size: impl TryInto<u32>) -> u32 {
    size.try_into().unwrap_or(u32::MAX)
}

/// The text size that an image counts as, regardless of its encoding: about 1,500 tokens.
pub(crate) const IMAGE_BYTES: usize = 6000;

/// Returns the builder for `session_id` and `role` in a transcript with several agents, adding it
/// to `builders` if it is missing.
pub(crate) fn get_or_insert_builder<'b>(
    builders: &'b mut Vec<EventBuilder>,
    engine: Engine,
    session_id: &str,
    role: Role,
    path: &str,
) -> &'b mut EventBuilder {
    let existing_index = builders.iter().rposition(|builder| {
        builder.thread.role == role && builder.thread.session_id == session_id
    });
    let index = existing_index.unwrap_or_else(|| {
        let mut builder = EventBuilder::new(engine, path);
        builder.thread.working_dir =
            builders.last().and_then(|other| other.thread.working_dir.clone());
        (builder.thread.session_id, builder.thread.role) = (session_id.to_owned(), role);
        builders.push(builder);
        builders.len() - 1
    });
    &mut builders[index]
}
