//! The fields of a Codex rollout line that the parser reads.

use insights_core::base::hash::Hash64;
use insights_core::model::event::Usage;

use crate::io::json::{Content, JsonStr, RawValue, json_structs};
use crate::parse::event_builder::IMAGE_BYTES;

json_structs! {
    pub(super) struct Line<'a> {
        pub timestamp: JsonStr<'a>,
        pub r#type as "type": JsonStr<'a>,
        pub payload: Payload<'a>,
        pub ordinal: Option<u64>,
    }

    /// The union of the payload fields of all line types except `session_meta`.
    pub(super) struct Payload<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub call_id: JsonStr<'a>,
        pub turn_id: JsonStr<'a>,
        pub name: JsonStr<'a>,
        pub namespace: JsonStr<'a>,
        pub arguments: RawValue<'a>,
        pub input: JsonStr<'a>,
        pub action: RawValue<'a>,
        pub output: Content<'a, Part<'a>>,
        pub item: Option<Item<'a>>,
        pub info: Option<TokenInfo>,
        pub usage: Option<TokenCounts>,
        pub response_id: JsonStr<'a>,
        pub model: JsonStr<'a>,
        pub service_tier: Option<JsonStr<'a>>,
        pub cwd: JsonStr<'a>,
        pub role: JsonStr<'a>,
        pub message: JsonStr<'a>,
        pub started_at_ms: Option<u64>,
        pub completed_at_ms: Option<u64>,
        pub model_context_window: Option<u64>,
        pub compaction_response_id: JsonStr<'a>,
        pub thread_settings: ThreadSettings<'a>,
        pub rate_limits: RateLimits<'a>,
    }

    pub(super) struct RateLimits<'a> {
        pub primary: RateLimit<'a>,
    }

    pub(super) struct RateLimit<'a> {
        pub used_percent: RawValue<'a>,
    }

    pub(super) struct ThreadSettings<'a> {
        pub model: JsonStr<'a>,
        pub service_tier: JsonStr<'a>,
    }

    pub(super) struct Part<'a> {
        pub text: JsonStr<'a>,
        image_url: JsonStr<'a>,
    }

    /// A completed item. The older `exec_command_end` and `patch_apply_end` payloads also have
    /// these fields.
    pub(super) struct Item<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub id: JsonStr<'a>,
        pub call_id: JsonStr<'a>,
        pub status: JsonStr<'a>,
        pub success: Option<bool>,
        pub exit_code: RawValue<'a>,
        pub command: Content<'a, JsonStr<'a>>,
        pub cwd: JsonStr<'a>,
        pub parsed_cmd: Vec<TypedPath<'a>>,
        pub changes: RawValue<'a>,
        pub kind: JsonStr<'a>,
        pub agent_thread_id: JsonStr<'a>,
        pub content: Content<'a, Part<'a>>,
    }

    pub(super) struct TypedPath<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub path: JsonStr<'a>,
    }

    pub(super) struct TokenInfo {
        pub total_token_usage: Option<TokenCounts>,
        pub last_token_usage: Option<TokenCounts>,
        pub model_context_window: Option<u64>,
    }

    /// Input includes both cache counts, and output includes reasoning.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
    pub(super) struct TokenCounts {
        input_tokens: u64,
        cached_input_tokens: u64,
        cache_write_input_tokens: u64,
        output_tokens: u64,
    }

    /// The union of the tool arguments that the parser reads.
    pub(super) struct Arguments<'a> {
        pub cmd: JsonStr<'a>,
        pub command: Content<'a, JsonStr<'a>>,
        pub workdir: JsonStr<'a>,
        pub input: JsonStr<'a>,
        pub chars: JsonStr<'a>,
        pub session_id: RawValue<'a>,
        pub agent_type: JsonStr<'a>,
    }

    /// A tool output in JSON: an old shell result, or the result of `spawn_agent`.
    pub(super) struct JsonOutput<'a> {
        pub metadata: Item<'a>,
        pub task_name: JsonStr<'a>,
        pub agent_id: JsonStr<'a>,
    }

    /// A line with an unparsed payload, for payloads that `Payload` does not cover.
    pub(super) struct Envelope<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub payload: RawValue<'a>,
    }

    pub(super) struct SessionMeta<'a> {
        pub id: JsonStr<'a>,
        /// For a subagent, the id of the root thread.
        pub session_id: JsonStr<'a>,
        pub parent_thread_id: JsonStr<'a>,
        pub forked_from_id: JsonStr<'a>,
        pub cwd: JsonStr<'a>,
        pub cli_version: JsonStr<'a>,
        pub originator: JsonStr<'a>,
        pub source: SessionSource<'a>,
        pub agent_path: JsonStr<'a>,
        pub agent_role: JsonStr<'a>,
        pub git: Git<'a>,
        pub subagent_history_start_ordinal: u64,
    }

    pub(super) struct SessionSource<'a> {
        pub subagent: Subagent<'a>,
    }

    pub(super) struct Subagent<'a> {
        pub thread_spawn: ThreadSpawn<'a>,
    }

    pub(super) struct ThreadSpawn<'a> {
        pub parent_thread_id: JsonStr<'a>,
        pub agent_path: JsonStr<'a>,
        pub agent_role: JsonStr<'a>,
    }

    pub(super) struct Git<'a> {
        pub branch: JsonStr<'a>,
        pub repository_url: JsonStr<'a>,
    }
}

impl<'a> Content<'a, Part<'a>> {
    pub(super) fn texts(&self) -> impl Iterator<Item = JsonStr<'a>> {
        self.text.non_empty().into_iter().chain(self.parts.iter().map(|part| part.text))
    }

    pub(super) fn size(&self) -> usize {
        let image_count = self.parts.iter().filter(|part| !part.image_url.is_empty()).count();
        self.texts().map(JsonStr::size).sum::<usize>() + image_count * IMAGE_BYTES
    }
}

impl TokenCounts {
    pub fn to_usage(self) -> Usage {
        let (cache_read, cache_write) = (self.cached_input_tokens, self.cache_write_input_tokens);
        Usage::from_prompt_total(self.input_tokens, cache_read, cache_write, self.output_tokens)
    }

    /// Returns the increase since `previous`. If the input total decreased, the counters were
    /// reset, so returns `self`.
    pub fn delta_since(self, previous: TokenCounts) -> TokenCounts {
        if self.input_tokens < previous.input_tokens {
            return self;
        }
        TokenCounts {
            input_tokens: self.input_tokens - previous.input_tokens,
            cached_input_tokens: self
                .cached_input_tokens
                .saturating_sub(previous.cached_input_tokens),
            cache_write_input_tokens: (self.cache_write_input_tokens)
                .saturating_sub(previous.cache_write_input_tokens),
            output_tokens: self.output_tokens.saturating_sub(previous.output_tokens),
        }
    }

    pub fn fingerprint(self) -> Hash64 {
        Hash64(self.input_tokens)
            .combine(Hash64(self.cached_input_tokens))
            .combine(Hash64(self.output_tokens))
    }
}
