//! The fields of OpenCode's rows that the parser reads, for both versions 1 and 2.

use insights_core::model::event::Usage;

use crate::io::json::{JsonStr, RawValue, json_structs};
use crate::parse::tool_call::RawToolCall;

json_structs! {
    /// A row as [`OpenCodeReader`](super::database::OpenCodeReader) serializes it.
    pub(super) struct Row<'a> {
        pub part: Option<Part<'a>>,
        pub id: JsonStr<'a>,
        pub r#type as "type": JsonStr<'a>,
        pub created: u64,
        pub message: Option<Message<'a>>,
        pub opencode_session as "opencodeSession": Option<Session<'a>>,
    }

    pub(super) struct Session<'a> {
        pub id: JsonStr<'a>,
        pub parent: JsonStr<'a>,
        pub directory: JsonStr<'a>,
        pub agent: JsonStr<'a>,
        pub version: JsonStr<'a>,
        pub created: Option<u64>,
    }

    pub(super) struct Message<'a> {
        pub role: JsonStr<'a>,
        pub time: Time,
        pub model_id as "modelID": JsonStr<'a>,
        pub model: Model<'a>,
        pub tokens: Option<TokenCounts>,
        pub cost: RawValue<'a>,
        /// On an assistant message, whether it is a compaction summary.
        pub summary: bool,
        pub content: Vec<Part<'a>>,
        pub status: JsonStr<'a>,
        pub reason: JsonStr<'a>,
        pub text: JsonStr<'a>,
        pub agent: JsonStr<'a>,
        pub error: RawValue<'a>,
    }

    pub(super) struct Model<'a> {
        pub id: JsonStr<'a>,
    }

    /// Token counts, all of which are disjoint.
    pub(super) struct TokenCounts {
        input: u64,
        output: u64,
        reasoning: u64,
        cache: CacheTokens,
    }

    struct CacheTokens {
        read: u64,
        write: u64,
    }

    pub(super) struct Time {
        pub created: Option<u64>,
        pub completed: Option<u64>,
        pub start: Option<u64>,
        pub end: Option<u64>,
    }

    pub(super) struct Part<'a> {
        pub r#type as "type": JsonStr<'a>,
        id: JsonStr<'a>,
        call_id as "callID": JsonStr<'a>,
        tool: JsonStr<'a>,
        name: JsonStr<'a>,
        pub state: ToolState<'a>,
        pub time: Time,
        pub text: JsonStr<'a>,
        pub synthetic: bool,
        pub auto: Option<bool>,
    }

    pub(super) struct ToolState<'a> {
        pub status: JsonStr<'a>,
        input: RawValue<'a>,
        pub output: JsonStr<'a>,
        pub content: Vec<ToolOutput<'a>>,
        /// A string, or an object with a message.
        pub error: RawValue<'a>,
        pub metadata: ToolMetadata<'a>,
        pub time: Time,
    }

    pub(super) struct ToolOutput<'a> {
        pub text: JsonStr<'a>,
        pub message: JsonStr<'a>,
    }

    pub(super) struct ToolMetadata<'a> {
        pub exit: RawValue<'a>,
        pub child as "sessionId": JsonStr<'a>,
        pub child_v2 as "sessionID": JsonStr<'a>,
    }
}

impl<'a> Row<'a> {
    /// Returns the part that the row is, or the parts that its message contains.
    pub fn parts(&self) -> impl Iterator<Item = &Part<'a>> {
        self.part.iter().chain(self.message.iter().flat_map(|message| &message.content))
    }
}

impl TokenCounts {
    pub fn to_usage(&self) -> Usage {
        let (input, output) = (self.input, self.output + self.reasoning);
        Usage {
            input,
            cache_read: self.cache.read,
            cache_write: self.cache.write,
            cache_write_1h: 0,
            output,
        }
    }
}

impl<'a> ToolState<'a> {
    pub fn error_message(&self) -> JsonStr<'a> {
        self.error.as_text().or(self.error.parse_or_default::<ToolOutput>().message)
    }
}

impl<'a> Part<'a> {
    pub fn to_raw_call(&self) -> RawToolCall<'a> {
        RawToolCall {
            id: self.call_id.or(self.id),
            name: self.tool.or(self.name),
            input: self.state.input,
        }
    }
}
