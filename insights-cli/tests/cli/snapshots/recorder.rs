//! Runs commands in a deterministic sandbox, and records their output in one normalized form.

use std::collections::HashMap;
use std::fmt::{self, Display, Write};
use std::fs;
use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;

use chrono::{DateTime, TimeDelta, Utc};
use regex::Regex;
use serde_json::Value;

use crate::sandbox::{CommandOutput, Sandbox, read_files_recursively, run_command};

/// The initial value of the clock. It is later than every event in `fixtures/`.
const START_TIME: &str = "2027-01-05T12:00:00Z";

/// Has the length of the path that it replaces, so that table columns stay aligned.
const HOME_PLACEHOLDER: &str = "/[SANDBOX_HOME]";

/// A line of JSON that is longer than this is wrapped.
const MAX_JSON_WIDTH: usize = 140;

/// A section of at least this size is recorded once, and referred to when it is repeated.
const MIN_DEDUPLICATED_BYTES: usize = 300;

/// Regular expressions for values that differ between executions, with their replacements.
const FILTERS: &[(&str, &str)] = &[
    (r"(?s)<style>.*?</style>", "<style>[STYLESHEET]</style>"),
    (r"\b(2027\d{4})-[0-9a-f]{6}\b", "$1-[RAND]"),
    (r"ins_[0-9a-f]{8}_[\w-]{43}", "[API_KEY]"),
    (r"ins_[0-9a-f]{8}", "[API_KEY_ID]"),
    (r"(127\.0\.0\.1:|cookie: insights-|--port )\d+", "$1[PORT]"),
    (r"/tmp/insights-[[:alnum:]]{6}\b", "/tmp/insights-[RAND]"),
    // The project slug and the ID of a flywheel pattern are derived from the home directory's path.
    (r"-tmp--tmp[[:alnum:]]{6}", "-[SANDBOX_HOME]"),
    (r"flywheel-[0-9a-f]{8}\b", "flywheel-[FIX_ID]"),
    // The size of the index depends on SQLite's page layout.
    (r"(?m)^(Size {12})\d+ kB$", "$1[SIZE]"),
    (r#"("formatVersion":\d+,"bytes":)\d+"#, r#"$1"[SIZE]""#),
];

/// A sandbox with a fixed clock, and the text of one snapshot.
pub struct Recorder {
    pub sandbox: Sandbox,
    now: DateTime<Utc>,
    text: String,
    /// The title of the entry that is being recorded.
    title: String,
    /// Maps the content of each large section to the location of its first occurrence.
    section_locations: HashMap<String, String>,
    recorded_call_count: usize,
}

impl Recorder {
    /// Creates a recorder with an empty home directory.
    pub fn new() -> Recorder {
        // `TMPDIR` is ignored, because the length of the path affects byte counts and column
        // widths.
        let mut sandbox = Sandbox::new_in("/tmp");
        sandbox.variables.push(("COLUMNS", "100".into()));
        // Fixes the command hashes.
        sandbox.write_file("own/command-v1.key", [7; 16]);
        let mut recorder = Recorder {
            sandbox,
            now: START_TIME.parse().unwrap(),
            text: String::new(),
            title: String::new(),
            section_locations: HashMap::new(),
            recorded_call_count: 0,
        };
        recorder.advance_clock(0);
        recorder
    }

    /// Creates a recorder with `fixtures/sample` in the directories of Claude Code and Codex.
    pub fn with_sample() -> Recorder {
        let recorder = Recorder::new();
        recorder.copy_fixture("sample/projects", ".claude/projects");
        recorder.copy_fixture("sample/sessions", ".codex/sessions");
        recorder
    }

    /// Copies a directory of `fixtures/`, and sets each modification time to the fixed clock.
    pub fn copy_fixture(&self, fixture: &str, destination: &str) {
        self.sandbox.copy_fixture(fixture, destination);
        for path in read_files_recursively(&self.sandbox.path(destination)).keys() {
            fs::File::open(path).unwrap().set_modified(SystemTime::from(self.now)).unwrap();
        }
    }

    pub fn advance_clock(&mut self, minutes: i64) {
        self.now += TimeDelta::minutes(minutes);
        self.set_variable("INSIGHTS_TEST_NOW", &self.now.to_rfc3339());
    }

    pub fn set_variable(&mut self, name: &'static str, value: &str) {
        self.sandbox.variables.retain(|(existing_name, _)| *existing_name != name);
        self.sandbox.variables.push((name, value.to_owned()));
    }

    /// Builds the command for `arguments`, which are split by shell quoting rules.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = self.sandbox.build_command("");
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// Runs a command that must succeed, and records neither its output nor its agent CLI calls.
    #[track_caller]
    pub fn run_setup(&mut self, arguments: &str) -> CommandOutput {
        let output = run_command(self.build_command(arguments), "").assert_exit_code(0);
        self.recorded_call_count = self.sandbox.read_agent_calls().len();
        output
    }

    pub fn record(&mut self, arguments: &str) -> CommandOutput {
        self.record_with_stdin(arguments, "")
    }

    /// Records each command twice: as given, and with `--json`.
    pub fn record_text_and_json(&mut self, commands: &[&str]) {
        for arguments in commands {
            self.record(arguments);
            self.record(&format!("{arguments} --json"));
        }
    }

    pub fn record_all(&mut self, commands: &[&str]) {
        for arguments in commands {
            self.record(arguments);
        }
    }

    pub fn record_with_stdin(&mut self, arguments: &str, stdin: &str) -> CommandOutput {
        let output = run_command(self.build_command(arguments), stdin);
        self.start_entry(&format!("$ insights {arguments}"));
        self.add_section("stdin", stdin);
        self.add_output(&output);
        output
    }

    /// Records a command on a pseudoterminal. See [`Sandbox::run_in_terminal`].
    pub fn record_in_terminal(&mut self, arguments: &str, inputs: &[(&str, &str)]) {
        let mut output = self.sandbox.run_in_terminal(arguments, inputs);
        output.stdout = output.stdout.replace("\r\n", "\n");
        self.start_entry(&format!("$ insights {arguments} (in a terminal, with {inputs:?})"));
        self.add_output(&output);
    }

    /// Records the content of the file at `path`, which is relative to the home directory.
    pub fn record_file(&mut self, path: &str) {
        self.start_entry(&format!("file {path}"));
        match fs::read_to_string(self.sandbox.path(path)) {
            Ok(content) => self.add_section("content", &content),
            Err(error) => self.add_section("error", &format!("{}\n", error.kind())),
        }
    }

    pub fn start_entry(&mut self, title: &str) {
        self.title = title.trim_end().to_owned();
        writeln!(self.text, "\n======== {}", self.title).unwrap();
    }

    /// Adds `output` and the agent CLI calls since the previous output to the current entry.
    pub fn add_output(&mut self, output: &CommandOutput) {
        writeln!(self.text, "-------- exit code: {}", output.exit_code).unwrap();
        self.add_section("stdout", &output.stdout);
        self.add_section("stderr", &output.stderr);

        let mut calls = self.sandbox.read_agent_calls().split_off(self.recorded_call_count);
        self.recorded_call_count += calls.len();
        // Concurrent calls are logged in an arbitrary order.
        calls.sort_by_key(|call| (call["probe"] == false, call["stdin"].to_string()));
        for (number, call) in (1..).zip(calls) {
            let invocation = format!(
                "{}\nworking directory: {}\nattachments disabled: {}\n",
                call["arguments"], call["workingDirectory"], call["attachmentsDisabled"]
            );
            self.add_section(&format!("agent call {number} arguments"), &invocation);
            self.add_section(
                &format!("agent call {number} stdin"),
                call["stdin"].as_str().unwrap(),
            );
        }
    }

    /// Adds a section to the current entry, unless `content` is empty.
    pub fn add_section(&mut self, label: &str, content: &str) {
        if content.is_empty() {
            return;
        }
        let content = self.normalize(content);
        if let Some(location) = self.section_locations.get(&content) {
            writeln!(self.text, "-------- {label}: identical to {location}").unwrap();
            return;
        }
        write!(self.text, "-------- {label}\n{}", SectionBody(&content)).unwrap();
        if content.len() >= MIN_DEDUPLICATED_BYTES {
            self.section_locations.insert(content, format!("{label} of `{}`", self.title));
        }
    }

    /// Compares the recorded text with `expected/{name}.snap`.
    pub fn assert_snapshot(self, name: &str) {
        assert_snapshot(name, &self.normalize(self.text.trim_start()));
    }

    /// Replaces paths and the product's version, and applies `FILTERS`.
    fn normalize(&self, text: &str) -> String {
        let home = self.sandbox.path("");
        let home = home.to_str().unwrap().trim_end_matches('/');
        assert_eq!(home.len(), HOME_PLACEHOLDER.len(), "unexpected length of {home}");
        let text = text
            .replace(env!("CARGO_BIN_EXE_insights"), "[EXECUTABLE]")
            .replace(home, HOME_PLACEHOLDER)
            .replace(env!("CARGO_PKG_VERSION"), "[VERSION]");
        COMPILED_FILTERS.iter().fold(text, |text, (pattern, replacement)| {
            pattern.replace_all(&text, *replacement).into_owned()
        })
    }
}

/// Filters are applied before JSON is wrapped and sections are deduplicated, because both depend on
/// the filtered values. `insta`'s own filters would run too late for that.
static COMPILED_FILTERS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    FILTERS.iter().map(|&(pattern, replacement)| (pattern.parse().unwrap(), replacement)).collect()
});

/// Compares `text` with `expected/{name}.snap`, without normalization.
pub fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!(
        {snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true},
        { insta::assert_snapshot!(name, text) }
    );
}

/// Displays a stream or file with long JSON lines wrapped and control characters escaped.
struct SectionBody<'a>(&'a str);

impl Display for SectionBody<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.0.split_terminator('\n') {
            // Wrapping is lossless: it applies only if the value serializes back to `line`.
            let value = serde_json::from_str::<Value>(line).ok().filter(|value| {
                line.len() > MAX_JSON_WIDTH && serde_json::to_string(value).unwrap() == line
            });
            match value {
                Some(value) => writeln!(formatter, "[one line] {}", wrap_json(&value, 0))?,
                None => {
                    writeln!(formatter, "{}", line.replace('\r', "[CR]").replace('\x1b', "[ESC]"))?
                }
            }
        }
        if !self.0.ends_with('\n') {
            writeln!(formatter, "[no final newline]")?;
        }
        Ok(())
    }
}

/// Formats `value` compactly, with line breaks between the members of each long object or array.
fn wrap_json(value: &Value, depth: usize) -> String {
    let compact = value.to_string();
    let (open, members, close): (_, Vec<_>, _) = match value {
        _ if compact.len() <= MAX_JSON_WIDTH => return compact,
        Value::Array(items) => {
            ('[', items.iter().map(|item| wrap_json(item, depth + 1)).collect(), ']')
        }
        Value::Object(object) => {
            let format_member = |(key, member): (&String, &Value)| {
                format!("{}:{}", Value::from(key.as_str()), wrap_json(member, depth + 1))
            };
            ('{', object.iter().map(format_member).collect(), '}')
        }
        _ => return compact,
    };
    let mut lines: Vec<String> = Vec::new();
    for member in members {
        match lines.last_mut() {
            Some(line) if line.len() + member.len() < MAX_JSON_WIDTH => {
                write!(line, ",{member}").unwrap();
            }
            _ => lines.push(member),
        }
    }
    let indentation = " ".repeat(depth + 1);
    format!("{open}\n{indentation}{}{close}", lines.join(&format!(",\n{indentation}")))
}
