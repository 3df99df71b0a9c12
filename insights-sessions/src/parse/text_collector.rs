//! Collects the transcript text of an agent's events.
//!
//! An engine module only extracts the text from a line. The parsed events already determine which
//! agent it belongs to, and whether the user typed it or a fork copied it.

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::model::event::{AgentEvents, SourceLocation, Symbol};
use insights_core::model::transcript_text::{TranscriptText, TranscriptTextKind};

use super::tool_call::RawToolCall;
use crate::io::json::JsonStr;

/// Returns the approximate byte limit for each kind of text. A limit of 0 omits that kind.
pub type ByteLimitFn<'a> = &'a dyn Fn(TranscriptTextKind) -> usize;

/// Returns the locations of the prompts, turns and calls that `thread` did not inherit.
pub(crate) fn list_own_locations(thread: &AgentEvents) -> impl Iterator<Item = SourceLocation> {
    (thread.own_prompts().map(|prompt| prompt.location))
        .chain(thread.turns().map(|request| request.location))
        .chain(thread.own_calls().map(|call| call.location))
}

/// Collects the text that an engine module extracts from each line, if it belongs to `thread` and
/// its byte limit is not 0.
pub(crate) struct TextCollector<'a> {
    thread: &'a AgentEvents,
    byte_limit: ByteLimitFn<'a>,
    pub texts: Vec<TranscriptText>,
    call_index_by_id: HashMap<Hash64, usize>,
    request_timestamps: HashMap<Hash64, Millis>,
    /// The timestamps of the current file's prompts, by line offset.
    prompt_timestamps: HashMap<u64, Millis>,
    seen: HashSet<(TranscriptTextKind, Hash64)>,
    /// The offset of the line whose text is being extracted.
    pub line_offset: u64,
    /// Lines before this offset are inherited from another session or agent.
    first_own_offset: u64,
    /// The index in `texts` of the last script that was replaced by the commands that it ran.
    replaced_script_index: Option<usize>,
    /// The start time of the current assistant message, for engines that write its parts on later
    /// lines.
    pub reply_timestamp: Option<Millis>,
}

impl<'a> TextCollector<'a> {
    pub fn new(thread: &'a AgentEvents, byte_limit: ByteLimitFn<'a>) -> TextCollector<'a> {
        let calls = thread.calls.iter().zip(0..).filter(|(call, _)| !call.inherited);
        TextCollector {
            thread,
            byte_limit,
            texts: Vec::new(),
            call_index_by_id: calls.map(|(call, call_index)| (call.id, call_index)).collect(),
            request_timestamps: thread
                .turns()
                .map(|request| (request.id, request.timestamp))
                .collect(),
            prompt_timestamps: HashMap::default(),
            seen: HashSet::default(),
            line_offset: 0,
            first_own_offset: 0,
            replaced_script_index: None,
            reply_timestamp: None,
        }
    }

    /// Prepares for the lines of `file`.
    pub fn start_file(&mut self, file: Symbol) {
        let thread = self.thread;
        let prompts = thread.own_prompts().filter(|prompt| prompt.location.file == file);
        self.prompt_timestamps =
            prompts.map(|prompt| (prompt.location.offset, prompt.timestamp)).collect();
        let offsets = list_own_locations(thread)
            .filter(|location| location.file == file)
            .map(|location| location.offset);
        self.first_own_offset = offsets
            .min()
            .filter(|_| {
                thread.ancestor.is_some() || thread.requests.iter().any(|request| request.inherited)
            })
            .unwrap_or(0);
    }

    /// Adds a text once for each `kind` and `dedup_key`, because engines rewrite a message when it
    /// changes.
    fn add(
        &mut self,
        kind: TranscriptTextKind,
        timestamp: Millis,
        dedup_key: Hash64,
        get_text: impl FnOnce(usize) -> String,
    ) {
        let limit = (self.byte_limit)(kind);
        if limit > 0 && self.seen.insert((kind, dedup_key)) {
            self.texts.push(TranscriptText { kind, timestamp, text: get_text(limit) });
        }
    }

    /// Adds a user message if the events have a prompt on the current line and, when `id` is set, a
    /// prompt with that id.
    pub fn add_prompt<'t>(
        &mut self,
        id: Option<Hash64>,
        parts: impl IntoIterator<Item = JsonStr<'t>>,
    ) {
        let Some(&line_timestamp) = self.prompt_timestamps.get(&self.line_offset) else { return };
        let timestamp = match id {
            Some(id) => self
                .thread
                .own_prompts()
                .find(|prompt| prompt.id == id)
                .map(|prompt| prompt.timestamp),
            None => Some(line_timestamp),
        };
        if let Some(timestamp) = timestamp {
            self.add(
                TranscriptTextKind::Prompt,
                timestamp,
                id.unwrap_or(Hash64(self.line_offset)),
                |limit| join_truncated(parts, limit),
            );
        }
    }

    /// Adds the model's reply text for the request `request_id`.
    pub fn add_reply(&mut self, request_id: JsonStr, text: JsonStr) {
        if let (Some(&timestamp), false) =
            (self.request_timestamps.get(&Hash64::from_bytes(request_id.0)), text.is_empty())
        {
            let dedup_key = Hash64::from_bytes(request_id.0).combine(Hash64::from_bytes(text.0));
            self.add(TranscriptTextKind::Reply, timestamp, dedup_key, |limit| {
                join_truncated([text], limit)
            });
        }
    }

    /// Adds `text` from a line that has no request id.
    pub fn add_text(&mut self, kind: TranscriptTextKind, timestamp: Option<Millis>, text: JsonStr) {
        if self.line_offset >= self.first_own_offset
            && !(kind == TranscriptTextKind::Reply && text.is_empty())
        {
            let timestamp = timestamp.or(self.texts.last().map(|last| last.timestamp)).unwrap_or(0);
            self.add(
                kind,
                timestamp,
                Hash64(self.line_offset).combine(Hash64::from_bytes(text.0)),
                |limit| join_truncated([text], limit),
            );
        }
    }

    /// Records that the user aborted the turn.
    pub fn add_interruption(&mut self, timestamp: Option<Millis>) {
        self.add_text(TranscriptTextKind::Interrupted, timestamp, JsonStr::default());
    }

    pub fn add_call(&mut self, raw_call: RawToolCall) {
        self.add_call_with(raw_call.id, |limit| raw_call.text().decode_prefix(limit).into_owned());
    }

    pub fn add_call_with(&mut self, id: JsonStr, get_text: impl FnOnce(usize) -> String) {
        if let Some(&call_index) = self.call_index_by_id.get(&Hash64::from_bytes(id.0)) {
            self.add(
                TranscriptTextKind::Call(call_index),
                self.thread.calls[call_index].timestamp,
                Hash64(0),
                get_text,
            );
        }
    }

    /// Adds `command`, which the last call of `script_tool` ran. The commands replace the script's
    /// text, because they are more informative.
    pub fn add_script_command(&mut self, script_tool: &str, command: &str) {
        let AgentEvents { calls, interner, .. } = self.thread;
        let is_script = |text: &TranscriptText| match text.kind {
            TranscriptTextKind::Call(index) => &interner[calls[index].tool] == script_tool,
            _ => false,
        };
        let Some(index_from_end) = self.texts.iter().rev().take(8).position(is_script) else {
            return;
        };
        let script_index = self.texts.len() - 1 - index_from_end;
        match self.replaced_script_index.replace(script_index) == Some(script_index) {
            true => self.texts[script_index].text.extend(["\n", command]),
            false => command.clone_into(&mut self.texts[script_index].text),
        }
    }

    pub fn add_result<'t>(&mut self, id: JsonStr, parts: impl IntoIterator<Item = JsonStr<'t>>) {
        self.add_result_with(id, |limit| join_truncated(parts, limit));
    }

    pub fn add_result_with(&mut self, id: JsonStr, get_text: impl FnOnce(usize) -> String) {
        if let Some(&call_index) = self.call_index_by_id.get(&Hash64::from_bytes(id.0)) {
            let call = &self.thread.calls[call_index];
            self.add(
                TranscriptTextKind::Result(call_index),
                call.ended_at.unwrap_or(call.timestamp),
                Hash64(0),
                get_text,
            );
        }
    }
}

fn join_truncated<'t>(parts: impl IntoIterator<Item = JsonStr<'t>>, limit: usize) -> String {
    let mut text = String::new();
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        if text.len() < limit {
            let separator = if text.is_empty() { "" } else { "\n" };
            text.extend([separator, &part.decode_prefix(limit - text.len())]);
        }
    }
    text
}
