//! A tool call, with its outcome, files, command and spawned subagent.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{SourceLocation, Symbol, small_vec_codec};
use crate::base::hash::Hash64;
use crate::base::time::Millis;

/// One tool call that a model requested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct Call {
    /// The hash of the engine's id for the call.
    #[n(0)]
    pub id: Hash64,
    /// The index in [`AgentEvents::requests`](super::AgentEvents::requests) of the request that issued the call.
    #[n(1)]
    pub request_index: u32,
    /// Whether another agent made the call.
    #[n(2)]
    pub inherited: bool,
    /// The tool's name.
    #[n(3)]
    pub tool: Symbol,
    /// The class of the tool.
    #[n(4)]
    pub declared_class: ToolClass,
    /// The class of this call. A shell call that only prints a file is a read.
    #[n(5)]
    pub effective_class: ToolClass,
    /// The hash of the call's input.
    #[n(6)]
    pub input_hash: Hash64,
    /// The files that the input names.
    #[cbor(
        n(7),
        encode_with = "<[FileAccess]>::encode",
        decode_with = "small_vec_codec::decode_small_vec"
    )]
    pub files: SmallVec<FileAccess, 2>,
    /// The requested part of the file, as first line and line count; 0 if unspecified.
    #[n(8)]
    pub line_range: (u32, u32),
    /// The shell command, if it ran one.
    #[n(9)]
    pub command: Option<Command>,
    /// The skill, if it loaded one.
    #[n(10)]
    pub skill: Option<Symbol>,
    /// Whether it only waited or checked the status of other work.
    #[n(11)]
    pub is_polling: bool,
    /// The start time.
    #[n(12)]
    pub timestamp: Millis,
    /// The time of the result.
    #[n(13)]
    pub ended_at: Option<Millis>,
    /// The outcome of the call.
    #[n(14)]
    pub outcome: CallOutcome,
    /// The size of the result that was sent to the model.
    #[n(15)]
    pub result_bytes: u32,
    /// The location in the transcript.
    #[n(16)]
    pub location: SourceLocation,
}

impl Call {
    /// Returns `true` if the call tried to modify a file and failed.
    pub fn is_failed_edit(&self) -> bool {
        self.outcome == CallOutcome::Failed && self.effective_class.is_modifying()
    }

    /// Returns the time from the call to its result, including any wait for permission.
    pub fn duration(&self) -> Option<Millis> {
        self.ended_at.map(|end| (end - self.timestamp).max(0))
    }
}

/// The class of operation that a tool performs.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Encode, Decode,
)]
#[cbor(index_only)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are plain verbs")]
pub enum ToolClass {
    #[n(0)]
    Read,
    #[n(1)]
    Write,
    #[n(2)]
    Edit,
    #[n(3)]
    Search,
    #[n(4)]
    Shell,
    #[n(5)]
    Spawn,
    #[default]
    #[n(6)]
    Other,
}

impl ToolClass {
    /// Returns `true` for the classes that modify a file.
    pub fn is_modifying(self) -> bool {
        matches!(self, ToolClass::Write | ToolClass::Edit)
    }
}

/// A call's access to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
pub struct FileAccess {
    /// The file's path.
    #[n(0)]
    pub path: Symbol,
    /// Read, write or edit.
    #[n(1)]
    pub class: ToolClass,
}

/// A shell command, stored without its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Encode, Decode)]
pub struct Command {
    /// The name of the program, such as `cargo`.
    #[n(0)]
    pub program: Symbol,
    /// The hash of the command, keyed with a per-user secret so that the text cannot be guessed
    /// from it.
    #[n(1)]
    pub hash: Hash64,
}

/// The outcome of a tool call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cbor(index_only)]
pub enum CallOutcome {
    /// No result was recorded.
    #[default]
    #[n(0)]
    Open,
    /// The call succeeded.
    #[n(1)]
    Ok,
    /// The call ran and failed.
    #[n(2)]
    Failed,
    /// The user or a policy denied permission.
    #[n(3)]
    Denied,
    /// The call was interrupted.
    #[n(4)]
    Interrupted,
}

impl CallOutcome {
    /// Returns `true` if the model received an error instead of a result.
    pub fn is_error(self) -> bool {
        !matches!(self, CallOutcome::Open | CallOutcome::Ok)
    }
}

/// A subagent, as recorded by its parent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
pub struct Spawn {
    /// The id of the call that spawned the subagent.
    #[n(0)]
    pub call_id: Hash64,
    /// The subagent's id or alias, once known.
    #[n(1)]
    pub agent: Option<Symbol>,
    /// The requested subagent type.
    #[n(2)]
    pub agent_type: Option<Symbol>,
    /// Whether it runs in the background and has not returned a result.
    #[n(3)]
    pub pending: bool,
}
