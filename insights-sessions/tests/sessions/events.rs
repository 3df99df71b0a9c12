//! Snapshots of the events that each engine's parser produces from `fixtures/`.
//!
//! Labels and values are spelled out here, so renaming a Rust type, field or variant does not
//! change a snapshot. A field is omitted if it is `None`, `false`, a zero count or the default
//! variant.
//!
//! After an intended change, run
//! `INSTA_UPDATE=always cargo test --workspace --test sessions events` and review the diff of
//! `snapshots/`.

use std::fmt::{Display, Write};
use std::path::Path;

use chrono::{DateTime, SecondsFormat};
use insights_core::base::hash::Hash64;
use insights_core::base::time::Millis;
use insights_core::model::event::{
    AgentEvents, Call, CallOutcome, Compaction, CompactionTrigger, ExtensionKind, Purpose,
    ReportedCost, Request, RequestOwner, Role, SourceLocation, Speed, Symbol, ToolClass,
};
use insights_core::model::session::{Agent, Session};
use insights_core::model::transcript_text::TranscriptTextKind;
use insights_sessions::read_texts;

use crate::home::{FIXTURES, Home, load_path};

/// The number of characters of each transcript text that a snapshot shows.
const TEXT_PREFIX_CHARS: usize = 48;

#[test]
fn claude() {
    assert_events_snapshot("claude", &Path::new(FIXTURES).join("claude/projects"));
}

#[test]
fn codex() {
    assert_events_snapshot("codex", &Path::new(FIXTURES).join("codex/sessions"));
}

#[test]
fn copilot() {
    assert_events_snapshot("copilot", &Path::new(FIXTURES).join("copilot"));
}

#[test]
fn gemini() {
    assert_events_snapshot("gemini", &Path::new(FIXTURES).join("gemini"));
}

#[test]
fn kiro() {
    assert_events_snapshot("kiro", &Path::new(FIXTURES).join("kiro"));
}

#[test]
fn opencode() {
    let home = Home::new();
    home.restore_opencode_database();
    assert_events_snapshot("opencode", &home.path(".local/share/opencode"));
}

fn assert_events_snapshot(engine: &str, directory: &Path) {
    let directory = dunce::canonicalize(directory).unwrap();
    let result = load_path(&directory);
    assert_eq!(result.warnings, []);
    let text: String = result.sessions.iter().map(format_session).collect();
    let text = text.replace(directory.to_str().unwrap(), "[ROOT]");
    insta::with_settings!(
        {prepend_module_to_snapshot => false, omit_expression => true},
        { insta::assert_snapshot!(format!("events_{engine}"), text.trim()) }
    );
}

/// Builds one line of `label=value` pairs.
struct Line(String);

impl Line {
    fn new(prefix: &str) -> Line {
        Line(prefix.to_owned())
    }

    fn field(mut self, label: &str, value: impl Display) -> Line {
        write!(self.0, " {label}={value}").unwrap();
        self
    }

    fn optional(self, label: &str, value: Option<impl Display>) -> Line {
        match value {
            Some(value) => self.field(label, value),
            None => self,
        }
    }

    fn count(self, label: &str, count: impl Into<u64>) -> Line {
        self.optional(label, Some(count.into()).filter(|&count| count > 0))
    }

    fn flag(mut self, label: &str, is_set: bool) -> Line {
        if is_set {
            write!(self.0, " {label}").unwrap();
        }
        self
    }

    fn finish(self) -> String {
        self.0 + "\n"
    }
}

fn format_session(session: &Session) -> String {
    let mut text = Line::new("\nsession")
        .field("id", &session.id)
        .field("engine", serde_json::to_value(session.engine).unwrap())
        .field("project", &session.project)
        .field("slug", &session.project_slug)
        .field("start", format_timestamp(session.started_at))
        .field("last_activity", format_timestamp(session.last_activity_at))
        .finish();
    for (file, line) in &session.missing_agents {
        text += &Line::new("  missing_agent").field("file", file).field("line", line).finish();
    }
    text.extend(session.agents.iter().map(|agent| format_agent(agent, session.started_at)));
    text
}

fn format_agent(agent: &Agent, session_start: Millis) -> String {
    let events = &agent.events;
    let mut formatter = EventFormatter { events, session_start, files: Vec::new() };
    let role = match &events.role {
        Role::Main => "main".to_owned(),
        Role::Subagent(id) => format!("subagent:{id}"),
        Role::Auxiliary(id) => format!("auxiliary:{id}"),
    };
    let header = Line::new("  agent")
        .field("role", role)
        .field("engine", serde_json::to_value(events.engine).unwrap())
        .field("session", &events.session_id)
        .count("depth", agent.depth)
        .optional("result_received", agent.result_received)
        .optional("ancestor", events.ancestor.as_ref())
        .optional("spawned_by", events.spawned_by.map(format_hash))
        .optional("alias", events.alias.as_ref())
        .optional("type", events.agent_type.as_ref())
        .optional("cwd", events.working_dir.as_ref())
        .optional("remote", events.remote_hash.map(format_hash))
        .optional("branch", events.branch.as_ref())
        .optional("version", events.version.as_ref())
        .optional("context_window", events.context_window)
        .optional("opened", events.opened_at.map(|time| formatter.format_time(time)))
        .optional("headless", events.is_headless)
        .flag("investigation", events.is_investigation)
        .flag("ended", events.ended)
        .count("damaged_lines", events.invalid_line_count)
        .finish();
    let body = formatter.format_events() + &formatter.format_texts();
    let files: String = (formatter.files.iter().enumerate())
        .map(|(index, &file)| format!("    file f{index}={}\n", &events.interner[file]))
        .collect();
    header + &files + &body
}

struct EventFormatter<'a> {
    events: &'a AgentEvents,
    session_start: Millis,
    /// The transcripts that the formatted events refer to, in order of first use.
    files: Vec<Symbol>,
}

impl EventFormatter<'_> {
    fn format_events(&mut self) -> String {
        let (events, mut text) = (self.events, String::new());
        for prompt in &events.prompts {
            text += &Line::new("    prompt")
                .field("id", format_hash(prompt.id))
                .flag("inherited", prompt.inherited)
                .field("time", self.format_time(prompt.timestamp))
                .field("after_requests", prompt.after_requests)
                .field("source", self.format_location(prompt.location))
                .finish();
        }
        text.extend(events.requests.iter().map(|request| self.format_request(request)));
        text.extend(events.calls.iter().map(|call| self.format_call(call)));
        text.extend(events.compactions.iter().map(|event| self.format_compaction(event)));
        for spawn in &events.spawns {
            text += &Line::new("    spawn")
                .field("call", format_hash(spawn.call_id))
                .optional("agent", self.resolve_symbol(spawn.agent))
                .optional("type", self.resolve_symbol(spawn.agent_type))
                .flag("pending", spawn.pending)
                .finish();
        }
        let extensions: Vec<_> = (events.loaded_extensions.iter())
            .map(|extension| {
                let kind = match extension.kind {
                    ExtensionKind::Skill => "skill",
                    ExtensionKind::Mcp => "mcp",
                };
                format!("{kind}:{}={}", &events.interner[extension.name], extension.bytes)
            })
            .collect();
        if !extensions.is_empty() {
            writeln!(text, "    extension_bytes {}", extensions.join(" ")).unwrap();
        }
        text
    }

    fn format_request(&mut self, request: &Request) -> String {
        let owner = request.owner.map(|owner| match owner {
            RequestOwner::Session(id) => format_hash(id),
            RequestOwner::Ancestor => "ancestor".to_owned(),
        });
        let speed = match request.speed {
            Speed::Standard => None,
            Speed::Fast => Some("fast"),
            Speed::Ultrafast => Some("ultrafast"),
        };
        let purpose = match request.purpose {
            Purpose::Reply => None,
            Purpose::Compaction => Some("compaction"),
            Purpose::Advisor => Some("advisor"),
            Purpose::Other => Some("other"),
            Purpose::Aggregate => Some("sum"),
        };
        let reported_cost = request.reported_cost.map(|cost| match cost {
            ReportedCost::Usd(amount) => format!("usd:{amount}"),
            ReportedCost::Credits(amount) => format!("credits:{amount}"),
        });
        Line::new("    request")
            .field("id", format_hash(request.id))
            .optional("global_id", request.global_id.map(format_hash))
            .optional("owner", owner)
            .optional("counters", request.totals_hash.map(format_hash))
            .flag("inherited", request.inherited)
            .field("time", self.format_time(request.timestamp))
            .optional("model", self.resolve_symbol(request.model))
            .count("input", request.usage.input)
            .count("cache_read", request.usage.cache_read)
            .count("cache_write", request.usage.cache_write)
            .count("cache_write_1h", request.usage.cache_write_1h)
            .count("output", request.usage.output)
            .flag("lower_bound", request.is_lower_bound)
            .optional("speed", speed)
            .flag("regional", request.regional)
            .count("web_searches", request.web_searches)
            .optional("purpose", purpose)
            .optional("miss_reason", self.resolve_symbol(request.cache_miss_reason))
            .flag("follows_other_input", request.follows_other_input)
            .optional("limit_used", request.rate_limit_percent)
            .optional("reported_cost", reported_cost)
            .field("source", self.format_location(request.location))
            .finish()
    }

    fn format_call(&mut self, call: &Call) -> String {
        let symbols = &self.events.interner;
        let outcome = match call.outcome {
            CallOutcome::Open => "open",
            CallOutcome::Ok => "ok",
            CallOutcome::Failed => "failed",
            CallOutcome::Denied => "denied",
            CallOutcome::Interrupted => "interrupted",
        };
        let (first_line, line_count) = call.line_range;
        let line = Line::new("    call")
            .field("id", format_hash(call.id))
            .field("request", call.request_index)
            .flag("inherited", call.inherited)
            .field("tool", &symbols[call.tool])
            .field("class", format_tool_class(call.declared_class))
            .field("effective_class", format_tool_class(call.effective_class))
            .field("input", format_hash(call.input_hash));
        (call.files.iter())
            .fold(line, |line, file| line.field(format_tool_class(file.class), &symbols[file.path]))
            .count("first_line", first_line)
            .count("line_count", line_count)
            .optional("program", call.command.map(|command| &symbols[command.program]))
            .optional("command", call.command.map(|command| format_hash(command.hash)))
            .optional("skill", self.resolve_symbol(call.skill))
            .flag("waits", call.is_polling)
            .field("time", self.format_time(call.timestamp))
            .optional("end", call.ended_at.map(|time| self.format_time(time)))
            .field("outcome", outcome)
            .count("result_bytes", call.result_bytes)
            .field("source", self.format_location(call.location))
            .finish()
    }

    fn format_compaction(&mut self, compaction: &Compaction) -> String {
        let trigger = match compaction.trigger {
            CompactionTrigger::Auto => "auto",
            CompactionTrigger::Manual => "manual",
            CompactionTrigger::Engine => "engine",
        };
        Line::new("    compaction")
            .field("id", format_hash(compaction.id))
            .flag("inherited", compaction.inherited)
            .field("time", self.format_time(compaction.timestamp))
            .field("after_requests", compaction.after_requests)
            .field("after_calls", compaction.after_calls)
            .field("trigger", trigger)
            .optional("tokens_before", compaction.pre_tokens)
            .optional("tokens_after", compaction.post_tokens)
            .optional("duration_ms", compaction.duration)
            .field("source", self.format_location(compaction.location))
            .finish()
    }

    /// Formats the transcript text that is read on demand, as a length and a prefix.
    fn format_texts(&self) -> String {
        let mut output = String::new();
        for text in read_texts(self.events, None, &|_| usize::MAX).unwrap() {
            let kind = match text.kind {
                TranscriptTextKind::Prompt => "prompt".to_owned(),
                TranscriptTextKind::Reply => "response".to_owned(),
                TranscriptTextKind::Call(index) => format!("call:{index}"),
                TranscriptTextKind::Result(index) => format!("result:{index}"),
                TranscriptTextKind::Error => "error".to_owned(),
                TranscriptTextKind::Interrupted => "interrupted".to_owned(),
                TranscriptTextKind::PlanMode(is_enabled) => format!("plan_mode:{is_enabled}"),
            };
            let prefix: String = text.text.chars().take(TEXT_PREFIX_CHARS).collect();
            output += &Line::new("    text")
                .field("kind", kind)
                .field("time", self.format_time(text.timestamp))
                .field("bytes", text.text.len())
                .field("prefix", serde_json::Value::from(prefix))
                .finish();
        }
        output
    }

    fn resolve_symbol(&self, symbol: Option<Symbol>) -> Option<&str> {
        symbol.map(|symbol| &self.events.interner[symbol])
    }

    /// Formats `timestamp` as milliseconds since the start of the session.
    fn format_time(&self, timestamp: Millis) -> String {
        format!("{:+}", timestamp - self.session_start)
    }

    /// Formats `location` as `f{file index}:{line}@{byte offset}`.
    fn format_location(&mut self, location: SourceLocation) -> String {
        if !self.files.contains(&location.file) {
            self.files.push(location.file);
        }
        let index = self.files.iter().position(|&file| file == location.file).unwrap();
        format!("f{index}:{}@{}", location.line, location.offset)
    }
}

fn format_tool_class(class: ToolClass) -> &'static str {
    match class {
        ToolClass::Read => "read",
        ToolClass::Write => "write",
        ToolClass::Edit => "edit",
        ToolClass::Search => "search",
        ToolClass::Shell => "shell",
        ToolClass::Spawn => "spawn",
        ToolClass::Other => "other",
    }
}

/// Formats the high 32 bits of `hash`, which suffice to detect a change.
fn format_hash(hash: Hash64) -> String {
    format!("{:08x}", hash.0 >> 32)
}

fn format_timestamp(timestamp: Millis) -> String {
    DateTime::from_timestamp_millis(timestamp).unwrap().to_rfc3339_opts(SecondsFormat::Millis, true)
}
