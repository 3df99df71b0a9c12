//! The fields of a Gemini CLI chat line that the parser reads.

use crate::io::json::{Content, JsonStr, RawValue, json_structs};
use crate::parse::tool_call::RawToolCall;

json_structs! {
    /// The union of the fields of a header, a message and a `$set` operation.
    pub(super) struct Line<'a> {
        pub id: JsonStr<'a>,
        pub r#type as "type": JsonStr<'a>,
        pub timestamp: JsonStr<'a>,
        pub content: Content<'a, Part<'a>>,
        pub model: JsonStr<'a>,
        pub tokens: Option<TokenCounts>,
        pub tool_calls as "toolCalls": Vec<ToolCall<'a>>,
        pub session_id as "sessionId": JsonStr<'a>,
        pub start_time as "startTime": JsonStr<'a>,
        pub kind: JsonStr<'a>,
        pub set as "$set": SetOperation<'a>,
    }

    /// A chat from an older Gemini CLI, which is one JSON document.
    pub(super) struct Document<'a> {
        pub messages: Vec<RawValue<'a>>,
    }

    pub(super) struct SetOperation<'a> {
        pub messages: Vec<Line<'a>>,
    }

    /// `input` includes `cached`; `thoughts` and `tool` are additional.
    pub(super) struct TokenCounts {
        pub input: u64,
        pub output: u64,
        pub cached: u64,
        pub thoughts: u64,
        pub tool: u64,
    }

    pub(super) struct Part<'a> {
        pub text: JsonStr<'a>,
        pub function_response as "functionResponse": Option<FunctionResponse<'a>>,
    }

    pub(super) struct FunctionResponse<'a> {
        pub response: Response<'a>,
    }

    pub(super) struct Response<'a> {
        pub output: JsonStr<'a>,
        pub error: JsonStr<'a>,
    }

    pub(super) struct ToolCall<'a> {
        pub id: JsonStr<'a>,
        pub name: JsonStr<'a>,
        pub args: RawValue<'a>,
        pub result: Vec<Part<'a>>,
        pub status: JsonStr<'a>,
        pub timestamp: JsonStr<'a>,
    }
}

impl<'a> ToolCall<'a> {
    pub fn to_raw_call(&self) -> RawToolCall<'a> {
        RawToolCall { id: self.id, name: self.name, input: self.args }
    }

    pub fn output(&self) -> impl Iterator<Item = JsonStr<'a>> {
        let responses = self.result.iter().filter_map(|part| part.function_response.as_ref());
        responses.map(|part| part.response.output.or(part.response.error))
    }
}
