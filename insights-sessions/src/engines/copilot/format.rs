//! The fields of a Copilot CLI event that the parser reads.

use insights_core::model::event::Usage;

use crate::io::json::{JsonStr, RawValue, json_structs};
use crate::parse::tool_call::RawToolCall;

json_structs! {
    pub(super) struct Line<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub data: RawValue<'a>,
        pub id: JsonStr<'a>,
        pub timestamp: JsonStr<'a>,
        pub agent_id as "agentId": JsonStr<'a>,
    }

    /// The union of the `data` fields of all parsed event types.
    pub(super) struct EventData<'a> {
        pub tool_call_id as "toolCallId": JsonStr<'a>,
        pub parent_tool_call_id as "parentToolCallId": JsonStr<'a>,
        pub model: JsonStr<'a>,
        pub message_id as "messageId": JsonStr<'a>,
        pub api_call_id as "apiCallId": JsonStr<'a>,
        pub output_tokens as "outputTokens": u64,
        pub usage: TokenCounts<'a>,
        pub tool_name as "toolName": JsonStr<'a>,
        pub arguments: RawValue<'a>,
        pub is_user_requested as "isUserRequested": bool,
        pub success: Option<bool>,
        pub result: ToolResult<'a>,
        pub error: ToolError<'a>,
        pub source: JsonStr<'a>,
        pub is_autopilot as "isAutopilotContinuation": bool,
        pub agent_name as "agentName": JsonStr<'a>,
        pub session_id as "sessionId": JsonStr<'a>,
        pub copilot_version as "copilotVersion": JsonStr<'a>,
        pub context: SessionContext<'a>,
        pub selected_model as "selectedModel": JsonStr<'a>,
        pub new_model as "newModel": JsonStr<'a>,
        pub trigger: JsonStr<'a>,
        pub pre_compaction_tokens as "preCompactionTokens": Option<u64>,
        pub post_compaction_tokens as "postCompactionTokens": Option<u64>,
        pub compaction_tokens_used as "compactionTokensUsed": Option<TokenCounts<'a>>,
        pub model_metrics as "modelMetrics": RawValue<'a>,
    }

    /// Input includes both cache counts, and output includes reasoning.
    pub(super) struct TokenCounts<'a> {
        input_tokens as "inputTokens": u64,
        output_tokens as "outputTokens": u64,
        cache_read_tokens as "cacheReadTokens": u64,
        cache_write_tokens as "cacheWriteTokens": u64,
        pub model: JsonStr<'a>,
        pub api_call_id as "apiCallId": JsonStr<'a>,
        pub interaction_type as "interactionType": JsonStr<'a>,
        pub duration: RawValue<'a>,
    }

    pub(super) struct ModelMetrics<'a> {
        pub usage: TokenCounts<'a>,
    }

    pub(super) struct ToolResult<'a> {
        pub content: JsonStr<'a>,
    }

    pub(super) struct ToolError<'a> {
        pub message: JsonStr<'a>,
        pub code: JsonStr<'a>,
    }

    pub(super) struct SessionContext<'a> {
        pub cwd: JsonStr<'a>,
        pub branch: JsonStr<'a>,
        pub repository: JsonStr<'a>,
    }
}

impl<'a> EventData<'a> {
    pub fn to_raw_call(&self) -> RawToolCall<'a> {
        RawToolCall { id: self.tool_call_id, name: self.tool_name, input: self.arguments }
    }
}

impl TokenCounts<'_> {
    pub fn to_usage(&self) -> Usage {
        Usage::from_prompt_total(
            self.input_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            self.output_tokens,
        )
    }
}
