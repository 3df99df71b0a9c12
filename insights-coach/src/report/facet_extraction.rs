//! Requests a facet for each chunk of each session, or loads it from the cache.

use std::ops::Range;

use insights_core::base::hash::Hash64;
use insights_core::base::text::pluralize;
use insights_core::model::session::Session;
use insights_core::protocol::response::build_json_prompt;
use insights_spawn::{CacheKey, Frontend, JobError, ModelClient, ModelRequest, Stage, Store};
use rayon::prelude::*;
use serde::Serialize;

use super::facets::Facet;
use crate::conversation::{Conversation, Message};
use crate::request::{CacheEntryKind, build_session_cache_key};

const TASK_PROMPT: &str = include_str!("facets.md");
const MAX_NEW_SESSIONS: usize = 50;
/// The target size of a conversation chunk. The last chunk may have up to [`MAX_LAST_CHUNK_CHARS`]
/// characters.
const CHUNK_CHARS: usize = 25_000;
const MAX_LAST_CHUNK_CHARS: usize = 30_000;

/// A session whose facet could not be extracted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FacetFailure {
    /// The session ID.
    pub session_id: String,
    /// The error message.
    pub reason: String,
}

pub(super) struct FacetExtraction<'a> {
    /// The sessions with their facets, newest first.
    pub facets: Vec<(&'a Session, Facet)>,
    pub pending_count: usize,
    pub failures: Vec<FacetFailure>,
}

/// Returns the cached facets of `sessions`, which are sorted newest first, and extracts up to
/// `MAX_NEW_SESSIONS` new ones.
pub(super) async fn extract_facets<'a>(
    sessions: &[&'a Session],
    later_stages: &[Stage],
    client: &mut ModelClient<'_, impl Frontend>,
) -> Result<FacetExtraction<'a>, JobError> {
    let store = client.store();
    let mut facets: Vec<_> =
        sessions.par_iter().map(|session| load_cached_facet(session, store)).collect();
    let mut uncached_indices: Vec<usize> =
        (0..sessions.len()).filter(|&index| facets[index].is_none()).collect();
    // Sort sessions that failed before to the end, so that they do not starve the others.
    let build_failure_key = |index: usize| {
        build_session_cache_key(CacheEntryKind::FailedFacet, sessions[index], Hash64(0))
    };
    uncached_indices
        .sort_by_cached_key(|&index| build_failure_key(index).load::<()>(store).is_some());
    let selected_indices = &uncached_indices[..uncached_indices.len().min(MAX_NEW_SESSIONS)];
    let chunks: Vec<(usize, ModelRequest, Vec<Message>)> = selected_indices
        .par_iter()
        .flat_map_iter(|&index| {
            build_requests(sessions[index])
                .into_iter()
                .map(move |(request, messages)| (index, request, messages))
        })
        .collect();
    client.options.content_description = format!(
        "conversation text of {}: the start of each message, and the names of tools; then statistics",
        pluralize(selected_indices.len(), "session")
    );
    let requests: Vec<ModelRequest> =
        chunks.iter().map(|(_, request, _)| request.clone()).collect();
    let results = client
        .send_batch("Reading sessions", &requests, later_stages, |index, facet: Facet| {
            Ok(facet.retain_verified(&chunks[index].2))
        })
        .await?;
    for ((index, ..), result) in chunks.iter().zip(results) {
        if result.as_ref().is_err_and(|error| Some(error) != client.job_usage().stopped.as_ref()) {
            build_failure_key(*index).save(store, &());
        }
        let result = result.map_err(|error| error.reason);
        facets[*index] = Some(match facets[*index].take() {
            Some(previous) => previous.and_then(|previous| Ok(previous.merge(result?))),
            None => result,
        });
    }
    let mut extraction =
        FacetExtraction { facets: Vec::new(), pending_count: 0, failures: Vec::new() };
    for (&session, facet) in sessions.iter().zip(facets) {
        match facet {
            Some(Ok(facet)) => extraction.facets.push((session, facet)),
            Some(Err(reason)) => {
                extraction.failures.push(FacetFailure { session_id: session.id.clone(), reason })
            }
            None => extraction.pending_count += 1,
        }
    }
    Ok(extraction)
}

/// Returns the cached facet of `session`, or `None` if it must be requested. Returns an error if
/// the transcript is unreadable and nothing is cached.
fn load_cached_facet(session: &Session, store: &dyn Store) -> Option<Result<Facet, String>> {
    let Ok(conversation) = Conversation::load(session) else {
        // Cached responses remain usable after the transcript is deleted.
        let cached_responses = (0..).map_while(|chunk_index| {
            store.answer(build_chunk_cache_key(session, chunk_index, Hash64(0)).key)
        });
        let facet = cached_responses
            .flat_map(|cached| serde_json::from_value(cached.response))
            .reduce(Facet::merge);
        return Some(facet.ok_or("its transcript was deleted".to_owned()));
    };
    let facets: Option<Vec<Facet>> = split_into_chunks(session, &conversation)
        .into_iter()
        .map(|(_, cache_key)| cache_key.load(store))
        .collect();
    facets?.into_iter().reduce(Facet::merge).map(Ok)
}

/// Returns one request for each chunk of `session`, with the messages that it contains.
fn build_requests(session: &Session) -> Vec<(ModelRequest, Vec<Message>)> {
    let Ok(conversation) = Conversation::load(session) else { return Vec::new() };
    let build_request = |(range, cache_key): (Range<usize>, CacheKey)| {
        let messages = conversation.build_messages(&conversation.texts[range]);
        (
            ModelRequest {
                prompt: build_json_prompt::<Facet>(TASK_PROMPT, &messages),
                cache_key: Some(cache_key),
            },
            messages,
        )
    };
    split_into_chunks(session, &conversation).into_iter().map(build_request).collect()
}

/// Splits `conversation` into chunks, each with a cache key that hashes its content. When messages
/// are appended, only the last chunk changes.
fn split_into_chunks(
    session: &Session,
    conversation: &Conversation,
) -> Vec<(Range<usize>, CacheKey)> {
    let texts = &conversation.texts;
    let mut remaining_size: usize =
        texts.iter().map(|entry| conversation.estimate_size(entry)).sum();
    let (mut chunks, mut start, mut size, mut content_hash) =
        (Vec::new(), 0, 0, Hash64::from_bytes(TASK_PROMPT));
    for (end, entry) in (1..).zip(texts) {
        size += conversation.estimate_size(entry);
        content_hash =
            content_hash.combine(Hash64::from_bytes(&entry.text)).combine(Hash64(size as u64));
        if end == texts.len() || size >= CHUNK_CHARS && remaining_size > MAX_LAST_CHUNK_CHARS {
            chunks.push((start..end, build_chunk_cache_key(session, chunks.len(), content_hash)));
            (start, remaining_size, size, content_hash) =
                (end, remaining_size - size, 0, Hash64::from_bytes(TASK_PROMPT));
        }
    }
    chunks
}

fn build_chunk_cache_key(session: &Session, chunk_index: usize, content_hash: Hash64) -> CacheKey {
    build_session_cache_key(CacheEntryKind::Facet { chunk_index }, session, content_hash)
}
