//! The transcript text that events omit. It is read on demand and never stored.

use crate::base::time::Millis;

/// The text of one message, tool call or tool result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TranscriptText {
    /// The kind of text.
    pub kind: TranscriptTextKind,
    /// The time at which it was recorded.
    pub timestamp: Millis,
    /// The raw text, which must be [masked](crate::base::secrets::mask) before it is displayed or sent.
    pub text: String,
}

/// The kind of a [`TranscriptText`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TranscriptTextKind {
    /// A user message.
    Prompt,
    /// A message from the model to the user.
    Reply,
    /// The command, or else the input, of the agent's call at this index.
    Call(usize),
    /// The result of the agent's call at this index.
    Result(usize),
    /// An error from the provider.
    Error,
    /// The user interrupted the turn. The text is empty.
    Interrupted,
    /// The agent entered (`true`) or left plan mode. The text is empty.
    PlanMode(bool),
}
