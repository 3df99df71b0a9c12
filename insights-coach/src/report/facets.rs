//! Defines a facet (a structured summary of a session), verifies its quotes, and counts its entries.

use std::collections::HashSet;

use insights_core::base::text::truncate;
use insights_core::model::session::Session;
use insights_validate::{SourceData, is_verbatim_quote};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::counter::Counter;
use crate::conversation::Message;

/// The structured summary of one session, or of one chunk of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Facet {
    pub goal: String,
    pub summary: String,
    pub requests: Vec<Entry<Request>>,
    pub reactions: Vec<Entry<Reaction>>,
    pub frictions: Vec<Friction>,
    pub instructions: Vec<String>,
    pub moment: String,
    pub outcome: Outcome,
    pub helpfulness: Helpfulness,
    pub session_type: SessionType,
    pub success: Success,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry<K> {
    pub kind: K,
    pub quote: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Friction {
    pub kind: FrictionKind,
    pub detail: String,
    pub quote: String,
}

/// Defines enums whose variants are the values that a model may select.
macro_rules! define_enums {
    ($($name:ident: $($variant:ident)+;)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $name { $($variant),+ }
    )+};
}

define_enums! {
    Request: BuildFeature FixBug Refactor WriteTests WriteDocs UnderstandCode ReviewCode Plan Configure
        Deploy VersionControl Research Other;
    Reaction: Happy Satisfied LikelySatisfied Dissatisfied Frustrated;
    FrictionKind: MisunderstoodRequest WrongApproach BuggyCode IgnoredInstruction ExcessiveChanges
        StoppedEarly ToolFailure Other;
    Outcome: FullyAchieved MostlyAchieved PartlyAchieved NotAchieved Unclear;
    Helpfulness: Essential VeryHelpful SomewhatHelpful Unhelpful;
    SessionType: SingleTask SeveralTasks Iteration Exploration QuickQuestion;
    Success: CorrectEdits GoodDebugging GoodSearch ClearExplanation ChangesAcrossFiles Initiative Nothing;
}

/// Aggregate counts over the sessions that have a facet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FacetCounts {
    /// The number of sessions with a facet.
    pub sessions: usize,
    /// The user's requests by kind, each with a verified quote.
    pub requests: Counter,
    /// The user's reactions by kind, each with a verified quote.
    pub reactions: Counter,
    /// Frictions by kind, each with a verified quote.
    pub frictions: Counter,
    /// Session counts by the outcome that the model assigned.
    pub outcomes: Counter,
    /// Session counts by the agent's helpfulness.
    pub helpfulness: Counter,
    /// Session counts by session type.
    pub session_types: Counter,
    /// Session counts by main success.
    pub successes: Counter,
}

impl FacetCounts {
    pub(super) fn from_facets(facets: &[(&Session, Facet)]) -> FacetCounts {
        fn count_variant(counter: &mut Counter, variant: impl Serialize) {
            counter.add(&json!(variant).as_str().unwrap_or_default().replace('_', " "), 1);
        }
        let mut counts = FacetCounts { sessions: facets.len(), ..FacetCounts::default() };
        for (_, facet) in facets {
            facet.requests.iter().for_each(|entry| count_variant(&mut counts.requests, entry.kind));
            facet
                .reactions
                .iter()
                .for_each(|entry| count_variant(&mut counts.reactions, entry.kind));
            facet
                .frictions
                .iter()
                .for_each(|entry| count_variant(&mut counts.frictions, entry.kind));
            count_variant(&mut counts.outcomes, facet.outcome);
            count_variant(&mut counts.helpfulness, facet.helpfulness);
            count_variant(&mut counts.session_types, facet.session_type);
            count_variant(&mut counts.successes, facet.success);
        }
        counts
    }
}

/// The entry of a facet that a quote supports.
#[derive(Clone, PartialEq, Eq, Hash)]
enum QuoteRole {
    Request(Request),
    Reaction,
    Friction(FrictionKind),
    Instruction(String),
    Moment,
}

impl Facet {
    /// Removes the entries and text that cannot be verified against `messages`.
    pub(super) fn retain_verified(mut self, messages: &[Message]) -> Facet {
        let source_data = SourceData::from_json(&json!(messages));
        let details = self.frictions.iter_mut().map(|friction| &mut friction.detail);
        for text in [&mut self.goal, &mut self.summary]
            .into_iter()
            .chain(details)
            .filter(|text| source_data.check_prose(text).is_err())
        {
            text.clear();
        }
        // A message counts once for each role, even if it is quoted several times.
        let mut seen = HashSet::new();
        let mut accept_quote = |role: QuoteRole, quote: &str| {
            let allows_agent_messages = matches!(role, QuoteRole::Friction(_) | QuoteRole::Moment);
            messages.iter().enumerate().any(|(message_index, message)| match message {
                Message::Agent(_) if !allows_agent_messages => false,
                Message::User(text) | Message::Agent(text) => {
                    is_verbatim_quote(quote, text) && seen.insert((role.clone(), message_index))
                }
                Message::Tools(_) | Message::Event(_) => false,
            })
        };
        self.requests.retain(|entry| accept_quote(QuoteRole::Request(entry.kind), &entry.quote));
        self.reactions.retain(|entry| accept_quote(QuoteRole::Reaction, &entry.quote));
        self.frictions.retain(|entry| accept_quote(QuoteRole::Friction(entry.kind), &entry.quote));
        self.instructions
            .retain(|quote| accept_quote(QuoteRole::Instruction(quote.clone()), quote));
        if !accept_quote(QuoteRole::Moment, &self.moment) {
            self.moment.clear();
        }
        self
    }

    /// Returns all verbatim quotes from the session.
    pub(super) fn quotes(&self) -> impl Iterator<Item = &str> {
        let entries = (self.requests.iter().map(|entry| &entry.quote))
            .chain(self.reactions.iter().map(|entry| &entry.quote))
            .chain(self.frictions.iter().map(|entry| &entry.quote));
        entries.chain(&self.instructions).chain([&self.moment]).map(String::as_str)
    }

    /// Merges the facet of the `next` chunk into this one, using the first goal and the last
    /// ratings.
    pub(super) fn merge(mut self, mut next: Facet) -> Facet {
        self.requests.append(&mut next.requests);
        self.reactions.append(&mut next.reactions);
        self.frictions.append(&mut next.frictions);
        self.instructions.append(&mut next.instructions);
        Facet {
            summary: format!("{} {}", truncate(&self.summary, 600), next.summary),
            moment: if self.moment.is_empty() { next.moment } else { self.moment },
            outcome: next.outcome,
            helpfulness: next.helpfulness,
            session_type: next.session_type,
            success: next.success,
            ..self
        }
    }
}
