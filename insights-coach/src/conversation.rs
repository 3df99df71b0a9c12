//! Loads the messages between a user and the main agent, and prepares them for a prompt.

use insights_core::base::secrets::mask;
use insights_core::base::text::truncate;
use insights_core::base::time::Millis;
use insights_core::model::event::{AgentEvents, SourceLocation};
use insights_core::model::session::Session;
use insights_core::model::step_error::{PipelineStep, StepError};
use insights_core::model::transcript_text::{TranscriptText, TranscriptTextKind};
use insights_sessions::{read_line_texts, read_texts};
use insights_spawn::JobError;
use serde::Serialize;

/// The bytes to read beyond the excerpt that is sent, because secret detection depends on the
/// surrounding text.
const MASKING_CONTEXT_BYTES: usize = 8000;
const MAX_PROMPT_CHARS: usize = 500;
const MAX_REPLY_CHARS: usize = 300;
/// The number of messages in [`RecentMessages::recent`].
const RECENT_MESSAGE_COUNT: usize = 30;

/// The error for a session whose main transcript is deleted or unreadable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct UnreadableTranscript;

impl From<UnreadableTranscript> for JobError {
    fn from(_: UnreadableTranscript) -> JobError {
        let reason = "the session's main transcript was deleted or cannot be read";
        StepError::new(
            PipelineStep::Window,
            reason,
            "Specify another session; `insights stats` lists them.",
        )
        .into()
    }
}

/// The events and transcript text of a session's main agent.
pub(crate) struct Conversation<'a> {
    pub events: &'a AgentEvents,
    pub texts: Vec<TranscriptText>,
}

/// One entry of a conversation, masked and truncated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Message {
    User(String),
    Agent(String),
    /// The comma-separated tool names of consecutive calls.
    Tools(String),
    Event(TurnEvent),
}

/// An event that ends a turn early. Its serialized name is prompt text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) enum TurnEvent {
    #[serde(rename = "the provider failed")]
    ProviderError,
    #[serde(rename = "the user interrupted")]
    Interruption,
}

/// The latest messages of a conversation, with earlier prompts as context.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RecentMessages {
    /// The user's first and last prompts, if they precede `recent`.
    earlier: Vec<Message>,
    recent: Vec<Message>,
}

impl RecentMessages {
    /// Returns the description of this data for a preview.
    pub fn description() -> String {
        format!(
            "conversation text: the start of each of the last {RECENT_MESSAGE_COUNT} messages, and your first"
        )
    }
}

/// Returns the maximum number of bytes to read of a text of this `kind`.
fn get_byte_limit(kind: TranscriptTextKind) -> usize {
    match kind {
        TranscriptTextKind::Prompt => MASKING_CONTEXT_BYTES,
        // Read more of a reply, because its end is what the user's next message responds to.
        TranscriptTextKind::Reply => 8 * MASKING_CONTEXT_BYTES,
        TranscriptTextKind::Result(_) => 0,
        _ => 1,
    }
}

impl<'a> Conversation<'a> {
    pub fn load(session: &'a Session) -> Result<Conversation<'a>, UnreadableTranscript> {
        Conversation::load_from(&session.main_agent().ok_or(UnreadableTranscript)?.events, None)
    }

    /// Loads at least the last [`RECENT_MESSAGE_COUNT`] messages, skipping the earlier part of the
    /// transcript where possible.
    pub fn load_tail(session: &'a Session) -> Result<Conversation<'a>, UnreadableTranscript> {
        let events = &session.main_agent().ok_or(UnreadableTranscript)?.events;
        let prompts =
            events.own_prompts().rev().take(RECENT_MESSAGE_COUNT).map(|prompt| prompt.location);
        let calls = events.own_calls().rev().take(RECENT_MESSAGE_COUNT).map(|call| call.location);
        let mut locations: Vec<SourceLocation> = prompts.chain(calls).collect();
        locations.sort_by_key(|location| std::cmp::Reverse(location.offset));
        let is_single_file = locations.iter().all(|location| location.file == locations[0].file);
        Conversation::load_from(
            events,
            locations.get(RECENT_MESSAGE_COUNT - 1).copied().filter(|_| is_single_file),
        )
    }

    fn load_from(
        events: &'a AgentEvents,
        start: Option<SourceLocation>,
    ) -> Result<Conversation<'a>, UnreadableTranscript> {
        Ok(Conversation {
            events,
            texts: read_texts(events, start, &get_byte_limit).map_err(|_| UnreadableTranscript)?,
        })
    }

    pub fn build_recent_messages(&self) -> RecentMessages {
        let mut recent_texts: Vec<&TranscriptText> = self
            .texts
            .iter()
            .rev()
            .filter(|entry| is_message(entry))
            .take(RECENT_MESSAGE_COUNT)
            .collect();
        recent_texts.reverse();
        let start_time = recent_texts.first().map_or(Millis::MAX, |entry| entry.timestamp);
        let mut prompts = self.events.own_prompts();
        let first_and_last_prompts = [prompts.next(), prompts.next_back()]
            .into_iter()
            .flatten()
            .filter(|prompt| prompt.timestamp < start_time);
        let earlier: Vec<_> = first_and_last_prompts
            .flat_map(|prompt| read_line_texts(self.events, prompt.location, &get_byte_limit))
            .flatten()
            .collect();
        RecentMessages {
            earlier: self.build_messages(
                earlier.iter().filter(|entry| entry.kind == TranscriptTextKind::Prompt),
            ),
            recent: self.build_messages(recent_texts),
        }
    }

    /// Returns `true` if the agent has not finished responding to the latest prompt.
    pub fn is_mid_turn(&self, session: &Session, now: Millis) -> bool {
        let is_unanswered = matches!(
            self.last_message_kind(),
            Some(TranscriptTextKind::Prompt | TranscriptTextKind::Call(_))
        );
        session.has_pending_call(now) || is_unanswered && session.is_live(now) && !self.events.ended
    }

    /// Returns the kind of the last message.
    pub fn last_message_kind(&self) -> Option<TranscriptTextKind> {
        self.texts.iter().rfind(|entry| is_message(entry)).map(|entry| entry.kind)
    }

    pub fn build_messages<'p>(
        &self,
        texts: impl IntoIterator<Item = &'p TranscriptText>,
    ) -> Vec<Message> {
        let mut messages = Vec::new();
        for TranscriptText { kind, text, .. } in texts {
            let message = match *kind {
                TranscriptTextKind::Prompt => {
                    Message::User(mask_and_truncate(text, MAX_PROMPT_CHARS))
                }
                TranscriptTextKind::Reply => {
                    Message::Agent(mask_and_truncate(text, MAX_REPLY_CHARS))
                }
                TranscriptTextKind::Error => Message::Event(TurnEvent::ProviderError),
                TranscriptTextKind::Interrupted => Message::Event(TurnEvent::Interruption),
                TranscriptTextKind::Call(call_index) => {
                    if let Some(Message::Tools(tools)) = messages.last_mut() {
                        tools.extend([", ", self.tool_name(call_index)]);
                        continue;
                    }
                    Message::Tools(self.tool_name(call_index).to_owned())
                }
                TranscriptTextKind::Result(_) | TranscriptTextKind::PlanMode(_) => continue,
            };
            messages.push(message);
        }
        messages
    }

    /// Estimates the number of characters that `entry` adds to the serialized messages.
    pub fn estimate_size(&self, entry: &TranscriptText) -> usize {
        match entry.kind {
            TranscriptTextKind::Prompt => entry.text.len().min(MAX_PROMPT_CHARS) + 12,
            TranscriptTextKind::Reply => entry.text.len().min(MAX_REPLY_CHARS) + 12,
            TranscriptTextKind::Call(call_index) => self.tool_name(call_index).len() + 2,
            _ => 0,
        }
    }

    pub fn tool_name(&self, call_index: usize) -> &'a str {
        &self.events.interner[self.events.calls[call_index].tool]
    }
}

fn is_message(entry: &TranscriptText) -> bool {
    !matches!(entry.kind, TranscriptTextKind::PlanMode(_) | TranscriptTextKind::Result(_))
}

/// Masks secrets in `text` and truncates it to `max_chars` characters.
pub(crate) fn mask_and_truncate(text: &str, max_chars: usize) -> String {
    truncate(
        mask(&text[..text.floor_char_boundary(4 * max_chars + MASKING_CONTEXT_BYTES)]).trim(),
        max_chars,
    )
    .into_owned()
}
