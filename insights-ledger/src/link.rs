//! The request to link a finding to a problem, and the stored decision.

use insights_core::base::time::Millis;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::finding::ReportedFinding;

/// The rules by which an agent decides whether two findings are the same problem.
pub const LINKING_RULES: [&str; 3] = [
    "Two findings are one problem only if a single fix ends both. A shared symptom does not make them one.",
    "Instructions that leave something out are a problem apart from that thing, as each has its own fix.",
    "A finding may be about several problems: link it to each, or record one finding for each.",
];

/// The agent's request for how to link a finding whose match keys match no problem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkRequest {
    /// The agent has not decided.
    Undecided,
    /// Create a new problem.
    New,
    /// Link the finding to existing problems.
    Link {
        /// The ids of the problems.
        problems: Vec<String>,
        /// The agent's reason for the link.
        reason: String,
    },
}

/// A link from a finding to a problem.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Link")]
pub struct ProblemLink {
    /// The problem's id.
    pub id: String,
    /// The problem's title.
    pub title: String,
    /// How the finding was linked to the problem.
    #[serde(flatten)]
    pub decision: LinkDecision,
}

/// How a finding was linked to a problem. It is immutable once stored.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Decision")]
pub struct LinkDecision {
    /// The method by which the link was made.
    pub method: LinkMethod,
    /// The match key that linked the finding.
    pub key: Option<String>,
    /// The agent's reason.
    pub reason: Option<String>,
    /// The ids of the similar problems that the search returned.
    pub candidates: Vec<String>,
    /// The session that recorded the finding.
    pub session: Option<String>,
    /// The time of the decision.
    pub decided_at: Millis,
}

/// The method by which a finding is linked to a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Method")]
pub enum LinkMethod {
    /// The finding has one of the problem's match keys.
    Key,
    /// The agent specified the problem.
    AgentLink,
    /// The agent requested a new problem.
    New,
    /// No similar problem was found, so a new problem was created.
    NoCandidates,
    /// The finding was mined, and a new problem was created.
    Mined,
}

impl LinkDecision {
    pub(crate) fn new(method: LinkMethod, finding: &ReportedFinding) -> LinkDecision {
        let session = finding.session.as_ref().map(|session| session.id.clone());
        LinkDecision {
            method,
            key: None,
            reason: None,
            candidates: Vec::new(),
            session,
            decided_at: finding.recorded_at,
        }
    }

    /// Returns a short description of the decision.
    pub fn describe(&self) -> String {
        match (self.method, &self.reason) {
            (LinkMethod::Key, _) => "matched an earlier report".to_owned(),
            (_, Some(reason)) => format!("linked by the agent: {reason}"),
            _ => "first report".to_owned(),
        }
    }
}
