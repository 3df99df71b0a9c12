//! Defines the frozen layout of format 1's `events` blob. Postcard stores neither field names nor
//! numbers, so the order and types of these fields must never change.
//!
//! Each field has the CBOR number of the same field in the current types, so encoding one of these
//! types gives a blob of the current format.

use insights_core::model::event::CallOutcome;
use minicbor::Encode;
use serde::Deserialize;

use crate::parse::shell::could_be_password;

/// The index of a variant in an enum without data. Postcard and CBOR both store it as an integer.
type VariantIndex = u32;
/// An index into `AgentEvents::interner`.
type Symbol = u32;

/// A 64-bit hash, which was stored as the bits of a float.
#[derive(Clone, Copy, Deserialize, Encode)]
#[serde(from = "f64")]
#[cbor(transparent)]
struct Hash64(u64);

impl From<f64> for Hash64 {
    fn from(bits: f64) -> Hash64 {
        Hash64(bits.to_bits())
    }
}

#[derive(Deserialize, Encode)]
pub(super) struct ParsedTranscript {
    #[n(0)]
    kind: VariantIndex,
    #[n(1)]
    threads: Vec<AgentEvents>,
    #[n(2)]
    parse_errors: ParseErrors,
    #[n(3)]
    unfinished_line: Option<u32>,
}

#[derive(Deserialize, Encode)]
struct ParseErrors {
    #[n(0)]
    first: Vec<(u32, String)>,
    #[n(1)]
    lines: u32,
}

#[derive(Deserialize, Encode)]
struct AgentEvents {
    #[n(0)]
    engine: VariantIndex,
    #[n(1)]
    session_id: String,
    #[n(2)]
    role: Role,
    #[n(3)]
    ancestor: Option<String>,
    #[n(4)]
    spawned_by: Option<Hash64>,
    #[n(5)]
    alias: Option<String>,
    #[n(6)]
    agent_type: Option<String>,
    #[n(7)]
    working_dir: Option<String>,
    #[n(8)]
    remote_hash: Option<Hash64>,
    #[n(9)]
    branch: Option<String>,
    #[n(10)]
    version: Option<String>,
    #[n(11)]
    context_window: Option<u64>,
    #[n(12)]
    opened_at: Option<i64>,
    #[n(13)]
    is_headless: Option<bool>,
    #[n(14)]
    is_investigation: bool,
    #[n(15)]
    ended: bool,
    #[n(16)]
    invalid_line_count: u32,
    #[n(17)]
    interner: Vec<String>,
    #[n(18)]
    requests: Vec<Request>,
    #[n(19)]
    calls: Vec<Call>,
    #[n(20)]
    spawns: Vec<Spawn>,
    #[n(21)]
    compactions: Vec<Compaction>,
    #[n(22)]
    prompts: Vec<Prompt>,
    #[n(23)]
    loaded_extensions: Vec<LoadedExtension>,
}

#[derive(Deserialize, Encode)]
#[cbor(flat)]
enum Role {
    #[n(0)]
    Main,
    #[n(1)]
    Subagent(#[n(0)] String),
    #[n(2)]
    Auxiliary(#[n(0)] String),
}

#[derive(Deserialize, Encode)]
struct SourceLocation {
    #[n(0)]
    file: Symbol,
    #[n(1)]
    line: u32,
    #[n(2)]
    offset: u64,
}

#[derive(Deserialize, Encode)]
struct Request {
    #[n(0)]
    id: Hash64,
    #[n(1)]
    global_id: Option<Hash64>,
    #[n(2)]
    owner: Option<RequestOwner>,
    #[n(3)]
    totals_hash: Option<Hash64>,
    #[n(4)]
    inherited: bool,
    #[n(5)]
    timestamp: i64,
    #[n(6)]
    model: Option<Symbol>,
    #[n(7)]
    usage: Usage,
    #[n(8)]
    is_lower_bound: bool,
    #[n(9)]
    speed: VariantIndex,
    #[n(10)]
    regional: bool,
    #[n(11)]
    web_searches: u32,
    #[n(12)]
    purpose: VariantIndex,
    #[n(13)]
    cache_miss_reason: Option<Symbol>,
    #[n(14)]
    follows_other_input: bool,
    #[n(15)]
    rate_limit_percent: Option<f32>,
    #[n(16)]
    reported_cost: Option<ReportedCost>,
    #[n(17)]
    location: SourceLocation,
}

#[derive(Deserialize, Encode)]
#[cbor(flat)]
enum RequestOwner {
    #[n(0)]
    Session(#[n(0)] Hash64),
    #[n(1)]
    Ancestor,
}

#[derive(Deserialize, Encode)]
struct Usage {
    #[n(0)]
    input: u64,
    #[n(1)]
    cache_read: u64,
    #[n(2)]
    cache_write: u64,
    #[n(3)]
    cache_write_1h: u64,
    #[n(4)]
    output: u64,
}

#[derive(Deserialize, Encode)]
#[cbor(flat)]
enum ReportedCost {
    #[n(0)]
    Usd(#[n(0)] f64),
    #[n(1)]
    Credits(#[n(0)] f64),
}

#[derive(Deserialize, Encode)]
struct Call {
    #[n(0)]
    id: Hash64,
    #[n(1)]
    request_index: u32,
    #[n(2)]
    inherited: bool,
    #[n(3)]
    tool: Symbol,
    #[n(4)]
    declared_class: VariantIndex,
    #[n(5)]
    effective_class: VariantIndex,
    #[n(6)]
    input_hash: Hash64,
    #[n(7)]
    files: Vec<FileAccess>,
    #[n(8)]
    line_range: (u32, u32),
    #[n(9)]
    command: Option<Command>,
    #[n(10)]
    skill: Option<Symbol>,
    #[n(11)]
    is_polling: bool,
    #[n(12)]
    timestamp: i64,
    #[n(13)]
    ended_at: Option<i64>,
    #[n(14)]
    outcome: VariantIndex,
    #[n(15)]
    result_bytes: u32,
    #[n(16)]
    location: SourceLocation,
}

#[derive(Deserialize, Encode)]
struct FileAccess {
    #[n(0)]
    path: Symbol,
    #[n(1)]
    class: VariantIndex,
}

#[derive(Deserialize, Encode)]
struct Command {
    #[n(0)]
    program: Symbol,
    #[n(1)]
    hash: Hash64,
}

#[derive(Deserialize, Encode)]
struct Spawn {
    #[n(0)]
    call_id: Hash64,
    #[n(1)]
    agent: Option<Symbol>,
    #[n(2)]
    agent_type: Option<Symbol>,
    #[n(3)]
    pending: bool,
}

#[derive(Deserialize, Encode)]
struct Compaction {
    #[n(0)]
    id: Hash64,
    #[n(1)]
    inherited: bool,
    #[n(2)]
    timestamp: i64,
    #[n(3)]
    after_requests: u32,
    #[n(4)]
    after_calls: u32,
    #[n(5)]
    trigger: VariantIndex,
    #[n(6)]
    pre_tokens: Option<u64>,
    #[n(7)]
    post_tokens: Option<u64>,
    #[n(8)]
    duration: Option<i64>,
    #[n(9)]
    location: SourceLocation,
}

#[derive(Deserialize, Encode)]
struct Prompt {
    #[n(0)]
    id: Hash64,
    #[n(1)]
    inherited: bool,
    #[n(2)]
    timestamp: i64,
    #[n(3)]
    after_requests: u32,
    #[n(4)]
    location: SourceLocation,
}

#[derive(Deserialize, Encode)]
struct LoadedExtension {
    #[n(0)]
    kind: VariantIndex,
    #[n(1)]
    name: Symbol,
    #[n(2)]
    bytes: u32,
}

impl ParsedTranscript {
    /// Masks each program name that could be a password and never ran successfully in its agent.
    /// Format 1 stored the first word of any command as its program, even a mistyped password.
    pub fn mask_programs(&mut self) {
        for AgentEvents { calls, interner, .. } in &mut self.threads {
            let mut has_succeeded = std::collections::BTreeMap::<Symbol, bool>::new();
            for call in calls.iter() {
                if let Some(command) = &call.command {
                    *has_succeeded.entry(command.program).or_default() |=
                        call.outcome == CallOutcome::Ok as VariantIndex;
                }
            }
            for (program, _) in has_succeeded.into_iter().filter(|(_, succeeded)| !succeeded) {
                if let Some(name) =
                    interner.get_mut(program as usize).filter(|n| could_be_password(n))
                {
                    // Interned strings must be unique within an agent.
                    *name = format!("masked-{program}");
                }
            }
        }
    }
}
