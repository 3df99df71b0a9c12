//! The event model, which each engine's parser produces and all statistics are derived from.
//!
//! Events contain no conversation text and no prices. Each has a [`SourceLocation`], so that its
//! text can be read from the transcript on demand.
//!
//! The index stores these types as CBOR, keyed by the field number in `#[n(..)]`. A number is never
//! reused. A new field takes the next number, and is an `Option` or has `#[cbor(default)]`.

mod call;
mod interner;
mod request;
mod small_vec_codec;
mod usage;

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::call::{Call, CallOutcome, Command, FileAccess, Spawn, ToolClass};
pub use self::interner::{Interner, Symbol};
pub use self::request::{Purpose, ReportedCost, Request, RequestOwner, Speed};
pub use self::usage::Usage;
use crate::base::hash::Hash64;
use crate::base::time::Millis;
use crate::engine::Engine;

/// The location of an event in a transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
pub struct SourceLocation {
    /// The transcript's path.
    #[n(0)]
    pub file: Symbol,
    /// The 1-based line number.
    #[n(1)]
    pub line: u32,
    /// The byte offset of the start of the line.
    #[n(2)]
    pub offset: u64,
}

/// The events of one agent, in recorded order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct AgentEvents {
    /// The engine that ran the agent.
    #[n(0)]
    pub engine: Engine,
    /// The id of the agent's session.
    #[n(1)]
    pub session_id: String,
    /// The agent's role in that session.
    #[n(2)]
    pub role: Role,
    /// The id of the session or agent that it was forked or spawned from, whose history its
    /// transcript may repeat.
    #[n(3)]
    pub ancestor: Option<String>,
    /// The id of the call that spawned it, if its own files record that.
    #[n(4)]
    pub spawned_by: Option<Hash64>,
    /// An alternative id by which its parent refers to it.
    #[n(5)]
    pub alias: Option<String>,
    /// The subagent type, such as `Explore`.
    #[n(6)]
    pub agent_type: Option<String>,
    /// The initial working directory.
    #[n(7)]
    pub working_dir: Option<String>,
    /// The hash of the repository's remote URL, which can contain a password.
    #[n(8)]
    pub remote_hash: Option<Hash64>,
    /// The initial Git branch.
    #[n(9)]
    pub branch: Option<String>,
    /// The engine's version.
    #[n(10)]
    pub version: Option<String>,
    /// The size of the model's context window in tokens, if the engine records it.
    #[n(11)]
    pub context_window: Option<u64>,
    /// The first timestamp in the transcript. Inherited events can be older.
    #[n(12)]
    pub opened_at: Option<Millis>,
    /// Whether a program and not a user started it, if the engine records that.
    #[n(13)]
    pub is_headless: Option<bool>,
    /// Whether its first message is the prompt of an [investigation](crate::protocol::investigation).
    #[n(14)]
    pub is_investigation: bool,
    /// Whether the engine recorded an end after the last request.
    #[n(15)]
    pub ended: bool,
    /// The number of transcript lines that could not be parsed.
    #[n(16)]
    pub invalid_line_count: u32,
    /// The interned strings that the events refer to.
    #[n(17)]
    pub interner: Interner,
    /// Requests to a model.
    #[cbor(n(18), decode_with = "small_vec_codec::decode_vec")]
    pub requests: Vec<Request>,
    /// Tool calls.
    #[cbor(n(19), decode_with = "small_vec_codec::decode_vec")]
    pub calls: Vec<Call>,
    /// Subagents that it spawned.
    #[n(20)]
    pub spawns: Vec<Spawn>,
    /// Compactions of its context.
    #[n(21)]
    pub compactions: Vec<Compaction>,
    /// User messages.
    #[n(22)]
    pub prompts: Vec<Prompt>,
    /// Skills and MCP servers that were described to the model, whether or not it used them.
    #[n(23)]
    pub loaded_extensions: Vec<LoadedExtension>,
}

impl AgentEvents {
    /// Returns the requests that are billed to this agent, excluding inherited ones.
    pub fn own_requests(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.requests.iter().filter(|request| !request.inherited)
    }

    /// Returns the non-inherited requests whose purpose is [`Purpose::Reply`].
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.own_requests().filter(|request| request.purpose == Purpose::Reply)
    }

    /// Returns the calls that are not inherited.
    pub fn own_calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls.iter().filter(|call| !call.inherited)
    }

    /// Returns the user messages that are not inherited from the session that it was forked from.
    pub fn own_prompts(&self) -> impl DoubleEndedIterator<Item = &Prompt> {
        self.prompts.iter().filter(|prompt| !prompt.inherited)
    }

    /// Returns `true` if `call` failed. A non-zero exit code of a program such as `grep` is a
    /// result, not a failure.
    pub fn has_failed(&self, call: &Call) -> bool {
        const PREDICATE_PROGRAMS: &[&str] =
            &["grep", "rg", "diff", "cmp", "test", "which", "pgrep", "ls"];
        call.outcome == CallOutcome::Failed
            && call.command.is_none_or(|command| {
                !PREDICATE_PROGRAMS.contains(&&self.interner[command.program])
            })
    }

    /// Returns the compactions that are not inherited.
    pub fn own_compactions(&self) -> impl Iterator<Item = &Compaction> {
        self.compactions.iter().filter(|compaction| !compaction.inherited)
    }

    /// Returns the timestamps of all non-inherited events, unsorted.
    pub fn timestamps(&self) -> impl Iterator<Item = Millis> {
        (self.own_requests().map(|request| request.timestamp))
            .chain(
                self.own_calls()
                    .flat_map(|call| [call.timestamp, call.ended_at.unwrap_or(call.timestamp)]),
            )
            .chain(self.own_compactions().map(|compaction| compaction.timestamp))
            .chain(self.own_prompts().map(|prompt| prompt.timestamp))
    }
}

/// An agent's role in its session.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Encode,
    Decode,
)]
#[cbor(flat)]
pub enum Role {
    /// The agent that the user interacts with.
    #[default]
    #[n(0)]
    Main,
    /// A subagent, with its id.
    #[n(1)]
    Subagent(#[n(0)] String),
    /// Requests that are made for the main agent but stored in a separate transcript, such as
    /// compactions.
    #[n(2)]
    Auxiliary(#[n(0)] String),
}

/// One compaction of an agent's context.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct Compaction {
    /// A globally unique id.
    #[n(0)]
    pub id: Hash64,
    /// Whether it occurred in another agent.
    #[n(1)]
    pub inherited: bool,
    /// The time of completion.
    #[n(2)]
    pub timestamp: Millis,
    /// The number of the agent's requests that precede it.
    #[n(3)]
    pub after_requests: u32,
    /// The number of the agent's calls that precede it.
    #[n(4)]
    pub after_calls: u32,
    /// The cause of the compaction.
    #[n(5)]
    pub trigger: CompactionTrigger,
    /// The size of the context before the compaction.
    #[n(6)]
    pub pre_tokens: Option<u64>,
    /// The size of the context after the compaction.
    #[n(7)]
    pub post_tokens: Option<u64>,
    /// The duration of the compaction.
    #[n(8)]
    pub duration: Option<Millis>,
    /// The location in the transcript.
    #[n(9)]
    pub location: SourceLocation,
}

/// The cause of a compaction.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Encode, Decode,
)]
#[cbor(index_only)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Trigger")]
pub enum CompactionTrigger {
    /// The context was full.
    #[n(0)]
    Auto,
    /// The user requested it.
    #[n(1)]
    Manual,
    /// The engine does not record the cause.
    #[default]
    #[n(2)]
    Engine,
}

/// One user message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct Prompt {
    /// A globally unique id.
    #[n(0)]
    pub id: Hash64,
    /// Whether it was sent in another session.
    #[n(1)]
    pub inherited: bool,
    /// The time at which it was sent.
    #[n(2)]
    pub timestamp: Millis,
    /// The number of the agent's requests that precede it.
    #[n(3)]
    pub after_requests: u32,
    /// The location in the transcript.
    #[n(4)]
    pub location: SourceLocation,
}

/// A skill or MCP server whose description was in the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
pub struct LoadedExtension {
    /// The kind of extension.
    #[n(0)]
    pub kind: ExtensionKind,
    /// The extension's name.
    #[n(1)]
    pub name: Symbol,
    /// The size of its description.
    #[n(2)]
    pub bytes: u32,
}

/// A kind of agent extension.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Encode,
    Decode,
)]
#[cbor(index_only)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Extension")]
pub enum ExtensionKind {
    /// A skill.
    #[default]
    #[n(0)]
    Skill,
    /// An MCP server.
    #[n(1)]
    Mcp,
}
