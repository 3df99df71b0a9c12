//! Builds the timeline of one session.

use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::base::money::round_usd;
use crate::base::time::Millis;
use crate::cost::turns;
use crate::cost::waste::{self, AnalysisContext};
use crate::model::event::SourceLocation;
use crate::model::record::Record;
use crate::model::session::{Agent, Session};
use crate::model::waste_kind::WasteKind;

/// A session's context size at each request, with its prompts and waste occurrences.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Timeline {
    /// The session's record.
    pub session: Record,
    /// The requests, grouped by agent and in order within each agent.
    pub points: Vec<TimelinePoint>,
    /// The prompts and waste occurrences, in chronological order.
    pub events: Vec<TimelineEvent>,
}

/// One request.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelinePoint {
    /// The time of the request.
    pub at: Millis,
    /// The agent that made the request.
    pub agent_id: String,
    /// The size of the prompt in tokens.
    pub context_tokens: u64,
    /// The cost, if the model has a price.
    pub cost_usd: Option<f64>,
}

/// A user prompt or an occurrence of waste.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelineEvent {
    /// The time of the event.
    pub at: Millis,
    /// The agent to which the event belongs.
    pub agent_id: String,
    /// The kind of waste; absent for a user prompt.
    pub kind: Option<WasteKind>,
    /// The cause, file, program or tool of the waste.
    pub subject: Option<String>,
    /// The path of the transcript.
    pub file: String,
    /// The line number in `file`.
    pub line: u32,
}

impl Timeline {
    /// Builds the timeline of `session`.
    pub fn new(session: &Session, context: AnalysisContext) -> Timeline {
        let new_event = |agent: &Agent, timestamp, location: SourceLocation| TimelineEvent {
            at: timestamp,
            agent_id: agent.id().to_owned(),
            kind: None,
            subject: None,
            file: agent.events.interner[location.file].to_owned(),
            line: location.line,
        };
        let (mut points, mut events) = (Vec::new(), Vec::new());
        for agent in &session.agents {
            let turns = turns::build_turns(&agent.events, context.prices)
                .into_iter()
                .filter(|turn| !turn.request.inherited);
            points.extend(turns.map(|turn| TimelinePoint {
                at: turn.request.timestamp,
                agent_id: agent.id().to_owned(),
                context_tokens: turn.request.usage.prompt_tokens(),
                cost_usd: turn.rates.map(|rates| round_usd(rates.request(turn.request))),
            }));
            events.extend(
                agent
                    .events
                    .own_prompts()
                    .map(|prompt| new_event(agent, prompt.timestamp, prompt.location)),
            );
        }
        // Omit these two kinds, because `context_tokens` already shows them.
        let mut wastes = waste::analyze_session(session, context).waste;
        wastes.retain(|waste| waste.row.kind.timeline_marker().is_some());
        for waste::Waste { row, occurrences } in wastes {
            let Some(agent) = session.find_agent(&row.agent_id) else { continue };
            events.extend(occurrences.iter().map(|occurrence| TimelineEvent {
                kind: Some(row.kind),
                subject: row.subject().map(str::to_owned),
                ..new_event(agent, occurrence.timestamp, occurrence.location)
            }));
        }
        events.sort_by_key(|event| event.at);
        Timeline {
            session: super::statistics::build_record(session, context.prices, context.now),
            points,
            events,
        }
    }
}
