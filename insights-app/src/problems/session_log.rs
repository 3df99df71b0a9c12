//! Lists a session's events with their text. A finding refers to them as its start and end.

use insights_core::base::secrets::mask;
use insights_core::base::text::truncate;
use insights_core::base::time::Millis;
use insights_core::model::event::AgentEvents;
use insights_core::model::session::{Agent, Session};
use insights_core::model::transcript_text::TranscriptTextKind;
use insights_ledger::{EventRef, StoredFinding};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Caller, Context, Error};

/// The maximum number of bytes of each event's text that are searched.
const MAX_SEARCHED_BYTES: usize = 1 << 20;
/// The number of events displayed before and after a finding's time range.
const CONTEXT_EVENT_COUNT: usize = 3;
const MAX_DISPLAYED_EVENTS: usize = 400;

/// A message, tool call, tool output or error in a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct SessionEvent {
    /// The event's ID, such as `e118`, or `a5c9fb78:e42` in a subagent.
    pub id: String,
    /// Its timestamp.
    pub at: Millis,
    /// Its kind.
    pub kind: SessionEventKind,
    /// The tool of a call or an output.
    pub tool: Option<String>,
    /// An excerpt of its text, with secrets masked.
    pub text: String,
}

/// The kind of a [`SessionEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SessionEventKind {
    /// A message from the user.
    Prompt,
    /// A message from the agent.
    Reply,
    /// A tool call.
    Call,
    /// The output of a tool call.
    Output,
    /// An error or an interruption.
    Error,
}

impl SessionEventKind {
    /// Returns the serialized name.
    pub fn name(self) -> &'static str {
        match self {
            SessionEventKind::Prompt => "prompt",
            SessionEventKind::Reply => "reply",
            SessionEventKind::Call => "call",
            SessionEventKind::Output => "output",
            SessionEventKind::Error => "error",
        }
    }
}

/// A finding, with the session events in and around its time range.
#[derive(Clone, Debug, PartialEq)]
pub struct FindingContext {
    /// The finding.
    pub stored_finding: StoredFinding,
    /// The events in chronological order; empty if the transcript was deleted.
    pub events: Vec<SessionEvent>,
    /// The number of events omitted from the middle, because they exceed `MAX_DISPLAYED_EVENTS`.
    pub omitted_count: usize,
}

/// An event with its raw, unmasked text.
pub(crate) struct LogEntry<'a> {
    pub id: String,
    pub timestamp: Millis,
    pub kind: TranscriptTextKind,
    pub text: String,
    pub agent_events: &'a AgentEvents,
}

/// Returns the events of `session` and its subagents in chronological order, each with up to
/// `max_bytes` of its text. IDs are numbered per agent, so they are stable as the session grows.
pub(crate) fn build_log<'a>(
    session: &'a Session,
    max_bytes: &dyn Fn(&AgentEvents, TranscriptTextKind) -> usize,
) -> Vec<LogEntry<'a>> {
    let mut log = Vec::new();
    for agent in &session.agents {
        let (agent_events, prefix) = (&agent.events, build_event_id_prefix(agent));
        let byte_limit = |kind| {
            if matches!(kind, TranscriptTextKind::PlanMode(_) | TranscriptTextKind::Interrupted) {
                0
            } else {
                max_bytes(agent_events, kind).max(1)
            }
        };
        let texts =
            insights_sessions::read_texts(agent_events, None, &byte_limit).unwrap_or_default();
        log.extend((1..).zip(texts).map(|(number, transcript_text): (u32, _)| LogEntry {
            id: format!("{prefix}e{number}"),
            timestamp: transcript_text.timestamp,
            kind: transcript_text.kind,
            text: transcript_text.text,
            agent_events,
        }));
    }
    log.sort_by_key(|event| event.timestamp);
    log
}

pub(crate) fn build_full_log(session: &Session) -> Vec<LogEntry<'_>> {
    build_log(session, &|_, _| MAX_SEARCHED_BYTES)
}

/// Returns the prefix of the event IDs of `agent`, which is empty for the main agent. An agent ID
/// that is not a hash can start with a timestamp, so its last characters are used.
fn build_event_id_prefix(agent: &Agent) -> String {
    let id = agent.id();
    let is_hash = id.len() < 20 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let short_id = if is_hash { id.get(..8) } else { id.get(id.len().saturating_sub(8)..) };
    if agent.is_main() { String::new() } else { format!("{}:", short_id.unwrap_or(id)) }
}

impl LogEntry<'_> {
    pub fn to_event_ref(&self) -> EventRef {
        EventRef { event: self.id.clone(), at: self.timestamp }
    }

    /// Returns the event with up to `max_chars` of masked text, starting at the line that contains
    /// `search_text`.
    pub fn to_event(&self, search_text: &str, max_chars: usize) -> SessionEvent {
        let (kind, call_index) = match self.kind {
            TranscriptTextKind::Prompt => (SessionEventKind::Prompt, None),
            TranscriptTextKind::Reply => (SessionEventKind::Reply, None),
            TranscriptTextKind::Call(call_index) => (SessionEventKind::Call, Some(call_index)),
            TranscriptTextKind::Result(call_index) => (SessionEventKind::Output, Some(call_index)),
            TranscriptTextKind::Error
            | TranscriptTextKind::Interrupted
            | TranscriptTextKind::PlanMode(_) => (SessionEventKind::Error, None),
        };
        // Secrets are detected by their context, so a wider range is masked than is displayed.
        let match_offset = self.text.find(search_text).unwrap_or(0);
        let context_range = self.text.floor_char_boundary(match_offset.saturating_sub(8000))
            ..self.text.floor_char_boundary(match_offset + 8000 + max_chars);
        let text = mask(&self.text[context_range]);
        let line_start =
            text.find(search_text).and_then(|offset| text[..offset].rfind('\n')).unwrap_or(0);
        SessionEvent {
            id: self.id.clone(),
            at: self.timestamp,
            kind,
            tool: call_index.map(|call_index| {
                self.agent_events.interner[self.agent_events.calls[call_index].tool].to_owned()
            }),
            text: truncate(text[line_start..].trim(), max_chars).into_owned(),
        }
    }
}

impl Context<'_> {
    /// Returns every event of the calling session that contains `text`.
    pub fn find_events(&self, caller: &Caller, text: &str) -> Result<Vec<SessionEvent>, Error> {
        let session = self.find_calling_session(caller, &["--find"])?.ok_or_else(|| {
            Error::NotFound(
                "the calling session's transcript was not found; name it with --session".to_owned(),
            )
        })?;
        let log = build_full_log(&session);
        Ok(log
            .iter()
            .filter(|event| event.text.contains(text))
            .map(|event| event.to_event(text, 200))
            .collect())
    }

    /// Loads the events around a finding's time range, or around its recording time if it is
    /// untimed.
    pub fn load_finding_context(&self, finding_number: i64) -> Result<FindingContext, Error> {
        let stored_finding = self.open_ledger()?.load_finding(finding_number)?;
        let finding = &stored_finding.finding;
        let session = finding
            .session
            .as_ref()
            .map(|session| self.find_session_by_id(&session.id))
            .transpose()?
            .flatten();
        let log = session.as_ref().map(build_full_log).unwrap_or_default();
        let [start, end] = [&finding.started, &finding.ended].map(|event_ref| {
            event_ref.as_ref().map_or(finding.recorded_at, |event_ref| event_ref.at)
        });
        let first_index = log
            .partition_point(|event| event.timestamp < start)
            .saturating_sub(CONTEXT_EVENT_COUNT);
        let mut window: Vec<_> = log
            .iter()
            .take(log.partition_point(|event| event.timestamp <= end) + CONTEXT_EVENT_COUNT)
            .skip(first_index)
            .collect();
        let omitted_count = window.len().saturating_sub(MAX_DISPLAYED_EVENTS);
        let gap_start = window.len().min(MAX_DISPLAYED_EVENTS / 2);
        window.drain(gap_start..gap_start + omitted_count);
        Ok(FindingContext {
            events: window.iter().map(|event| event.to_event("", 1500)).collect(),
            omitted_count,
            stored_finding,
        })
    }
}
