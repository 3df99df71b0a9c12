//! Generates synthetic histories with known waste, for tests, the sample and benchmarks.
//!
//! A [`SessionPlan`] lists the steps of a session. A [`Simulator`] computes the token usage of each
//! request, and a [`TranscriptWriter`] writes it in one engine's format.

mod claude;
mod codex;
pub mod filler;
#[cfg(test)]
mod injected_waste_tests;
pub mod large;
pub mod sample;

use std::path::{Path, PathBuf};
use std::{fs, io};

use chrono::{DateTime, SecondsFormat};

use self::filler::Filler;

pub const MINUTE_MS: i64 = 60_000;
pub const DAY_MS: i64 = 24 * 60 * MINUTE_MS;
/// 2026-12-28, a Monday, at 09:00 UTC.
pub const START_MS: i64 = 1_798_448_400_000;

pub const OUTPUT_TOKENS: u64 = 150;
const PROMPT_TOKENS: u64 = 40;
const SUMMARY_TOKENS: u64 = 3000;
const STEP_MS: i64 = 6000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    Claude,
    Codex,
}

#[derive(Clone, Debug)]
pub struct SessionPlan {
    pub engine: Engine,
    /// The random seed for every ID in the session.
    pub seed: u64,
    pub project: String,
    pub start_ms: i64,
    pub startup_tokens: u64,
    pub has_hour_cache: bool,
    /// The number of skills that are listed and never used.
    pub unused_skill_count: usize,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// A user prompt after this many milliseconds of idle time.
    Prompt(i64),
    /// A request that makes one tool call, and the token count of the call's result.
    Call(Tool, u64),
    /// A request that ends the turn.
    Reply,
    SwitchModel,
    Compact,
    Subagent(Vec<Step>),
}

#[derive(Clone, Debug)]
pub enum Tool {
    Read(String),
    Edit { path: String, fails: bool },
    Run { command: String, fails: bool },
    Wait,
    Spawn(String),
}

impl SessionPlan {
    pub fn new(engine: Engine, seed: u64, steps: Vec<Step>) -> SessionPlan {
        let project = "/home/dev/shop".to_owned();
        let start_ms = START_MS + seed as i64 % 1000 * MINUTE_MS;
        SessionPlan {
            engine,
            seed,
            project,
            start_ms,
            startup_tokens: 18_000,
            has_hour_cache: false,
            unused_skill_count: 0,
            steps,
        }
    }

    /// Writes the session under `output_dir` in its engine's layout, and returns the number of
    /// bytes written.
    pub fn write(&self, output_dir: &Path, filler: &Filler) -> io::Result<u64> {
        let mut ids = IdGenerator(fastrand::Rng::with_seed(self.seed));
        let session_id = ids.generate_uuid(self.start_ms);
        let mut simulator = Simulator {
            plan: self,
            session_id: &session_id,
            filler,
            ids,
            timestamp_ms: self.start_ms,
            files: Vec::new(),
        };
        simulator.simulate_agent(None, &self.steps);
        let mut byte_count = 0;
        for (path, content) in simulator.files {
            let path = output_dir.join(path);
            fs::create_dir_all(path.parent().unwrap_or(output_dir))?;
            byte_count += content.len() as u64;
            fs::write(path, content)?;
        }
        Ok(byte_count)
    }
}

struct IdGenerator(fastrand::Rng);

impl IdGenerator {
    fn generate_hex(&mut self, digit_count: usize) -> String {
        (0..digit_count).map(|_| self.0.digit(16)).collect()
    }

    fn generate_uuid(&mut self, timestamp_ms: i64) -> String {
        format!(
            "{:08x}-{:04x}-7{}-8{}-{}",
            timestamp_ms >> 16,
            timestamp_ms & 0xffff,
            self.generate_hex(3),
            self.generate_hex(3),
            self.generate_hex(12)
        )
    }
}

#[derive(Clone, Copy)]
struct RequestUsage {
    cache_read_tokens: u64,
    uncached_tokens: u64,
    output_tokens: u64,
    uses_alternate_model: bool,
}

/// Writes one agent's transcript in one engine's format.
trait TranscriptWriter {
    fn write_prompt(&mut self, simulator: &mut Simulator);
    /// Writes a request and its response. `call` is the ID and tool of the call that the response
    /// makes, if any.
    fn write_request(
        &mut self,
        simulator: &mut Simulator,
        request_usage: RequestUsage,
        call: Option<(&str, &Tool)>,
    );
    fn write_result(&mut self, simulator: &mut Simulator, id: &str, tool: &Tool, tokens: u64);
    fn write_compaction(&mut self, simulator: &mut Simulator, request_usage: RequestUsage);
    fn finish(self: Box<Self>, simulator: &mut Simulator);
}

/// Executes a [`SessionPlan`], and collects the generated files.
struct Simulator<'a> {
    plan: &'a SessionPlan,
    session_id: &'a str,
    filler: &'a Filler,
    ids: IdGenerator,
    timestamp_ms: i64,
    files: Vec<(PathBuf, String)>,
}

impl Simulator<'_> {
    fn format_timestamp(&self) -> String {
        DateTime::from_timestamp_millis(self.timestamp_ms)
            .unwrap_or_default()
            .to_rfc3339_opts(SecondsFormat::Millis, true)
    }

    /// Returns about `tokens` tokens of JSON-escaped filler text.
    fn sample_text(&mut self, tokens: u64) -> &str {
        self.filler.sample_text(&mut self.ids.0, tokens)
    }

    /// Simulates `steps` for one agent. For a subagent, `subagent` is its ID and the ID of the call
    /// that spawned it.
    fn simulate_agent(&mut self, subagent: Option<(&str, &str)>, steps: &[Step]) {
        let mut writer: Box<dyn TranscriptWriter> = match self.plan.engine {
            Engine::Claude => Box::new(claude::Writer::new(self, subagent)),
            Engine::Codex => Box::new(codex::Writer::new(self, subagent)),
        };
        let cache_ttl_ms = if self.plan.has_hour_cache { 60 * MINUTE_MS } else { 5 * MINUTE_MS };
        let (mut context_tokens, mut cached_tokens, mut cached_at, mut uses_alternate_model) =
            (self.plan.startup_tokens, 0, self.timestamp_ms, false);
        for step in steps {
            self.timestamp_ms += STEP_MS;
            let cache_read_tokens =
                if self.timestamp_ms - cached_at > cache_ttl_ms { 0 } else { cached_tokens };
            let request_usage = RequestUsage {
                cache_read_tokens,
                uncached_tokens: context_tokens - cache_read_tokens,
                output_tokens: OUTPUT_TOKENS,
                uses_alternate_model,
            };
            let requested_at = self.timestamp_ms;
            let result_tokens = match step {
                Step::Prompt(idle_ms) => {
                    self.timestamp_ms += idle_ms;
                    context_tokens += PROMPT_TOKENS;
                    writer.write_prompt(self);
                    continue;
                }
                Step::SwitchModel => {
                    (cached_tokens, uses_alternate_model) = (0, !uses_alternate_model);
                    continue;
                }
                Step::Compact => {
                    writer.write_compaction(
                        self,
                        RequestUsage { output_tokens: SUMMARY_TOKENS, ..request_usage },
                    );
                    (cached_tokens, cached_at) = (self.plan.startup_tokens, self.timestamp_ms);
                    context_tokens = cached_tokens + SUMMARY_TOKENS;
                    continue;
                }
                Step::Reply => {
                    writer.write_request(self, request_usage, None);
                    0
                }
                Step::Call(tool, tokens) => {
                    self.simulate_call(&mut *writer, request_usage, tool, *tokens, &[])
                }
                Step::Subagent(steps) => {
                    let id = match self.plan.engine {
                        Engine::Claude => format!("a{}", self.ids.generate_hex(16)),
                        Engine::Codex => self.ids.generate_uuid(self.timestamp_ms),
                    };
                    self.simulate_call(&mut *writer, request_usage, &Tool::Spawn(id), 400, steps)
                }
            };
            (cached_tokens, cached_at) = (context_tokens, requested_at);
            context_tokens += OUTPUT_TOKENS + result_tokens;
        }
        writer.finish(self);
    }

    fn simulate_call(
        &mut self,
        writer: &mut dyn TranscriptWriter,
        request_usage: RequestUsage,
        tool: &Tool,
        tokens: u64,
        subagent_steps: &[Step],
    ) -> u64 {
        let id = format!("toolu_{}", self.ids.generate_hex(22));
        writer.write_request(self, request_usage, Some((&id, tool)));
        if let Tool::Spawn(agent_id) = tool {
            self.simulate_agent(Some((agent_id, &id)), subagent_steps);
        }
        self.timestamp_ms += if matches!(tool, Tool::Wait) { 20_000 } else { 500 };
        writer.write_result(self, &id, tool, tokens);
        tokens
    }
}

/// Returns three steps without waste: a read and an edit of the file for `number`, and a test run.
pub fn build_task(project: &str, number: usize, tokens: u64) -> [Step; 3] {
    let path = format!("{project}/src/part_{number}.rs");
    [
        Step::Call(Tool::Read(path.clone()), tokens),
        Step::Call(Tool::Edit { path, fails: false }, 60),
        Step::Call(Tool::Run { command: "cargo test".to_owned(), fails: false }, tokens / 3),
    ]
}
