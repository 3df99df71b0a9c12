//! Accumulates one agent's waste rows.

use indexmap::IndexMap;

use crate::base::hash::Hash64;
use crate::base::money::round_usd;
use crate::base::text::utf16_len;
use crate::base::time::Millis;
use crate::cost::allocator::Allocation;
use crate::model::event::{Call, Command, Request, SourceLocation, Symbol};
use crate::model::record::{MAX_PATH_LEN, WasteRow};
use crate::model::session::Agent;
use crate::model::waste_cause::WasteCause;
use crate::model::waste_kind::WasteKind;

/// A waste row, and the transcript locations of its occurrences.
#[derive(Clone, Debug, PartialEq)]
pub struct Waste {
    /// The row.
    pub row: WasteRow,
    /// The occurrences that the row aggregates.
    pub occurrences: Vec<Occurrence>,
}

/// One occurrence of waste.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrence {
    /// The time of the occurrence.
    pub timestamp: Millis,
    /// The transcript location. Resolve its `file` with the interner of the row's agent.
    pub location: SourceLocation,
    /// The id of the tool call that caused it, if any.
    pub call_id: Option<Hash64>,
}

impl From<&Request> for Occurrence {
    fn from(request: &Request) -> Occurrence {
        Occurrence { timestamp: request.timestamp, location: request.location, call_id: None }
    }
}

impl From<&Call> for Occurrence {
    fn from(call: &Call) -> Occurrence {
        Occurrence { timestamp: call.timestamp, location: call.location, call_id: Some(call.id) }
    }
}

/// Identifies a waste row of one agent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WasteKey {
    pub kind: WasteKind,
    pub cause: Option<WasteCause>,
    tool: Option<Symbol>,
    file: Option<Symbol>,
    program: Option<Symbol>,
    command: Option<Command>,
}

impl WasteKey {
    pub fn new(kind: WasteKind, cause: Option<WasteCause>) -> WasteKey {
        WasteKey { kind, cause, tool: None, file: None, program: None, command: None }
    }

    /// Returns a key with the tool of `call`, and its first file or else its program, if it has
    /// either.
    pub fn from_call(kind: WasteKind, call: &Call) -> WasteKey {
        let file = call.files.first().map(|access| access.path);
        let program = call.command.filter(|_| file.is_none()).map(|command| command.program);
        WasteKey { tool: Some(call.tool), file, program, ..WasteKey::new(kind, None) }
    }

    /// Returns a key with the program and the command hash of `call`.
    pub fn from_command(kind: WasteKind, cause: WasteCause, call: &Call) -> WasteKey {
        let program = call.command.map(|command| command.program);
        WasteKey { program, command: call.command, ..WasteKey::new(kind, Some(cause)) }
    }
}

/// The running totals of one waste row.
#[derive(Default)]
pub(crate) struct WasteEntry {
    allocation: Allocation,
    ms: Option<Millis>,
    max_size_tokens: Option<u64>,
    occurrences: Vec<Occurrence>,
}

impl WasteEntry {
    pub fn add_allocation(&mut self, allocation: Allocation) -> &mut WasteEntry {
        if allocation.tokens > 0 {
            self.allocation.tokens += allocation.tokens;
            self.allocation.usd = allocation
                .usd
                .map(|usd| usd + self.allocation.usd.unwrap_or(0.0))
                .or(self.allocation.usd);
        }
        self
    }

    pub fn add_occurrence(&mut self, occurrence: Occurrence) -> &mut WasteEntry {
        self.occurrences.push(occurrence);
        self
    }

    pub fn has_occurrences(&self) -> bool {
        !self.occurrences.is_empty()
    }

    pub fn add_duration(&mut self, ms: Option<Millis>) -> &mut WasteEntry {
        self.ms = ms.map(|ms| ms + self.ms.unwrap_or(0)).or(self.ms);
        self
    }

    pub fn record_size(&mut self, tokens: u64) -> &mut WasteEntry {
        self.max_size_tokens = self.max_size_tokens.max(Some(tokens));
        self
    }
}

/// The waste rows of one agent, in order of insertion.
#[derive(Default)]
pub(crate) struct WasteAccumulator(IndexMap<WasteKey, WasteEntry, foldhash::fast::RandomState>);

impl WasteAccumulator {
    /// Returns the index of the entry for `key`, and inserts an empty entry if there is none.
    pub fn entry_index(&mut self, key: WasteKey) -> usize {
        let entry = self.0.entry(key);
        let index = entry.index();
        entry.or_default();
        index
    }

    pub fn entry_at(&mut self, index: usize) -> &mut WasteEntry {
        &mut self.0[index]
    }

    pub fn entry(&mut self, key: WasteKey) -> &mut WasteEntry {
        self.0.entry(key).or_default()
    }

    pub fn into_waste(self, agent: &Agent) -> impl Iterator<Item = Waste> {
        let resolve =
            |name: Option<Symbol>| name.map(|name| agent.events.interner[name].to_owned());
        let is_used = |(_, entry): &(WasteKey, WasteEntry)| {
            entry.allocation.tokens > 0 || !entry.occurrences.is_empty()
        };
        self.0.into_iter().filter(is_used).map(move |(key, entry)| Waste {
            row: WasteRow {
                kind: key.kind,
                agent_id: agent.id().to_owned(),
                cause: key.cause,
                // The count is at least 1: a result from before the period or from a fork's parent
                // costs tokens without an occurrence.
                count: entry.occurrences.len().max(1) as u64,
                tokens: (entry.allocation.tokens > 0).then_some(entry.allocation.tokens),
                cost_usd: entry.allocation.usd.map(round_usd),
                ms: entry.ms,
                size_tokens: entry.max_size_tokens,
                tool_name: resolve(key.tool),
                file_path: resolve(key.file).filter(|path| utf16_len(path) <= MAX_PATH_LEN),
                program: resolve(key.program),
                command_hash: key.command.map(|command| format!("{:016x}", command.hash.0)),
            },
            occurrences: entry.occurrences,
        })
    }
}
