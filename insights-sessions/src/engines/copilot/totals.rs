//! Recovers prompt tokens for journals that record only the output tokens of each request.
//!
//! `session-store.db` may have each request's prompt tokens. Any that are still missing are derived
//! from the totals at shutdown and stored in a `Purpose::Aggregate` request, so no token is counted
//! twice.

use std::path::Path;

use insights_core::base::time::Millis;
use insights_core::model::event::{AgentEvents, Purpose, Request, Role, Usage};
use serde::{Deserialize, Serialize};

use super::get_sidecar_path;
use crate::io::sqlite::open_database;
use crate::parse::event_builder::EventBuilder;

/// One model's cumulative usage at the time of a session shutdown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ShutdownTotal {
    pub session_id: String,
    /// The index, in the main agent's requests, of the `Purpose::Aggregate` request for this total.
    pub sum_index: usize,
    pub total: Usage,
}

/// Fills in missing prompt tokens from the session store and from `shutdowns`. Can be called again
/// whenever the journal has grown.
pub(super) fn reconcile_usage(
    builders: &mut [EventBuilder],
    shutdowns: &[ShutdownTotal],
    journal_path: &Path,
) {
    let mut threads: Vec<&mut AgentEvents> =
        builders.iter_mut().map(|builder| &mut builder.thread).collect();
    threads.sort_by(|a, b| (&a.session_id, &a.role).cmp(&(&b.session_id, &b.role)));
    for session_threads in threads.chunk_by_mut(|a, b| a.session_id == b.session_id) {
        let session_id = session_threads[0].session_id.clone();
        if session_threads.iter().flat_map(|thread| &thread.requests).any(is_missing_prompt_tokens)
        {
            // If the store is unreadable, the shutdown totals still include these tokens.
            apply_stored_usage(
                session_threads,
                load_stored_usage(journal_path, &session_id).unwrap_or_default(),
            );
        }
        let closed_at = fill_sum_requests(
            session_threads,
            shutdowns.iter().filter(|shutdown| shutdown.session_id == session_id),
        );
        for request in session_threads.iter_mut().flat_map(|thread| &mut thread.requests) {
            request.is_lower_bound =
                is_missing_prompt_tokens(request) && Some(request.timestamp) > closed_at;
        }
    }
}

fn is_missing_prompt_tokens(request: &Request) -> bool {
    request.purpose == Purpose::Reply && request.usage.prompt_tokens() == 0
}

/// Loads the role and usage of each request of `session_id` from the session store, in order.
fn load_stored_usage(journal_path: &Path, session_id: &str) -> Option<Vec<(Role, Usage)>> {
    let database = open_database(&get_sidecar_path(journal_path)?).ok()?;
    let sql = "SELECT agent_id, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens
               FROM assistant_usage_events WHERE session_id = ? ORDER BY id";
    let mut query = database.prepare(sql).ok()?;
    let rows = query.query_map([session_id], |row| {
        let count =
            |column| row.get::<_, Option<u32>>(column).map(|count| count.unwrap_or(0).into());
        let role = row.get::<_, Option<String>>(0)?.map_or(Role::Main, Role::Subagent);
        Ok((role, Usage::from_prompt_total(count(1)?, count(2)?, count(3)?, count(4)?)))
    });
    rows.ok()?.collect::<Result<_, _>>().ok()
}

/// Copies `stored_usage` to the requests without prompt tokens. The store has no request ids, so
/// rows are matched by role, order and output token count.
fn apply_stored_usage(session_threads: &mut [&mut AgentEvents], stored_usage: Vec<(Role, Usage)>) {
    for thread in session_threads {
        let mut rows =
            stored_usage.iter().filter(|(role, _)| *role == thread.role).map(|(_, usage)| *usage);
        for request in
            thread.requests.iter_mut().filter(|request| request.purpose == Purpose::Reply)
        {
            let mut remaining_rows = rows.clone();
            if let Some(usage) = remaining_rows.find(|usage| usage.output == request.usage.output) {
                request.usage =
                    if is_missing_prompt_tokens(request) { usage } else { request.usage };
                rows = remaining_rows;
            }
        }
    }
}

/// Sets the usage of each sum request to the part of its total that no other request covers.
/// Returns the timestamp of the last shutdown.
fn fill_sum_requests<'a>(
    session_threads: &mut [&mut AgentEvents],
    shutdowns: impl Iterator<Item = &'a ShutdownTotal>,
) -> Option<Millis> {
    let mut previous_totals: Vec<(String, Millis, Usage)> = Vec::new();
    for shutdown in shutdowns {
        let model_name = |thread: &AgentEvents, request: &Request| {
            request.model.map(|name| thread.interner[name].to_owned())
        };
        let sum_request = session_threads[0].requests.get(shutdown.sum_index)?;
        let (model, timestamp) = (
            model_name(session_threads[0], sum_request).unwrap_or_default(),
            sum_request.timestamp,
        );
        let (previous_timestamp, previous_total) = (previous_totals
            .iter()
            .rfind(|(previous_model, ..)| *previous_model == model))
        .map_or((Millis::MIN, Usage::default()), |(_, timestamp, total)| (*timestamp, *total));
        let is_covered = |thread: &AgentEvents, request: &Request| {
            // The totals exclude compactions.
            !matches!(request.purpose, Purpose::Aggregate | Purpose::Compaction)
                && previous_timestamp < request.timestamp
                && request.timestamp <= timestamp
                && request.model.is_none_or(|name| thread.interner[name] == model)
        };
        let attributed: Usage = (session_threads.iter())
            .flat_map(|thread| thread.requests.iter().filter(|request| is_covered(thread, request)))
            .map(|request| request.usage)
            .sum();
        // Totals accumulate across resumes, unless a compaction has reset them.
        let is_cumulative = shutdown.total.output >= previous_total.output + attributed.output;
        let increase = if is_cumulative {
            shutdown.total.saturating_sub(previous_total)
        } else {
            shutdown.total
        };
        session_threads[0].requests[shutdown.sum_index].usage = increase.saturating_sub(attributed);
        previous_totals.push((model, timestamp, shutdown.total));
    }
    previous_totals.last().map(|(_, timestamp, _)| *timestamp)
}
