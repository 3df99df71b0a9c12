//! Generates a recap of a session's task and next step, for a user who returns to it.

use insights_core::base::hash::Hash64;
use insights_core::base::text::validate_line;
use insights_core::base::time::Millis;
use insights_core::model::session::Session;
use insights_core::protocol::response::build_json_prompt;
use insights_spawn::{Frontend, JobError, JobUsage, ModelClient, ModelRequest};
use insights_validate::{SourceData, count_sentences};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::conversation::{Conversation, RecentMessages};
use crate::request::{CacheEntryKind, build_session_cache_key};

const TASK_PROMPT: &str = "A developer is returning to the conversation below, which they had with a coding agent. \
Remind them where they were, in one to three short sentences on one line. Name the overall task first, \
without its technical detail, and then the one thing to do next. Do not list what has been done. \
Write in the language that the developer uses. State no number or quotation that the conversation lacks.";
const MAX_RECAP_CHARS: usize = 600;

/// A session's task and next step.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recap {
    /// The session ID.
    pub session_id: String,
    /// One to three sentences; `null` if a minimum idle time was requested and not reached.
    pub recap: Option<String>,
    /// The model usage, which has no requests if the recap was cached.
    #[serde(flatten)]
    pub job_usage: JobUsage,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reply")]
struct RecapResponse {
    recap: String,
}

/// Returns the recap of `session`, which is cached until the user's next message. If `min_idle_ms`
/// is set, a recap is generated only if the session has been idle that long and no turn is in
/// progress.
pub async fn generate_recap(
    session: &Session,
    (min_idle_ms, now): (Option<Millis>, Millis),
    client: &mut ModelClient<'_, impl Frontend>,
) -> Result<Recap, JobError> {
    let mut recap =
        Recap { session_id: session.id.clone(), recap: None, job_usage: JobUsage::default() };
    let conversation = Conversation::load_tail(session)?;
    let is_mid_turn = conversation.is_mid_turn(session, now);
    if min_idle_ms
        .is_some_and(|min_idle_ms| now - session.last_activity_at < min_idle_ms || is_mid_turn)
    {
        return Ok(recap);
    }
    let last_prompt_id =
        conversation.events.own_prompts().next_back().map_or(Hash64(0), |prompt| prompt.id);
    // A recap that is generated during a turn becomes stale when the turn ends.
    let cache_key = build_session_cache_key(
        CacheEntryKind::Recap,
        session,
        last_prompt_id.combine(Hash64(is_mid_turn.into())),
    );
    recap.recap = cache_key.load(client.store());
    if recap.recap.is_none() {
        let data = json!(conversation.build_recent_messages());
        let (request, source_data) = (
            ModelRequest {
                prompt: build_json_prompt::<RecapResponse>(TASK_PROMPT, &data),
                cache_key: Some(cache_key),
            },
            SourceData::from_json(&data),
        );
        client.options.content_description = RecentMessages::description();
        let validate = |response: RecapResponse| {
            validate_recap(response.recap.trim(), &source_data)
                .map_err(|error| format!("the recap {error}"))
        };
        recap.recap = Some(client.send_request("Writing the recap", request, validate).await?);
    }
    Ok(Recap { job_usage: client.job_usage().clone(), ..recap })
}

fn validate_recap(recap: &str, source_data: &SourceData) -> Result<String, String> {
    validate_line(recap).map_err(|error| error.to_string())?;
    if count_sentences(recap) > 3 || recap.chars().count() > MAX_RECAP_CHARS {
        return Err("is longer than three short sentences".to_owned());
    }
    source_data.check_prose(recap).map(|()| recap.to_owned())
}
