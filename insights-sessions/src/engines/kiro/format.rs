//! The fields of a Kiro transcript line that the parser reads.

use crate::io::json::{JsonStr, RawValue, json_structs};
use crate::parse::tool_call::RawToolCall;

json_structs! {
    pub(super) struct Line<'a> {
        pub id: JsonStr<'a>,
        pub timestamp: JsonStr<'a>,
        pub payload: Payload<'a>,
    }

    pub(super) struct Payload<'a> {
        pub r#type as "type": JsonStr<'a>,
        pub content: RawValue<'a>,
        pub tool_call_id as "toolCallId": JsonStr<'a>,
        pub tool_name as "toolName": JsonStr<'a>,
        pub args: RawValue<'a>,
        pub kind: JsonStr<'a>,
        pub operation_type as "operationType": JsonStr<'a>,
        pub status: JsonStr<'a>,
        pub success: Option<bool>,
        pub stop_reason as "stopReason": JsonStr<'a>,
        pub prompt_turn_summaries as "promptTurnSummaries": Vec<TurnUsage<'a>>,
    }

    pub(super) struct TurnUsage<'a> {
        pub unit: JsonStr<'a>,
        pub usage: RawValue<'a>,
    }

    pub(super) struct Sidecar<'a> {
        pub id: JsonStr<'a>,
        pub model_id as "modelId": JsonStr<'a>,
        pub agent_mode as "agentMode": JsonStr<'a>,
        pub workspace_paths as "workspacePaths": Vec<JsonStr<'a>>,
        pub created_at as "createdAt": JsonStr<'a>,
    }
}

impl<'a> Payload<'a> {
    pub fn to_raw_call(&self) -> RawToolCall<'a> {
        RawToolCall { id: self.tool_call_id, name: self.tool_name, input: self.args }
    }
}
