//! Finds the messages in which the user corrected the agent.

use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use insights_core::model::event::{CallOutcome, Purpose};
use insights_core::model::session::Session;
use insights_core::model::transcript_text::{TranscriptText, TranscriptTextKind};
use serde::Serialize;

use super::classifier::{CorrectionKind, MessageContext, classify_message};
use crate::conversation::{Conversation, mask_and_truncate};

/// A user message that says that the agent did something wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Correction {
    /// An ID that is stable across runs.
    pub id: String,
    /// The session ID.
    pub session_id: String,
    /// The kind of correction.
    pub kind: CorrectionKind,
    /// An excerpt of the message, with secrets masked.
    pub text: String,
    /// The message's timestamp.
    pub at: Millis,
    /// An excerpt of the agent's preceding reply, and the tools that it called in that turn.
    pub agent_did: String,
    /// The engine.
    pub engine: Engine,
    /// The agent's profile name if the engine records one, or else the engine's name.
    pub agent: String,
    /// The model of the preceding reply.
    pub model: Option<String>,
}

/// A session that was searched for corrections, and the number found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionCorrections {
    /// The session ID.
    pub session_id: String,
    /// An excerpt of the first user message, or else the session ID.
    pub title: String,
    /// Whether the main transcript could be read.
    pub is_readable: bool,
    /// The start time.
    pub started_at: Millis,
    /// The agent, as in [`Correction::agent`].
    pub agent: String,
    /// The last model used.
    pub model: Option<String>,
    /// The number of corrections.
    pub corrections: usize,
}

pub(super) fn find_corrections(session: &Session) -> (SessionCorrections, Vec<Correction>) {
    let profile =
        session.main_agent().and_then(|main_agent| main_agent.events.agent_type.as_deref());
    let agent = profile.unwrap_or(session.engine.display_name());
    let conversation = Conversation::load(session).ok();
    let corrections = conversation
        .as_ref()
        .map_or(Vec::new(), |conversation| extract_corrections(session, agent, conversation));
    let first_prompt = conversation
        .iter()
        .flat_map(|conversation| &conversation.texts)
        .find(|entry| entry.kind == TranscriptTextKind::Prompt);
    let session_corrections = SessionCorrections {
        session_id: session.id.clone(),
        is_readable: conversation.is_some(),
        title: first_prompt.map_or(session.id.clone(), |prompt| {
            mask_and_truncate(prompt.text.trim().lines().next().unwrap_or_default(), 60)
        }),
        started_at: session.started_at,
        agent: agent.to_owned(),
        model: session.last_model().map(str::to_owned),
        corrections: corrections.len(),
    };
    (session_corrections, corrections)
}

fn extract_corrections(
    session: &Session,
    agent: &str,
    conversation: &Conversation,
) -> Vec<Correction> {
    let (events, texts) = (conversation.events, &conversation.texts);
    let (mut corrections, mut turn_start) = (Vec::new(), None);
    for (index, prompt) in
        texts.iter().enumerate().filter(|(_, entry)| entry.kind == TranscriptTextKind::Prompt)
    {
        let previous_prompt_index = turn_start.replace(index);
        // The first message cannot be a correction, unless the session is a fork.
        if previous_prompt_index.is_none()
            && events.requests.first().is_none_or(|request| !request.inherited)
        {
            continue;
        }
        let turn = &texts[previous_prompt_index.unwrap_or(0)..index];
        let last =
            turn.iter().rfind(|entry| !matches!(entry.kind, TranscriptTextKind::PlanMode(_)));
        let context = MessageContext {
            // Resending the same message is a retry, not a correction.
            follows_interruption: turn.first().is_none_or(|first| first.text != prompt.text)
                && last.is_some_and(|last| match last.kind {
                    TranscriptTextKind::Call(call_index) => {
                        matches!(
                            events.calls[call_index].outcome,
                            CallOutcome::Interrupted | CallOutcome::Denied
                        )
                    }
                    kind => kind == TranscriptTextKind::Interrupted,
                }),
            follows_question: last.is_some_and(|last| {
                last.kind == TranscriptTextKind::Reply && ends_with_question(&last.text)
            }),
        };
        let Some(kind) = classify_message(&prompt.text, context) else { continue };
        let prior_request_count =
            events.requests.partition_point(|request| request.timestamp < prompt.timestamp);
        let mut replies = events.requests[..prior_request_count]
            .iter()
            .rev()
            .filter(|request| request.purpose == Purpose::Reply);
        corrections.push(Correction {
            id: format!(
                "{:016x}",
                Hash64::from_bytes(&session.id)
                    .combine(Hash64(prompt.timestamp as u64))
                    .combine(Hash64::from_bytes(&prompt.text))
                    .0
            ),
            session_id: session.id.clone(),
            kind,
            text: mask_and_truncate(&prompt.text, 500),
            at: prompt.timestamp,
            agent_did: summarize_turn(conversation, turn),
            engine: session.engine,
            agent: agent.to_owned(),
            model: replies
                .find_map(|request| request.model)
                .map(|model| events.interner[model].to_owned()),
        });
    }
    corrections
}

/// Returns `true` if `reply` ends with a question, optionally followed by a short phrase such as
/// "Let me know."
fn ends_with_question(reply: &str) -> bool {
    reply.trim_end().rsplit_once('?').is_some_and(|(_, rest)| rest.len() < 40)
}

/// Returns an excerpt of the last reply in `turn`, followed by the names of the tools called.
fn summarize_turn(conversation: &Conversation, turn: &[TranscriptText]) -> String {
    let last_reply = turn
        .iter()
        .rfind(|entry| entry.kind == TranscriptTextKind::Reply)
        .map(|reply| mask_and_truncate(&reply.text, 300));
    let mut tools = Vec::new();
    for entry in turn {
        if let TranscriptTextKind::Call(call_index) = entry.kind
            && !tools.contains(&conversation.tool_name(call_index))
        {
            tools.push(conversation.tool_name(call_index));
        }
    }
    let tool_summary = (!tools.is_empty()).then(|| format!("[called {}]", tools.join(", ")));
    last_reply.into_iter().chain(tool_summary).collect::<Vec<_>>().join(" ")
}
