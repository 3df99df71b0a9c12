//! Computes the report's statistics for one session.

use std::sync::LazyLock;

use insights_core::base::time::{MINUTE, Millis};
use insights_core::engine::Engine;
use insights_core::model::event::{AgentEvents, Call, CallOutcome, ToolClass};
use insights_core::model::session::{Agent, Session};
use insights_core::model::transcript_text::TranscriptTextKind;
use regex::Regex;
use serde::Serialize;

use super::Counter;

const LANGUAGES: &[(&str, &[&str])] = &[
    ("C", &["c", "h"]),
    ("C#", &["cs"]),
    ("C++", &["cc", "cpp", "cxx", "hpp"]),
    ("CSS", &["css", "scss"]),
    ("Dart", &["dart"]),
    ("Elixir", &["ex", "exs", "heex"]),
    ("Go", &["go"]),
    ("HTML", &["html"]),
    ("Java", &["java"]),
    ("JavaScript", &["js", "jsx", "mjs", "cjs"]),
    ("JSON", &["json", "jsonl"]),
    ("Kotlin", &["kt", "kts"]),
    ("Lua", &["lua"]),
    ("Markdown", &["md", "mdx"]),
    ("PHP", &["php"]),
    ("Python", &["py", "ipynb"]),
    ("Ruby", &["rb"]),
    ("Rust", &["rs"]),
    ("Scala", &["scala"]),
    ("Shell", &["sh", "bash", "zsh"]),
    ("SQL", &["sql"]),
    ("Svelte", &["svelte"]),
    ("Swift", &["swift"]),
    ("Terraform", &["tf"]),
    ("TOML", &["toml"]),
    ("TypeScript", &["ts", "tsx", "mts"]),
    ("Vue", &["vue"]),
    ("YAML", &["yaml", "yml"]),
];
const WEB_SEARCH_TOOLS: [&str; 5] =
    ["WebSearch", "web_search", "websearch", "google_web_search", "remote_web_search"];
const WEB_FETCH_TOOLS: [&str; 3] = ["WebFetch", "web_fetch", "webfetch"];
/// This limit is large because `git push` can follow a long commit message.
const MAX_COMMAND_BYTES: usize = 64 << 10;
/// A longer gap between events does not count as active time.
const IDLE_THRESHOLD: Millis = 30 * MINUTE;

/// The statistics of one session. Tool and token counts include its subagents.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    /// The session ID that the engine assigned.
    pub session_id: String,
    /// The engine that ran the session.
    pub engine: Engine,
    /// The session's project.
    pub project: String,
    /// The start time.
    pub started_at: Millis,
    /// The time from the first event to the last.
    pub duration_ms: Millis,
    /// The duration excluding gaps of more than 30 minutes.
    pub active_ms: Millis,
    /// The number of user messages.
    pub user_messages: u64,
    /// The number of the main agent's replies.
    pub assistant_messages: u64,
    /// Prompt tokens, including cached tokens.
    pub input_tokens: u64,
    /// Output tokens.
    pub output_tokens: u64,
    /// Call counts by tool.
    pub tools: Counter,
    /// File access counts by the file's language.
    pub languages: Counter,
    /// The number of `git commit` invocations in successful commands.
    pub git_commits: u64,
    /// The number of `git push` invocations in successful commands.
    pub git_pushes: u64,
    /// The number of turns that the user interrupted.
    pub interruptions: u64,
    /// Counts of failed or denied calls by cause.
    pub tool_errors: Counter,
    /// Whether the session started a subagent.
    pub uses_agents: bool,
    /// Whether the session called an MCP tool.
    pub uses_mcp: bool,
    /// Whether the session searched the web.
    pub uses_web_search: bool,
    /// Whether the session fetched a web page.
    pub uses_web_fetch: bool,
    /// Whether a transcript is deleted or unreadable, so that commits, pushes and interruptions may
    /// be undercounted.
    pub lacks_text: bool,
}

impl SessionSummary {
    pub(super) fn from_session(session: &Session) -> SessionSummary {
        let mut timestamps: Vec<_> =
            session.agents.iter().flat_map(|agent| agent.events.timestamps()).collect();
        timestamps.sort_unstable();
        let main_events = session.main_agent().map(|main_agent| &main_agent.events);
        let mut summary = SessionSummary {
            session_id: session.id.clone(),
            engine: session.engine,
            project: session.project.clone(),
            started_at: session.started_at,
            duration_ms: session.last_activity_at - session.started_at,
            active_ms: timestamps
                .array_windows()
                .map(|[a, b]| b - a)
                .filter(|&gap| gap <= IDLE_THRESHOLD)
                .sum(),
            user_messages: main_events.map_or(0, |events| events.own_prompts().count() as u64),
            assistant_messages: main_events.map_or(0, |events| events.turns().count() as u64),
            uses_agents: session.agents.iter().any(|agent| !agent.is_main()),
            ..SessionSummary::default()
        };
        for agent in &session.agents {
            summary.add_events(&agent.events);
            summary.add_text(agent);
        }
        summary
    }

    /// Returns `true` if the session is long enough for facet extraction.
    pub fn is_substantive(&self) -> bool {
        self.user_messages >= 2 && self.duration_ms >= MINUTE
    }

    fn add_events(&mut self, events: &AgentEvents) {
        for request in events.own_requests() {
            self.input_tokens += request.usage.prompt_tokens();
            self.output_tokens += request.usage.output;
            self.uses_web_search |= request.web_searches > 0;
        }
        for call in events.own_calls() {
            let tool = &events.interner[call.tool];
            self.tools.add(tool, 1);
            self.uses_agents |= call.declared_class == ToolClass::Spawn;
            self.uses_mcp |= tool.starts_with("mcp_");
            self.uses_web_search |= WEB_SEARCH_TOOLS.contains(&tool);
            self.uses_web_fetch |= WEB_FETCH_TOOLS.contains(&tool);
            for file_access in &call.files {
                let extension =
                    events.interner[file_access.path].rsplit_once('.').unwrap_or_default().1;
                let language =
                    LANGUAGES.iter().find(|(_, extensions)| extensions.contains(&extension));
                language.inspect(|(name, _)| self.languages.add(name, 1));
            }
        }
    }

    fn add_text(&mut self, agent: &Agent) {
        let events = &agent.events;
        let get_byte_limit = |kind| match kind {
            TranscriptTextKind::Call(call_index)
                if is_successful_command(&events.calls[call_index]) =>
            {
                MAX_COMMAND_BYTES
            }
            TranscriptTextKind::Result(call_index)
                if events.calls[call_index].outcome == CallOutcome::Failed =>
            {
                1000
            }
            TranscriptTextKind::Interrupted => usize::from(agent.is_main()),
            _ => 0,
        };
        let texts = insights_sessions::read_texts(events, None, &get_byte_limit);
        self.lacks_text |= texts.is_err();
        let mut errors = std::collections::HashMap::new();
        for entry in texts.unwrap_or_default() {
            match entry.kind {
                TranscriptTextKind::Call(_) => {
                    let [commits, pushes] = count_commits_and_pushes(&entry.text);
                    (self.git_commits, self.git_pushes) =
                        (self.git_commits + commits, self.git_pushes + pushes);
                }
                TranscriptTextKind::Result(call_index) => {
                    _ = errors.insert(events.calls[call_index].id, entry.text)
                }
                _ => self.interruptions += 1,
            }
        }
        for call in events
            .own_calls()
            .filter(|call| call.outcome == CallOutcome::Denied || events.has_failed(call))
        {
            self.tool_errors
                .add(classify_error(call, errors.get(&call.id).map_or("", |text| text)), 1);
        }
    }
}

fn is_successful_command(call: &Call) -> bool {
    call.declared_class == ToolClass::Shell && call.outcome == CallOutcome::Ok
}

fn classify_error(call: &Call, error: &str) -> &'static str {
    let error = error.to_lowercase();
    let contains_any = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    match () {
        () if call.outcome == CallOutcome::Denied => "Denied",
        () if call.effective_class.is_modifying()
            && contains_any(&["modified since", "changed since"]) =>
        {
            "File changed"
        }
        () if call.effective_class.is_modifying() => "Edit failed",
        () if call.declared_class == ToolClass::Shell => "Command failed",
        () if contains_any(&["exceeds maximum", "too large"]) => "File too large",
        () if contains_any(&["does not exist", "file not found", "no such file"]) => {
            "File not found"
        }
        () => "Other",
    }
}

/// Returns the numbers of `git commit` and `git push` invocations in `script`.
fn count_commits_and_pushes(script: &str) -> [u64; 2] {
    static QUOTED_STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"'[^']*'|"(?:[^"\\]|\\.)*""#).expect("the regex is valid"));
    static GIT_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^ *(?:(?:then|do|[A-Z_]+=[^ ]*) +)*git +(?:-[Cc] +[^ ]+ +|--[^ ]+ +)*(commit|push)(?: |$)").expect("the regex is valid")
    });
    let mut counts = [0, 0];
    if script.contains("git") && (script.contains("commit") || script.contains("push")) {
        let script = strip_heredocs(script);
        let code = QUOTED_STRING.replace_all(&script, "_");
        let statements = code
            .split(['\n', ';', '&', '|', '(', ')'])
            .filter(|statement| !statement.contains("--dry-run"));
        for captures in statements.filter_map(|statement| GIT_COMMAND.captures(statement)) {
            counts[usize::from(&captures[1] == "push")] += 1;
        }
    }
    counts
}

/// Returns `script` without the bodies of its here-documents, which are data and not commands.
fn strip_heredocs(script: &str) -> String {
    let (mut code, mut delimiter) = (String::new(), None);
    for line in script.lines() {
        if delimiter.is_none() {
            code.extend([line, "\n"]);
            let marker = line
                .split_once("<<")
                .map(|(_, rest)| rest.trim_start_matches(['-', ' ', '\'', '"']));
            delimiter = marker
                .and_then(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
                .filter(|word| !word.is_empty());
        } else if delimiter == Some(line.trim()) {
            delimiter = None;
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::count_commits_and_pushes;

    #[test]
    fn only_executed_git_commit_and_push_commands_are_counted() {
        for (script, expected) in [
            ("git add . && git commit -m 'then git push' && git -C 'a b' push", [1, 1]),
            (
                "git commit -m \"$(cat <<'EOF'\nIt's \"done\"\ngit push\nEOF\n)\"; git push origin main",
                [1, 1],
            ),
            ("git commit;git commit", [2, 0]),
            ("cat > notes <<EOF\ngit commit\nEOF", [0, 0]),
            ("echo git commit; git commit-tree x; git stash push; git push --dry-run", [0, 0]),
        ] {
            assert_eq!(count_commits_and_pushes(script), expected, "{script}");
        }
    }
}
