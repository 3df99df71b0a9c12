//! Selects the module of an agent CLI by its kind. No other module matches on [`AgentCliKind`].

use std::path::Path;
use std::time::Duration;

use insights_core::engine::Engine;
use insights_core::model::finding::Analyzer;
use insights_core::model::step_error::StepError;
use serde_json::Value;

use super::agent_cli::{AgentCli, AgentCliKind};
use super::launch::LaunchMode;
use super::spec::{CliSpec, ReadOnlyInvocation};
use super::{claude, codex};
use crate::process::Invocation;

impl AgentCliKind {
    /// Every kind, in the order of discovery.
    pub(super) const ALL: [AgentCliKind; 2] = [AgentCliKind::Claude, AgentCliKind::Codex];

    pub(crate) fn spec(self) -> &'static CliSpec {
        match self {
            AgentCliKind::Claude => &claude::SPEC,
            AgentCliKind::Codex => &codex::SPEC,
        }
    }
}

impl AgentCli {
    /// Returns the engine of the sessions that this CLI writes.
    pub fn engine(&self) -> Engine {
        self.kind.spec().engine
    }

    /// Returns the product's display name.
    pub fn title(&self) -> &'static str {
        self.kind.spec().analyzer_kind.title()
    }

    /// Returns the kind and version as a finding set records them.
    pub(crate) fn to_analyzer(&self) -> Analyzer {
        Analyzer { kind: self.kind.spec().analyzer_kind, version: self.version.clone() }
    }

    /// Returns the name of a small model, or `None` if the CLI lists none.
    pub(crate) async fn find_small_model(&self) -> Option<String> {
        match self.kind {
            AgentCliKind::Claude => Some(claude::SMALL_MODEL.to_owned()),
            AgentCliKind::Codex => codex::find_small_model(self).await,
        }
    }

    /// Builds an invocation without tools that requests responses of `schema`. Any file that it
    /// needs is written to `config_dir`. An error message is a phrase to be prefixed with
    /// [`Self::title`].
    pub(super) async fn build_no_tools_invocation(
        &self,
        model: Option<&str>,
        schema: &Value,
        working_dir: &Path,
        config_dir: &Path,
    ) -> Result<Invocation, String> {
        match self.kind {
            AgentCliKind::Claude => {
                claude::build_no_tools_invocation(self, model, working_dir).await
            }
            AgentCliKind::Codex => {
                codex::build_no_tools_invocation(self, model, schema, working_dir, config_dir).await
            }
        }
    }

    /// Builds the invocation of a read-only session in `working_dir`. An error message is a phrase
    /// to be prefixed with [`Self::title`].
    pub(super) async fn build_read_only_invocation(
        &self,
        model: Option<&str>,
        launch_mode: LaunchMode,
        working_dir: &Path,
    ) -> Result<ReadOnlyInvocation, String> {
        match self.kind {
            AgentCliKind::Claude => {
                Ok(claude::build_read_only_invocation(self, model, launch_mode, working_dir))
            }
            AgentCliKind::Codex => {
                codex::build_read_only_invocation(self, model, launch_mode, working_dir).await
            }
        }
    }

    /// Checks that `invocation` offers the model no tools, if its arguments do not guarantee that.
    pub(super) async fn verify_no_tools(
        &self,
        invocation: &Invocation,
        prompt: &str,
        timeout: Duration,
    ) -> Result<(), StepError> {
        match self.kind {
            AgentCliKind::Claude => Ok(()),
            AgentCliKind::Codex => {
                codex::verify_no_tools(&self.version, invocation, prompt, timeout).await
            }
        }
    }

    /// Returns `error` as an unsupported-version error, if this version may have caused it.
    pub(super) fn attribute_to_version(&self, error: StepError) -> StepError {
        match self.kind {
            AgentCliKind::Claude => error,
            AgentCliKind::Codex => codex::attribute_to_version(&self.version, error),
        }
    }
}
