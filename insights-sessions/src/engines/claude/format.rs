//! The fields of a Claude Code transcript line that the parser reads.

use insights_core::model::event::Usage;

use crate::io::json::{Content, JsonStr, RawValue, json_structs};
use crate::parse::event_builder::IMAGE_BYTES;
use crate::parse::tool_call::RawToolCall;

/// The start of the message that Claude Code adds when the user aborts a turn.
pub(super) const INTERRUPTION_PREFIX: &str = "[Request interrupted by user";

json_structs! {
    pub(super) struct Line<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub message: Message<'a>,
        pub uuid: JsonStr<'a>,
        pub timestamp: JsonStr<'a>,
        pub session_id as "sessionId": JsonStr<'a>,
        pub is_sidechain as "isSidechain": bool,
        pub cwd: JsonStr<'a>,
        pub version: JsonStr<'a>,
        pub entrypoint: JsonStr<'a>,
        pub git_branch as "gitBranch": JsonStr<'a>,
        pub request_id as "requestId": JsonStr<'a>,
        pub tool_use_result as "toolUseResult": ToolUseResult<'a>,
        pub agent_id as "agentId": JsonStr<'a>,
        pub attachment: Attachment<'a>,
        /// On a reply that a fork copied, the id of the session that made the request.
        pub request_session_id as "requestSessionId": JsonStr<'a>,
        pub permission_mode as "permissionMode": JsonStr<'a>,
        pub is_api_error as "isApiErrorMessage": bool,
        pub is_meta as "isMeta": bool,
        pub is_compact_summary as "isCompactSummary": bool,
        pub prompt_source as "promptSource": JsonStr<'a>,
        pub tool_denial_kind as "toolDenialKind": JsonStr<'a>,
        pub tool_call_ended as "toolCallEnded": JsonStr<'a>,
        pub compact_metadata as "compactMetadata": Option<CompactMetadata<'a>>,
    }

    pub(super) struct Message<'a> {
        pub id: JsonStr<'a>,
        pub model: JsonStr<'a>,
        pub content: Content<'a, Block<'a>>,
        pub stop_reason: JsonStr<'a>,
        pub usage: Option<TokenCounts<'a>>,
        pub diagnostics: Diagnostics<'a>,
    }

    pub(super) struct Block<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub text: JsonStr<'a>,
        pub id: JsonStr<'a>,
        pub name: JsonStr<'a>,
        pub input: RawValue<'a>,
        pub tool_use_id: JsonStr<'a>,
        pub content: Content<'a, ResultPart<'a>>,
        pub is_error: bool,
    }

    /// A part of a tool result.
    pub(super) struct ResultPart<'a> {
        r#type as "type": JsonStr<'a>,
        text: JsonStr<'a>,
    }

    pub(super) struct TokenCounts<'a> {
        pub input_tokens: Option<u64>,
        pub output_tokens: Option<u64>,
        cache_read_input_tokens: u64,
        cache_creation_input_tokens: u64,
        cache_creation: CacheCreation,
        pub server_tool_use: ServerToolUse,
        pub speed: JsonStr<'a>,
        pub inference_geo: JsonStr<'a>,
        /// The counts above include ordinary iterations, but not advisor iterations.
        pub iterations: Vec<TokenCounts<'a>>,
        pub r#type as "type": JsonStr<'a>,
        pub model: JsonStr<'a>,
    }

    struct CacheCreation {
        ephemeral_5m_input_tokens: u64,
        ephemeral_1h_input_tokens: u64,
    }

    pub(super) struct ServerToolUse {
        pub web_search_requests: u64,
    }

    pub(super) struct Diagnostics<'a> {
        pub cache_miss_reason: TypeTag<'a>,
    }

    pub(super) struct TypeTag<'a> {
        pub r#type as "type": JsonStr<'a>,
    }

    pub(super) struct ToolUseResult<'a> {
        pub agent_id as "agentId": JsonStr<'a>,
        pub status: JsonStr<'a>,
    }

    pub(super) struct CompactMetadata<'a> {
        pub trigger: JsonStr<'a>,
        pub pre_tokens as "preTokens": Option<u64>,
        pub post_tokens as "postTokens": Option<u64>,
        pub duration_ms as "durationMs": Option<u64>,
    }

    pub(super) struct Attachment<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub prompt: JsonStr<'a>,
        pub command_mode as "commandMode": JsonStr<'a>,
        pub source: JsonStr<'a>,
        pub content: JsonStr<'a>,
        pub added_names as "addedNames": RawValue<'a>,
        pub added_blocks as "addedBlocks": RawValue<'a>,
        pub sent: RawValue<'a>,
        pub came: RawValue<'a>,
    }

    /// Either half of a `model_call` attachment: `model` is in `sent`, and the other fields are in
    /// `came`.
    pub(super) struct ModelCall<'a> {
        pub model: JsonStr<'a>,
        pub request_id as "requestId": JsonStr<'a>,
        pub usage: Option<TokenCounts<'a>>,
    }

    /// The contents of `agent-<id>.meta.json`, which is next to a subagent's transcript.
    pub(super) struct Sidecar<'a> {
        pub agent_type as "agentType": JsonStr<'a>,
        pub tool_use_id as "toolUseId": JsonStr<'a>,
    }
}

impl<'a> Block<'a> {
    pub fn to_raw_call(&self) -> RawToolCall<'a> {
        RawToolCall { id: self.id, name: self.name, input: self.input }
    }
}

impl<'a> Content<'a, Block<'a>> {
    pub(super) fn first_text(&self) -> JsonStr<'a> {
        self.parts.iter().fold(self.text, |first, block| first.or(block.text))
    }
}

impl<'a> Content<'a, ResultPart<'a>> {
    pub(super) fn first_text(&self) -> JsonStr<'a> {
        self.texts().find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = JsonStr<'a>> {
        [self.text].into_iter().chain(self.parts.iter().map(|part| part.text))
    }

    pub(super) fn size(&self) -> usize {
        let part_size = |part: &ResultPart| {
            if part.r#type.0 == b"image" { IMAGE_BYTES } else { part.text.size() }
        };
        self.text.size() + self.parts.iter().map(part_size).sum::<usize>()
    }
}

impl TokenCounts<'_> {
    pub fn to_usage(&self) -> Usage {
        let CacheCreation {
            ephemeral_5m_input_tokens: write_5m,
            ephemeral_1h_input_tokens: write_1h,
        } = self.cache_creation;
        let write_total = match self.cache_creation_input_tokens {
            0 => write_5m + write_1h,
            total => total,
        };
        Usage {
            input: self.input_tokens.unwrap_or(0),
            cache_read: self.cache_read_input_tokens,
            cache_write: write_total.saturating_sub(write_1h),
            cache_write_1h: write_1h.min(write_total),
            output: self.output_tokens.unwrap_or(0),
        }
    }
}
