//! The JSON that a host passes in. An unknown key is an error.

use std::path::PathBuf;
use std::str::FromStr;

use insights_app::{AgentChoice, App, DataDirs, Policy, Query, Source};
use insights_core::model::finding::FindingSet;
use insights_core::protocol::agent_deck;
use insights_core::protocol::investigation::InvestigationMode;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::reply::{FfiResult, InsightsReply, invalid_argument_error};

/// The options for creating a handle.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// Whether a key is needed. An issuer that is built into the library overrides this.
    license: LicensePolicy,
    /// A licence key that overrides the one in the settings directory. The keychain is never
    /// accessed.
    license_key: Option<String>,
    /// One directory for settings and data, instead of the user's default directories.
    home: Option<PathBuf>,
    /// The search path for agent CLIs, instead of `PATH`.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum LicensePolicy {
    /// No key is needed.
    Open,
    /// A key is needed from the issuer with this public key.
    Issuer(String),
}

impl Options {
    pub(crate) fn into_app(self) -> FfiResult<App> {
        let issuer =
            if let LicensePolicy::Issuer(key) = &self.license { Some(&**key) } else { None };
        let policy =
            Policy::new(issuer).map_err(|error| invalid_argument_error("license", error))?;
        let home = self
            .home
            .map(std::path::absolute)
            .transpose()
            .map_err(|error| invalid_argument_error("home", error))?;
        let mut app = App::for_current_user(home.map(DataDirs::from_directory), policy)?;
        app.license_key = self.license_key;
        app.search_path = self.path.map_or(app.search_path, Into::into);
        Ok(app)
    }
}

/// Selects the sessions that a call reads. The keys are the command line's options.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// The start of the period: `12h`, `7d`, a date, an instant or `all`.
    since: Option<String>,
    /// The end of the period, in the same format.
    until: Option<String>,
    /// The time zone of dates.
    timezone: Option<String>,
    /// A project's name or directory.
    project: Option<String>,
    /// An engine's id.
    engine: Option<String>,
    /// Only these transcripts or directories.
    from: Option<Vec<PathBuf>>,
    /// Only the records in these files or directories.
    stats: Option<Vec<PathBuf>>,
    /// Only these records: Agent Deck's, or those of `insights_stats`.
    records: Option<Vec<serde_json::Value>>,
}

impl Selection {
    pub(crate) fn into_query(self) -> FfiResult<Query> {
        let to_json_lines = |records: Vec<serde_json::Value>| {
            records.iter().flat_map(|record| format!("{record}\n").into_bytes()).collect()
        };
        let source = match (self.from, self.stats, self.records) {
            (None, None, None) => Source::Engines,
            (Some(paths), None, None) => Source::Paths(paths),
            (None, paths, records) => Source::Records {
                paths: paths.unwrap_or_default(),
                text: records.map(to_json_lines),
            },
            _ => {
                return Err(invalid_argument_error(
                    "from",
                    "it cannot be used with `stats` or `records`",
                ));
            }
        };
        Ok(Query {
            source,
            since: parse_optional("since", self.since)?,
            until: parse_optional("until", self.until)?,
            project: self.project,
            engine: parse_optional("engine", self.engine)?,
            timezone: parse_optional("timezone", self.timezone)?,
        })
    }
}

fn parse_optional<T: FromStr<Err: std::fmt::Display>>(
    name: &str,
    text: Option<String>,
) -> FfiResult<Option<T>> {
    text.map(|text| text.parse().map_err(|error| invalid_argument_error(name, error))).transpose()
}

/// The output format of a finding set.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Shape")]
pub(crate) enum OutputFormat {
    /// As the command line prints it.
    #[default]
    Full,
    /// Exactly the keys and limits of Agent Deck's provider contract. Not for scans.
    AgentDeck,
}

/// The parameters of a run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    /// The sessions to choose from.
    pub(crate) sessions: Selection,
    /// The agent CLI's path, or its name on `PATH`.
    agent: Option<PathBuf>,
    /// Its model.
    model: Option<String>,
    /// The maximum number of requests for a response that passes validation.
    attempts: Option<u8>,
    /// The output format of the result.
    pub(crate) shape: OutputFormat,
}

impl RunRequest {
    pub(crate) fn to_agent_choice(&self) -> AgentChoice {
        AgentChoice {
            agent: self.agent.clone(),
            model: self.model.clone(),
            attempts: self.attempts,
            budget_usd: None,
        }
    }
}

/// The parameters of a breakdown.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BreakdownRequest {
    /// A metric's name.
    pub(crate) metric: String,
    /// The names of dimensions.
    #[serde(default)]
    pub(crate) by: Vec<String>,
    /// The sessions; without `since`, those of all time.
    #[serde(default)]
    pub(crate) sessions: Selection,
}

/// The parameters of an investigation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InvestigateRequest {
    /// A stored run's id; if absent, the latest.
    pub(crate) run: Option<String>,
    /// The directory that the agent may read.
    pub(crate) workspace: PathBuf,
    /// The investigation mode.
    pub(crate) mode: Option<InvestigationMode>,
    /// The agent CLI's path, or its name on `PATH`.
    pub(crate) agent: Option<PathBuf>,
    /// Its model.
    pub(crate) model: Option<String>,
}

/// Selects a stored run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryRequest {
    /// The run's ID, or a prefix or suffix of it; if absent, the latest run.
    pub(crate) run: Option<String>,
    /// The output format of the result.
    pub(crate) shape: OutputFormat,
}

pub(crate) fn serialize_finding_set(set: &FindingSet, shape: OutputFormat) -> FfiResult {
    Ok(match shape {
        OutputFormat::Full => InsightsReply::from_json(set),
        OutputFormat::AgentDeck => {
            InsightsReply::from_json(&agent_deck::convert_finding_set(set).ok_or_else(|| {
                invalid_argument_error("shape", "Agent Deck's format does not support scans")
            })?)
        }
    })
}
