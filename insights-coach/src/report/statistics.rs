//! Aggregates the session summaries into report statistics.

use std::collections::{HashMap, HashSet};

use insights_core::base::time::{MINUTE, Millis};
use insights_core::model::session::Session;
use serde::Serialize;

use super::{Counter, SessionSummary};

/// Two messages to a session within this time, with a message to another session between them,
/// count as parallel work.
const OVERLAP_WINDOW: Millis = 30 * MINUTE;

/// The totals of every session's [`SessionSummary`].
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are those of `SessionSummary`")]
pub struct ReportStatistics {
    pub sessions: usize,
    /// The number of sessions with at least two user messages and a duration of at least one
    /// minute.
    pub substantive_sessions: usize,
    /// The number of sessions with a deleted or unreadable transcript.
    pub sessions_without_text: usize,
    pub first_at: Option<Millis>,
    pub last_at: Option<Millis>,
    pub active_ms: Millis,
    pub user_messages: u64,
    pub assistant_messages: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub git_commits: u64,
    pub git_pushes: u64,
    pub interruptions: u64,
    pub tools: Counter,
    pub languages: Counter,
    pub tool_errors: Counter,
    /// Session counts by engine.
    pub engines: Counter,
    /// The numbers of sessions that used subagents, MCP, web search and web fetch.
    pub features: Counter,
    pub parallel: ParallelActivity,
}

/// Statistics on working in several sessions concurrently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ParallelActivity {
    /// The number of times that the user returned to a session from another within 30 minutes.
    pub returns: usize,
    /// The number of sessions involved.
    pub sessions: usize,
    /// The number of user messages during parallel work.
    pub messages: usize,
}

impl ReportStatistics {
    pub(super) fn from_sessions(
        sessions: &[Session],
        summaries: &[SessionSummary],
    ) -> ReportStatistics {
        let mut total = ReportStatistics {
            sessions: summaries.len(),
            first_at: sessions.iter().map(|session| session.started_at).min(),
            last_at: sessions.iter().map(|session| session.last_activity_at).max(),
            parallel: ParallelActivity::from_messages(collect_prompt_times(sessions)),
            ..ReportStatistics::default()
        };
        for summary in summaries {
            total.substantive_sessions += usize::from(summary.is_substantive());
            total.sessions_without_text += usize::from(summary.lacks_text);
            total.active_ms += summary.active_ms;
            total.user_messages += summary.user_messages;
            total.assistant_messages += summary.assistant_messages;
            total.input_tokens += summary.input_tokens;
            total.output_tokens += summary.output_tokens;
            total.git_commits += summary.git_commits;
            total.git_pushes += summary.git_pushes;
            total.interruptions += summary.interruptions;
            total.tools.merge(&summary.tools);
            total.languages.merge(&summary.languages);
            total.tool_errors.merge(&summary.tool_errors);
            total.engines.add(summary.engine.display_name(), 1);
            let features = [
                ("Subagents", summary.uses_agents),
                ("MCP", summary.uses_mcp),
                ("Web search", summary.uses_web_search),
                ("Web fetch", summary.uses_web_fetch),
            ];
            features
                .into_iter()
                .for_each(|(name, is_used)| total.features.add(name, is_used.into()));
        }
        total
    }
}

/// Returns the timestamp and session index of every user message in an interactive session.
fn collect_prompt_times(sessions: &[Session]) -> Vec<(Millis, usize)> {
    let main_events =
        sessions.iter().filter_map(Session::main_agent).map(|main_agent| &main_agent.events);
    let interactive = main_events.filter(|events| events.is_headless != Some(true)).enumerate();
    interactive
        .flat_map(|(session_index, events)| {
            events.own_prompts().map(move |prompt| (prompt.timestamp, session_index))
        })
        .collect()
}

impl ParallelActivity {
    fn from_messages(mut messages: Vec<(Millis, usize)>) -> ParallelActivity {
        messages.sort_unstable();
        let (mut last_index_by_session, mut ranges, mut returns) =
            (HashMap::new(), Vec::<(usize, usize)>::new(), 0);
        for (index, &(timestamp, session_index)) in messages.iter().enumerate() {
            let previous_index =
                last_index_by_session.insert(session_index, index).filter(|&previous_index| {
                    previous_index + 1 < index
                        && timestamp - messages[previous_index].0 <= OVERLAP_WINDOW
                });
            if let Some(mut start) = previous_index {
                returns += 1;
                while let Some((earlier_start, _)) = ranges.pop_if(|(_, end)| *end >= start) {
                    start = start.min(earlier_start);
                }
                ranges.push((start, index));
            }
        }
        let parallel_messages = || ranges.iter().flat_map(|&(start, end)| &messages[start..=end]);
        let sessions = parallel_messages()
            .map(|(_, session_index)| session_index)
            .collect::<HashSet<_>>()
            .len();
        ParallelActivity { returns, sessions, messages: parallel_messages().count() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_return_within_the_overlap_window_counts_as_parallel() {
        let from_minutes = |messages: &[(Millis, usize)]| {
            ParallelActivity::from_messages(
                messages
                    .iter()
                    .map(|&(minute, session_index)| (minute * MINUTE, session_index))
                    .collect(),
            )
        };
        assert_eq!(from_minutes(&[(0, 1), (10, 1), (20, 2), (41, 1)]), ParallelActivity::default());
        let actual = from_minutes(&[(0, 1), (5, 2), (30, 1), (31, 2), (99, 3)]);
        assert_eq!(actual, ParallelActivity { returns: 2, sessions: 2, messages: 4 });
    }
}
