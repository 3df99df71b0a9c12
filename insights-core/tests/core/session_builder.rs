//! Builds `Session` values from events, by simulating an agent's context and its prompt cache.
//!
//! Each request sends the whole context, reads the previous prompt from the cache, writes the
//! remainder to the cache, and adds `OUTPUT_TOKENS` and its tool results to the context.
//!
//! The default model has these prices, in microdollars per token:
//!
//! | Cache read | Cache write | One-hour cache write | Output |
//! |---|---|---|---|
//! | 1 | 12 | 20 | 50 |

use std::collections::BTreeMap;
use std::sync::LazyLock;

use insights_core::analysis::statistics;
use insights_core::base::hash::Hash64;
use insights_core::base::time::{DAY, HOUR, MINUTE, Millis};
use insights_core::engine::Engine;
use insights_core::model::event::{
    AgentEvents, Call, CallOutcome, Command, Compaction, FileAccess, Prompt, Purpose, Request,
    Role, ToolClass, Usage,
};
use insights_core::model::record::Record;
use insights_core::model::session::{Agent, Session};
use insights_core::price::Prices;
use serde_json::json;

/// The timestamp of each agent's first request: 2027-01-04 10:00 UTC.
pub const START_TIME: Millis = 1_799_056_800_000;
/// The time from a request, or from its last tool result, to the next request.
pub const REQUEST_INTERVAL: Millis = 10_000;
const OUTPUT_TOKENS: u64 = 100;
const BYTES_PER_TOKEN: u64 = 4;
const DEFAULT_MODEL: &str = "test-model";
/// A second model with the prices of the default model.
pub const OTHER_MODEL: &str = "other-model";

/// The built-in prices, and those of the two test models.
pub static PRICES: LazyLock<Prices> = LazyLock::new(|| {
    let price =
        json!({"input": 10, "cacheRead": 1, "cacheWrite": 12, "cacheWrite1h": 20, "output": 50});
    let overrides =
        serde_json::from_value(json!({DEFAULT_MODEL: price, OTHER_MODEL: price})).unwrap();
    Prices::new(&overrides, &BTreeMap::new()).unwrap()
});

/// Builds the record of `session` one day after its last activity.
pub fn build_record(session: &Session) -> Record {
    statistics::build_record(session, &PRICES, session.last_activity_at + DAY)
}

/// A tool call. Unless it is changed, it succeeds after one second.
#[derive(Clone, Copy, Debug)]
pub struct ToolCall {
    tool: &'static str,
    class: ToolClass,
    /// A file path or a shell command.
    input: &'static str,
    result_tokens: u64,
    outcome: CallOutcome,
    duration: Millis,
    is_polling: bool,
}

impl ToolCall {
    fn new(
        tool: &'static str,
        class: ToolClass,
        input: &'static str,
        result_tokens: u64,
    ) -> ToolCall {
        ToolCall {
            tool,
            class,
            input,
            result_tokens,
            outcome: CallOutcome::Ok,
            duration: 1000,
            is_polling: false,
        }
    }

    pub fn read_file(path: &'static str, result_tokens: u64) -> ToolCall {
        ToolCall::new("Read", ToolClass::Read, path, result_tokens)
    }

    /// Returns an edit whose result has 50 tokens.
    pub fn edit_file(path: &'static str) -> ToolCall {
        ToolCall::new("Edit", ToolClass::Edit, path, 50)
    }

    /// Returns a shell call whose result has 200 tokens.
    pub fn run_command(command: &'static str) -> ToolCall {
        ToolCall::new("Bash", ToolClass::Shell, command, 200)
    }

    /// Returns an MCP call whose result has 200 tokens.
    pub fn call_mcp_tool() -> ToolCall {
        ToolCall::new("mcp__docs__search", ToolClass::Other, "", 200)
    }

    /// Returns a polling call whose result has 20 tokens.
    pub fn poll_task() -> ToolCall {
        ToolCall { is_polling: true, ..ToolCall::new("TaskOutput", ToolClass::Other, "", 20) }
    }

    pub fn with_outcome(self, outcome: CallOutcome) -> ToolCall {
        ToolCall { outcome, ..self }
    }

    pub fn with_failure(self) -> ToolCall {
        self.with_outcome(CallOutcome::Failed)
    }

    pub fn with_duration(self, duration: Millis) -> ToolCall {
        ToolCall { duration, ..self }
    }

    pub fn with_result_tokens(self, result_tokens: u64) -> ToolCall {
        ToolCall { result_tokens, ..self }
    }
}

/// Builds the events of one Claude Code agent.
#[derive(Clone)]
pub struct SessionBuilder {
    events: AgentEvents,
    subagents: Vec<Agent>,
    model: &'static str,
    cache_lifetime: Millis,
    now: Millis,
    context_tokens: u64,
    cached_tokens: u64,
    /// The fields of the next request that the preceding events determine.
    next_request: Request,
}

impl SessionBuilder {
    /// Creates an agent whose first prompt has `startup_tokens`, with a five-minute cache.
    pub fn new(startup_tokens: u64) -> SessionBuilder {
        SessionBuilder {
            events: AgentEvents { engine: Engine::ClaudeCode, ..AgentEvents::default() },
            subagents: Vec::new(),
            model: DEFAULT_MODEL,
            cache_lifetime: 5 * MINUTE,
            now: START_TIME,
            context_tokens: startup_tokens,
            cached_tokens: 0,
            next_request: Request::default(),
        }
    }

    pub fn with_cache_lifetime(self, cache_lifetime: Millis) -> SessionBuilder {
        SessionBuilder { cache_lifetime, ..self }
    }

    /// Changes the model of later requests, which invalidates the cache.
    pub fn set_model(self, model: &'static str) -> SessionBuilder {
        SessionBuilder { model, cached_tokens: 0, ..self }
    }

    /// Invalidates the cache. The provider reports `reason` with the next request.
    pub fn invalidate_cache(mut self, reason: Option<&str>) -> SessionBuilder {
        self.next_request.cache_miss_reason =
            reason.map(|reason| self.events.interner.intern(reason));
        SessionBuilder { cached_tokens: 0, ..self }
    }

    pub fn advance_clock(self, duration: Millis) -> SessionBuilder {
        SessionBuilder { now: self.now + duration, ..self }
    }

    /// Adds a user message of `token_count` tokens to the context.
    pub fn add_prompt(mut self, token_count: u64) -> SessionBuilder {
        let after_requests = self.events.requests.len() as u32;
        self.events.prompts.push(Prompt {
            timestamp: self.now,
            after_requests,
            ..Prompt::default()
        });
        self.next_request.follows_other_input = true;
        self.context_tokens += token_count;
        self
    }

    /// Adds `request_count` requests that make no tool call.
    pub fn add_responses(self, request_count: usize) -> SessionBuilder {
        (0..request_count).fold(self, |builder, _| builder.add_parallel_calls(&[]))
    }

    /// Adds one request for each of `calls`.
    pub fn add_calls(self, calls: &[ToolCall]) -> SessionBuilder {
        calls.iter().fold(self, |builder, &call| builder.add_parallel_calls(&[call]))
    }

    /// Adds one request that makes all of `calls`.
    pub fn add_parallel_calls(mut self, calls: &[ToolCall]) -> SessionBuilder {
        self.push_request(Purpose::Reply);
        calls.iter().for_each(|call| self.push_call(call));
        let longest_duration = calls.iter().map(|call| call.duration).max().unwrap_or(0);
        self.advance_clock(longest_duration + REQUEST_INTERVAL)
    }

    /// Adds a request that takes 30 seconds and compacts the context to `post_tokens`.
    pub fn add_compaction(mut self, post_tokens: u64) -> SessionBuilder {
        let (pre_tokens, duration) = (self.context_tokens, 30_000);
        self.push_request(Purpose::Compaction);
        self.now += duration;
        self.events.compactions.push(Compaction {
            timestamp: self.now,
            after_requests: self.events.requests.len() as u32,
            after_calls: self.events.calls.len() as u32,
            pre_tokens: Some(pre_tokens),
            post_tokens: Some(post_tokens),
            duration: Some(duration),
            ..Compaction::default()
        });
        SessionBuilder { context_tokens: post_tokens, cached_tokens: 0, ..self }
    }

    /// Adds `subagent`, whose result was received, with the id `agent-{index}`.
    pub fn add_subagent(mut self, subagent: SessionBuilder) -> SessionBuilder {
        let role = Role::Subagent(format!("agent-{}", self.subagents.len()));
        let events = AgentEvents { role, ..subagent.events };
        self.subagents.push(Agent { depth: 1, result_received: Some(true), events });
        self
    }

    /// Marks all events so far as inherited from the session that this one was forked from.
    pub fn mark_inherited(mut self) -> SessionBuilder {
        self.events.ancestor = Some("parent".into());
        self.events.requests.iter_mut().for_each(|request| request.inherited = true);
        self.events.calls.iter_mut().for_each(|call| call.inherited = true);
        self.events.compactions.iter_mut().for_each(|compaction| compaction.inherited = true);
        self.events.prompts.iter_mut().for_each(|prompt| prompt.inherited = true);
        self
    }

    pub fn build(self) -> Session {
        let main_agent = Agent { depth: 0, result_received: None, events: self.events };
        let agents: Vec<_> = [main_agent].into_iter().chain(self.subagents).collect();
        let timestamps = agents.iter().flat_map(|agent| agent.events.timestamps());
        Session {
            engine: Engine::ClaudeCode,
            id: "session".into(),
            project: "/shop".into(),
            project_slug: "-shop".into(),
            started_at: START_TIME,
            last_activity_at: timestamps.max().unwrap_or(START_TIME),
            agents,
            missing_agents: Vec::new(),
        }
    }

    fn push_request(&mut self, purpose: Purpose) {
        let gap = self.events.requests.last().map_or(0, |previous| self.now - previous.timestamp);
        let cache_read = if gap > self.cache_lifetime { 0 } else { self.cached_tokens };
        let written_tokens = self.context_tokens - cache_read;
        let (cache_write, cache_write_1h) =
            if self.cache_lifetime == HOUR { (0, written_tokens) } else { (written_tokens, 0) };
        self.events.requests.push(Request {
            timestamp: self.now,
            model: Some(self.events.interner.intern(self.model)),
            usage: Usage {
                input: 0,
                cache_read,
                cache_write,
                cache_write_1h,
                output: OUTPUT_TOKENS,
            },
            purpose,
            ..std::mem::take(&mut self.next_request)
        });
        self.cached_tokens = self.context_tokens;
        self.context_tokens += OUTPUT_TOKENS;
    }

    fn push_call(&mut self, call: &ToolCall) {
        let (interner, input_hash) = (&mut self.events.interner, Hash64::from_bytes(call.input));
        let file = matches!(call.class, ToolClass::Read | ToolClass::Edit)
            .then(|| FileAccess { path: interner.intern(call.input), class: call.class });
        let program = call.input.split(' ').next().filter(|_| call.class == ToolClass::Shell);
        self.events.calls.push(Call {
            request_index: self.events.requests.len() as u32 - 1,
            tool: interner.intern(call.tool),
            declared_class: call.class,
            effective_class: call.class,
            input_hash,
            files: file.into_iter().collect(),
            command: program
                .map(|program| Command { program: interner.intern(program), hash: input_hash }),
            is_polling: call.is_polling,
            timestamp: self.now,
            ended_at: (call.outcome != CallOutcome::Open).then_some(self.now + call.duration),
            outcome: call.outcome,
            result_bytes: (call.result_tokens * BYTES_PER_TOKEN) as u32,
            ..Call::default()
        });
        self.context_tokens += call.result_tokens;
    }
}
