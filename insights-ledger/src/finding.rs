//! Defines and validates the findings that agents report.

use insights_core::base::secrets::{mask, mask_fields};
use insights_core::base::text::format_integer;
use insights_core::base::time::Millis;
use insights_core::engine::Engine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::Error;

const MAX_NAME_CHARS: usize = 1000;
const MAX_TEXT_CHARS: usize = 20_000;

/// A problem, as described by the agent that encountered it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Account")]
pub struct FindingDescription {
    /// What kind of problem it is.
    pub category: Category,
    /// The problem in one sentence.
    pub title: String,
    /// The file that it is about.
    pub file: String,
    /// The line in that file.
    pub line: Option<u32>,
    /// What the agent was doing.
    #[serde(rename = "where")]
    pub activity: String,
    /// What happened.
    pub detail: Option<String>,
    /// Why it happened.
    pub cause: Option<String>,
    /// What would help.
    pub suggestion: Option<String>,
    /// The command that failed.
    pub command: Option<String>,
    /// Its first error line, exactly as printed.
    pub error: Option<String>,
    /// The name of the test that failed.
    pub test: Option<String>,
    /// The function or type concerned.
    pub symbol: Option<String>,
    /// The instruction that caused the problem.
    pub rule: Option<InstructionRef>,
}

/// What kind of problem a finding reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    /// An instruction is wrong, broken or missing.
    Context = 0,
    /// A script, hook or tool fails.
    Tooling = 1,
    /// A test fails intermittently.
    FlakyTest = 2,
    /// The machine lacks a dependency or resource.
    Environment = 3,
    /// Existing code is misleading.
    Codebase = 4,
    /// Anything else.
    #[default]
    Other = 5,
}

impl Category {
    /// Every category, indexed by its discriminant.
    pub const ALL: [Category; 6] = [
        Category::Context,
        Category::Tooling,
        Category::FlakyTest,
        Category::Environment,
        Category::Codebase,
        Category::Other,
    ];

    /// Returns the name used in JSON.
    pub fn name(self) -> &'static str {
        ["context", "tooling", "flaky-test", "environment", "codebase", "other"][self as usize]
    }

    pub(crate) fn from_number(number: u8) -> Category {
        Category::ALL.get(usize::from(number)).copied().unwrap_or_default()
    }
}

/// A reference to an instruction that caused a problem.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Rule")]
pub struct InstructionRef {
    /// The file that contains the instruction, or should contain it.
    pub path: String,
    /// The exact text of the instruction. It is optional for a missing instruction.
    pub quote: Option<String>,
    /// How the instruction fails.
    pub failure: InstructionFailure,
}

/// How an instruction fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "RuleFailure")]
pub enum InstructionFailure {
    /// The instruction states something false.
    Wrong,
    /// The procedure that it prescribes does not work.
    Broken,
    /// A needed instruction does not exist.
    Missing,
}

impl InstructionFailure {
    /// Returns the name used in JSON.
    pub fn name(self) -> &'static str {
        ["wrong", "broken", "missing"][self as usize]
    }
}

/// An agent's description of a problem, with its work item, time and session.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[schemars(rename = "Finding")]
pub struct ReportedFinding {
    /// The id of the finding, unique within its work item.
    pub id: String,
    /// The work item during which the problem occurred.
    pub item: String,
    /// The agent's description of the problem.
    #[serde(flatten)]
    pub description: FindingDescription,
    /// When it was recorded.
    pub recorded_at: Millis,
    /// The repository in which to fix the problem.
    pub repository: Option<String>,
    /// That repository's commit at the time.
    pub commit: Option<String>,
    /// The session in which the problem occurred.
    pub session: Option<SessionRef>,
    /// The event at which the problem began.
    pub started: Option<EventRef>,
    /// The event at which the problem ended.
    pub ended: Option<EventRef>,
    /// Whether the finding was mined from a transcript, and not reported by an agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mined: bool,
}

/// A reference to a session.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SessionRef {
    /// The session id.
    pub id: String,
    /// Its engine, if its transcript was found.
    pub engine: Option<Engine>,
}

/// A reference to an event in a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Mark")]
pub struct EventRef {
    /// The event id, such as `e118`, or `a5c9fb78:e42` in a subagent.
    pub event: String,
    /// The timestamp of the event.
    pub at: Millis,
}

impl ReportedFinding {
    /// Creates a finding after validating `id`, `item` and `description`, and masking the secrets
    /// in `description`.
    pub fn new(
        id: &str,
        item: &str,
        mut description: FindingDescription,
        now: Millis,
    ) -> Result<ReportedFinding, Error> {
        let (id, item) = (validate_required("id", id)?, validate_required("item", item)?);
        let FindingDescription {
            title,
            activity,
            file,
            detail,
            cause,
            suggestion,
            command,
            error,
            test,
            symbol,
            rule,
            ..
        } = &mut description;
        for (field_name, text) in [("title", title), ("where", activity), ("file", file)] {
            *text = validate_required(field_name, text)?;
        }
        for (field_name, text, max_chars) in [
            ("detail", detail, MAX_TEXT_CHARS),
            ("cause", cause, MAX_TEXT_CHARS),
            ("suggestion", suggestion, MAX_TEXT_CHARS),
            ("command", command, MAX_TEXT_CHARS),
            ("error", error, MAX_TEXT_CHARS),
            ("test", test, MAX_NAME_CHARS),
            ("symbol", symbol, MAX_NAME_CHARS),
        ] {
            *text = validate_optional(field_name, text.as_deref(), max_chars)?;
        }
        if let Some(rule) = rule {
            rule.path = mask(&validate_required("rule.path", &rule.path)?);
            rule.quote = validate_optional("rule.quote", rule.quote.as_deref(), MAX_TEXT_CHARS)?;
        }
        let description = mask_fields(&description);
        let (repository, commit, session, started, ended) = Default::default();
        Ok(ReportedFinding {
            id,
            item,
            description,
            recorded_at: now,
            repository,
            commit,
            session,
            started,
            ended,
            mined: false,
        })
    }

    /// Returns the milliseconds from `started` to `ended`, if both are set.
    pub fn duration_ms(&self) -> Option<Millis> {
        Some((self.ended.as_ref()?.at - self.started.as_ref()?.at).max(0))
    }
}

fn validate_required(field_name: &str, text: &str) -> Result<String, Error> {
    validate_optional(field_name, Some(text), MAX_NAME_CHARS)?
        .ok_or_else(|| Error::Invalid(format!("`{field_name}` is blank")))
}

/// Trims `text` and normalizes its line endings. Returns `None` if it is blank, and an error if it
/// is longer than `max_chars`.
pub(crate) fn validate_optional(
    field_name: &str,
    text: Option<&str>,
    max_chars: usize,
) -> Result<Option<String>, Error> {
    let text = text.map(str::trim).filter(|text| !text.is_empty());
    if text.is_some_and(|text| text.chars().nth(max_chars).is_some()) {
        let formatted_limit = format_integer(max_chars as u64);
        return Err(Error::Invalid(format!(
            "`{field_name}` is longer than the limit of {formatted_limit} characters"
        )));
    }
    Ok(text.map(|text| text.replace("\r\n", "\n")))
}

/// Converts `ms` to minutes, rounded to one decimal place.
pub(crate) fn ms_to_minutes(ms: f64) -> f64 {
    (ms / 6000.0).round() / 10.0
}
