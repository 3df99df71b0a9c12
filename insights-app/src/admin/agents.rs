//! Lists and selects agent CLIs.

use std::path::{Path, PathBuf};

use insights_spawn::cli::discovery::{self, AgentCli, AgentCliKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Context, Error, FreeContext};

/// An agent CLI that was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentStatus {
    /// The path of its executable.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub path: PathBuf,
    /// Which CLI it is, if it starts.
    pub kind: Option<AgentCliKind>,
    /// Its version, if it starts.
    pub version: Option<String>,
    /// The error, if it does not start.
    pub error: Option<String>,
    /// Whether it has passed the probe at this version.
    pub probe_passed: bool,
    /// Whether it is the value of the `agent` setting.
    pub chosen: bool,
}

/// The agent CLIs that were found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AgentList {
    /// Those on `PATH`, followed by the one in the `agent` setting.
    pub agents: Vec<AgentStatus>,
}

impl AgentStatus {
    /// Returns the agent CLI, or `None` if it does not start.
    pub fn to_agent_cli(&self) -> Option<AgentCli> {
        Some(AgentCli { kind: self.kind?, path: self.path.clone(), version: self.version.clone()? })
    }
}

impl Context<'_> {
    /// Lists the agent CLIs on `PATH` and the configured one. Starts each once to read its version.
    pub async fn list_agents(&self) -> Result<AgentList, Error> {
        Ok(AgentList { agents: self.list_agent_statuses(self.settings()?.agent.clone()).await })
    }

    /// Checks that the agent CLI at `path` starts, and saves it as the `agent` setting.
    pub async fn select_agent(&self, path: &Path) -> Result<AgentCli, Error> {
        let agent = AgentCli::identify(&self.resolve_agent_path(path)?).await?;
        self.app.home.update_setting("agent", Some(&agent.path.to_string_lossy()))?;
        Ok(agent)
    }
}

impl FreeContext<'_> {
    pub(crate) async fn list_agent_statuses(
        &self,
        configured_path: Option<PathBuf>,
    ) -> Vec<AgentStatus> {
        let mut paths = discovery::find_on_path(&self.app.search_path);
        paths.extend(configured_path.clone().filter(|path| !paths.contains(path)));
        let mut statuses = Vec::new();
        for path in paths {
            let identification = AgentCli::identify(&path).await;
            let agent = identification.as_ref().ok();
            statuses.push(AgentStatus {
                kind: agent.map(|agent| agent.kind),
                version: agent.map(|agent| agent.version.clone()),
                probe_passed: agent
                    .is_some_and(|agent| self.app.home.has_passed_probe(&path, &agent.version)),
                error: identification.err().map(|refusal| refusal.reason),
                chosen: configured_path.as_ref() == Some(&path),
                path,
            });
        }
        statuses
    }
}
