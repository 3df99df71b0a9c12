//! Records the findings that an agent reports.

use std::collections::BTreeMap;

use insights_core::base::secrets::mask;
use insights_core::model::transcript_text::TranscriptTextKind;
use insights_ledger::Error::Invalid;
use insights_ledger::{
    Candidate, EventRef, FindingDescription, LINKING_RULES, LinkRequest, RecordOutcome,
    ReportedFinding, SessionRef, StoredFinding,
};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::ledger::build_item_name;
use super::session_log::{LogEntry, build_full_log};
use crate::context::defaults;
use crate::context::git_checkout::GitCheckout;
use crate::display::format;
use crate::{Caller, Context, Error, SessionEvent};

const RECENT_EVENT_COUNT: usize = 20;

/// A finding as an agent submits it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Entry")]
pub struct FindingInput {
    /// A short name. Reusing it on the same work item replaces that finding.
    pub id: String,
    /// The work item. Defaults to the repository and branch, or on the default branch to the
    /// repository and session.
    pub item: Option<String>,
    /// What happened.
    #[serde(flatten)]
    pub description: FindingDescription,
    /// The ids of the existing problems that it reports.
    #[serde(default)]
    pub problems: Vec<String>,
    /// Why one fix resolves both this finding and the linked problems.
    pub link_reason: Option<String>,
    /// Whether to create a new problem, because no candidate matches.
    #[serde(default)]
    pub new: bool,
    /// The ID of the start event. Defaults to the first tool output that contains `error`.
    pub started_at: Option<String>,
    /// The ID of the end event. Defaults to the newest event.
    pub ended_at: Option<String>,
    /// Whether the finding cost no time in this session.
    #[serde(default)]
    pub untimed: bool,
    /// Unknown keys, which are rejected.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown_fields: BTreeMap<String, IgnoredAny>,
}

/// The findings of one `emit` command.
#[derive(Clone, Debug)]
pub struct FindingBatch(Vec<FindingInput>);

impl FindingBatch {
    /// Fails if there are more than [`defaults::MAX_BATCH_FINDINGS`] `entries`.
    pub fn new(entries: Vec<FindingInput>) -> Result<FindingBatch, Error> {
        if entries.len() > defaults::MAX_BATCH_FINDINGS {
            let maximum = defaults::MAX_BATCH_FINDINGS;
            return Err(Error::InvalidArgument(format!(
                "a batch may contain at most {maximum} findings"
            )));
        }
        Ok(FindingBatch(entries))
    }
}

impl From<FindingInput> for FindingBatch {
    fn from(entry: FindingInput) -> FindingBatch {
        FindingBatch(vec![entry])
    }
}

/// The outcome of submitting one finding.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "state", rename_all = "kebab-case")]
#[schemars(rename = "Emitted")]
pub enum EmitOutcome {
    /// The finding was stored.
    Stored {
        /// The finding.
        finding: Box<StoredFinding>,
        /// Whether it replaced a finding with the same ID.
        replaced: bool,
        /// The finding that it replaced.
        #[serde(skip_serializing_if = "Option::is_none")]
        previous: Option<Box<ReportedFinding>>,
    },
    /// The finding was not stored: it must link to a problem or request a new one.
    ChoiceNeeded {
        /// The finding's ID.
        id: String,
        /// The most similar problems.
        candidates: Vec<Candidate>,
        /// The criteria for treating two findings as the same problem.
        rules: [&'static str; 3],
    },
    /// The finding was not stored: it must specify its start event or be untimed.
    TimeNeeded {
        /// The finding's ID.
        id: String,
        /// Why its time range could not be determined.
        reason: String,
        /// The session's most recent events.
        events: Vec<SessionEvent>,
    },
}

impl Context<'_> {
    /// Determines the time range of each entry of `batch` in the calling session, and links it to its
    /// problems. If any entry is invalid, none is stored.
    pub fn emit(&self, caller: &Caller, batch: &FindingBatch) -> Result<Vec<EmitOutcome>, Error> {
        let entries = &batch.0;
        let mut ledger = self.open_writable_ledger()?;
        let keyword = if let [entry] = &entries[..] { &entry.id } else { "emit findings" };
        let session = self.find_calling_session(caller, &[keyword])?;
        let needs_time = entries.iter().any(|entry| !entry.untimed);
        if let (None, true, Some(id)) = (&session, needs_time, &caller.explicit_session_id) {
            return Err(Error::NotFound(format!(
                "no transcript was found for session `{id}`, so the finding cannot be timed; correct the id, or pass --untimed"
            )));
        }
        let log = session.as_ref().filter(|_| needs_time).map(build_full_log).unwrap_or_default();
        let session = match &session {
            Some(session) => {
                Some(SessionRef { id: session.id.clone(), engine: Some(session.engine) })
            }
            None => (caller.explicit_session_id.as_ref().or(caller.session_ids.first()))
                .map(|id| SessionRef { id: id.clone(), engine: None }),
        };
        let checkout = GitCheckout::from_directory(&caller.working_dir);
        let item_suffix =
            checkout.filter_feature_branch(checkout.branch.as_deref()).map(str::to_owned);
        let item_suffix = item_suffix
            .or(session.as_ref().map(|session| session.id.clone()))
            .unwrap_or(format::format_date(self.now()));
        let default_item = build_item_name(&ledger, &checkout.repository, &item_suffix)?;

        let (mut pending_findings, mut outcomes) = (Vec::new(), Vec::new());
        for entry in entries {
            let add_finding_id = |error| match error {
                Invalid(reason) => Invalid(format!(
                    "finding `{}`: {reason}",
                    insights_core::base::text::truncate(&entry.id, 60)
                )),
                other => other,
            };
            let link_request = entry.to_link_request().map_err(add_finding_id)?;
            let mut description = entry.description.clone();
            for path in [&mut description.file]
                .into_iter()
                .chain(description.rule.as_mut().map(|rule| &mut rule.path))
            {
                *path = checkout.to_relative_path(path);
            }
            let item = entry.item.as_deref().map_or(default_item.clone(), mask);
            let mut finding =
                ReportedFinding::new(&mask(&entry.id), &item, description, self.app.now())
                    .map_err(add_finding_id)?;
            (finding.repository, finding.commit) =
                (Some(checkout.repository.clone()), checkout.commit.clone());
            finding.session = session.clone();
            outcomes.push(match entry.find_event_range(&log) {
                Ok(event_refs) => {
                    (finding.started, finding.ended) = event_refs.unzip();
                    pending_findings.push((finding, link_request));
                    None
                }
                Err(reason) => {
                    let recent_events =
                        log.iter().skip(log.len().saturating_sub(RECENT_EVENT_COUNT));
                    let events = recent_events.map(|event| event.to_event("", 120)).collect();
                    Some(EmitOutcome::TimeNeeded { id: entry.id.clone(), reason, events })
                }
            });
        }
        let mut record_outcomes = ledger
            .insert_findings(
                pending_findings
                    .iter()
                    .map(|(finding, link_request)| (finding.clone(), link_request)),
            )?
            .into_iter();
        let to_outcome = |(entry, timing_outcome): (&FindingInput, Option<EmitOutcome>)| {
            timing_outcome.or_else(|| {
                Some(match record_outcomes.next()? {
                    RecordOutcome::Stored(finding) => {
                        EmitOutcome::Stored { finding, replaced: false, previous: None }
                    }
                    RecordOutcome::Replaced { finding, previous } => {
                        EmitOutcome::Stored { finding, replaced: true, previous: Some(previous) }
                    }
                    RecordOutcome::Undecided(candidates) => EmitOutcome::ChoiceNeeded {
                        id: entry.id.clone(),
                        candidates,
                        rules: LINKING_RULES,
                    },
                })
            })
        };
        Ok(entries.iter().zip(outcomes).filter_map(to_outcome).collect())
    }
}

impl FindingInput {
    fn to_link_request(&self) -> Result<LinkRequest, insights_ledger::Error> {
        let reject = |reason: &str| Err(Invalid(reason.to_owned()));
        if let Some(key) = self.unknown_fields.keys().next() {
            return reject(&format!("`{key}` is not a field"));
        }
        match (&self.problems[..], &self.link_reason) {
            _ if self.untimed && (self.started_at.is_some() || self.ended_at.is_some()) => {
                reject("an untimed finding has no start or end")
            }
            ([], Some(_)) => reject("a link reason needs a problem"),
            ([], None) => Ok(if self.new { LinkRequest::New } else { LinkRequest::Undecided }),
            _ if self.new => reject("it cannot be both new and linked to a problem"),
            (_, None) => reject("a link to a problem needs a link reason"),
            (problems, Some(reason)) => {
                Ok(LinkRequest::Link { problems: problems.to_vec(), reason: reason.clone() })
            }
        }
    }

    /// Returns the start and end events, or `None` if the finding is untimed or `log` is empty.
    fn find_event_range(&self, log: &[LogEntry]) -> Result<Option<(EventRef, EventRef)>, String> {
        let Some(newest_event) = log.last().filter(|_| !self.untimed) else { return Ok(None) };
        let find_event = |id: &str| {
            log.iter()
                .find(|event| event.id == id.trim())
                .ok_or(format!("the session has no event `{id}`"))
        };
        let error = self
            .description
            .error
            .as_deref()
            .and_then(|error| error.lines().map(str::trim).find(|line| !line.is_empty()));
        let start = match (&self.started_at, error) {
            (Some(id), _) => find_event(id)?,
            (None, Some(error)) => (log.iter())
                .find(|event| {
                    matches!(event.kind, TranscriptTextKind::Result(_))
                        && event.text.contains(error)
                })
                .ok_or("no tool output of the session contains its error")?,
            (None, None) => {
                return Err("it specifies neither an error nor a start event".to_owned());
            }
        };
        let end = self.ended_at.as_deref().map_or(Ok(newest_event), find_event)?;
        if end.timestamp < start.timestamp {
            return Err(format!("its end {} comes before its start {}", end.id, start.id));
        }
        Ok(Some((start.to_event_ref(), end.to_event_ref())))
    }
}
