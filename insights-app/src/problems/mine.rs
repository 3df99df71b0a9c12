//! Finds the command failures that recur in past sessions, whether or not an agent reported them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use insights_core::base::hash::Hash64;
use insights_core::base::secrets::mask_fields;
use insights_core::base::text::truncate;
use insights_core::model::event::{AgentEvents, Call, CallOutcome};
use insights_core::model::session::Session;
use insights_core::model::transcript_text::TranscriptTextKind;
use insights_ledger::{Category, FindingDescription, ReportedFinding, SessionRef, match_keys};
use insights_sessions::UNKNOWN_PROGRAM;
use serde::Serialize;

use super::ledger::build_item_name;
use super::session_log::{LogEntry, build_log};
use crate::context::git_checkout::GitCheckout;
use crate::context::session_loader::load_and_map;
use crate::{Context, Error, Query, WithWarnings};

/// The counts from mining sessions for failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MiningSummary {
    /// The number of sessions read.
    pub sessions: usize,
    /// The number of failures that occur in two or more sessions.
    pub recurring: usize,
    /// The number of findings added to the ledger.
    pub added: usize,
}

impl Context<'_> {
    /// Records a finding for each command failure that also occurs in another session or matches a
    /// known problem, once per session. The period defaults to all time.
    pub fn mine(&self, query: &Query) -> Result<WithWarnings<MiningSummary>, Error> {
        let mut ledger = self.open_writable_ledger()?;
        let query = query.or_all_time();
        let period = self.resolve_period(&query)?;
        let (loaded, failures) =
            load_and_map(self.discover_transcripts(&query)?, &query, period, collect_failures);
        let failures: Vec<_> = failures
            .into_iter()
            .flatten()
            .filter(|(_, finding)| period.contains(finding.recorded_at))
            .collect();
        let mut session_counts = HashMap::<String, usize>::new();
        failures
            .iter()
            .for_each(|(match_key, _)| *session_counts.entry(match_key.clone()).or_default() += 1);
        let mut findings = Vec::new();
        for (match_key, mut finding) in failures {
            finding.item = build_item_name(
                &ledger,
                finding.repository.as_deref().unwrap_or_default(),
                &finding.item,
            )?;
            findings.push((finding, session_counts[&match_key] > 1));
        }
        findings.sort_by_key(|(finding, _)| finding.recorded_at);
        let summary = MiningSummary {
            sessions: loaded.sessions.len(),
            recurring: session_counts.values().filter(|&&session_count| session_count > 1).count(),
            added: ledger.insert_mined_findings(&findings)?,
        };
        Ok(WithWarnings { value: summary, warnings: loaded.warnings })
    }
}

fn is_failed_command(events: &AgentEvents, call: &Call) -> bool {
    call.command.is_some() && events.has_failed(call)
}

/// Returns the first failure for each match key, timed until the same command next succeeded. Each
/// finding's `item` is only the branch or session ID; the caller adds the repository.
fn collect_failures(session: &Session) -> BTreeMap<String, ReportedFinding> {
    let agent_events = || session.agents.iter().map(|agent| &agent.events);
    let failed_programs: HashSet<&str> = agent_events()
        .flat_map(|events| {
            events
                .own_calls()
                .filter(|call| is_failed_command(events, call))
                .filter_map(|call| Some(&events.interner[call.command?.program]))
        })
        .collect();
    if failed_programs.is_empty() || session.is_investigation() {
        return BTreeMap::new();
    }
    let log = build_log(session, &|events, kind| match kind {
        TranscriptTextKind::Call(call_index)
            if events.calls[call_index].command.is_some_and(|command| {
                failed_programs.contains(&events.interner[command.program])
            }) =>
        {
            4000
        }
        TranscriptTextKind::Result(call_index)
            if is_failed_command(events, &events.calls[call_index]) =>
        {
            30_000
        }
        _ => 0,
    });
    let (mut commands, mut findings) = (HashMap::new(), BTreeMap::<String, ReportedFinding>::new());
    let mut unresolved = HashMap::<String, Vec<(String, &LogEntry)>>::new();
    for event in &log {
        let (TranscriptTextKind::Call(call_index) | TranscriptTextKind::Result(call_index)) =
            event.kind
        else {
            continue;
        };
        let call = &event.agent_events.calls[call_index];
        if event.kind == TranscriptTextKind::Call(call_index) {
            commands.insert(call.id, &event.text);
        } else if let Some(command) = commands.remove(&call.id).filter(|_| call.command.is_some()) {
            if call.outcome == CallOutcome::Ok && !unresolved.is_empty() {
                for (match_key, start) in
                    unresolved.remove(&match_keys::normalize_command(command)).unwrap_or_default()
                {
                    findings.entry(match_key).and_modify(|finding| {
                        (finding.started, finding.ended) =
                            (Some(start.to_event_ref()), Some(event.to_event_ref()))
                    });
                }
            } else if let Some((match_key, finding)) =
                build_failure_finding(session, call, command, event)
                    .filter(|(match_key, _)| !findings.contains_key(match_key))
            {
                unresolved
                    .entry(match_keys::normalize_command(command))
                    .or_default()
                    .push((match_key.clone(), event));
                findings.insert(match_key, finding);
            }
        }
    }
    findings
}

fn build_failure_finding(
    session: &Session,
    call: &Call,
    command: &str,
    output: &LogEntry,
) -> Option<(String, ReportedFinding)> {
    // A single word that is not a known program could be a password.
    let is_single_unknown_word = !command.trim().contains(char::is_whitespace)
        && call.command.is_some_and(|parsed_command| {
            &output.agent_events.interner[parsed_command.program] == UNKNOWN_PROGRAM
        });
    if is_single_unknown_word || !is_failed_command(output.agent_events, call) {
        return None;
    }
    // A secret's label can be in the command or on another line, so both are masked before
    // truncation.
    let [command, text] = mask_fields(&[command.to_owned(), output.text.clone()]);
    let error = truncate(&match_keys::find_error_line(&text)?, 500).into_owned();
    let description = FindingDescription {
        category: Category::Tooling,
        title: format!(
            "`{}` fails: {}",
            truncate(command.lines().next()?, 60),
            truncate(&error, 120)
        ),
        file: ".".to_owned(),
        activity: format!("a {} session", session.engine.display_name()),
        command: Some(command),
        error: Some(error),
        ..FindingDescription::default()
    };
    let match_key = match_keys::compute_match_keys(&description).pop()?;
    let branch = session.main_agent().and_then(|main| main.events.branch.as_deref());
    let project_dir = if insights_sessions::is_local_directory(&session.project) {
        &session.project
    } else {
        "/"
    };
    let item_suffix = GitCheckout::from_directory(Path::new(project_dir))
        .filter_feature_branch(branch)
        .unwrap_or(&session.id);
    let id = format!(
        "mined-{:016x}",
        Hash64::from_bytes(&match_key).combine(Hash64::from_bytes(&session.id)).0
    );
    let mut finding = ReportedFinding::new(&id, item_suffix, description, output.timestamp).ok()?;
    finding.session = Some(SessionRef { id: session.id.clone(), engine: Some(session.engine) });
    (finding.repository, finding.mined) = (Some(session.project.clone()), true);
    Some((match_key, finding))
}
