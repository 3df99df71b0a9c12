//! The description of an engine's integration, and the edits that engines have in common.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use insights_core::engine::Engine;
use insights_store::EditOperation;

/// How `init` configures one engine.
pub(super) struct Integration {
    pub engine: Engine,
    /// The name of the engine's executable. It is also part of the stored ID of each edit.
    pub executable_name: &'static str,
    pub build_edits: fn(&Installation) -> Vec<InitEdit>,
}

/// The locations of an engine and of `insights` on this machine.
pub(super) struct Installation<'a> {
    pub settings_dir: &'a Path,
    /// The environment variables that change how the engine is configured.
    pub variables: &'a BTreeMap<String, String>,
    /// The path by which the engine starts `insights`.
    pub program: &'a str,
}

/// One edit of an engine's configuration.
pub(super) struct InitEdit {
    pub id_suffix: &'static str,
    pub description: &'static str,
    pub path: PathBuf,
    pub operation: EditOperation,
}

impl Installation<'_> {
    /// Returns `program`, quoted for a shell.
    pub fn quote_program(&self) -> Cow<'_, str> {
        shlex::try_quote(self.program).unwrap_or(self.program.into())
    }
}

impl InitEdit {
    /// Creates the edit that installs the skill for recording problems.
    pub fn for_skill(installation: &Installation) -> InitEdit {
        let text = include_str!("skill.md").replace("{program}", &installation.quote_program());
        InitEdit {
            id_suffix: "skill",
            description: "a skill that describes when to record a problem",
            path: installation.settings_dir.join("skills/insights-findings/SKILL.md"),
            operation: EditOperation::File(text),
        }
    }

    /// Creates the edit that registers the MCP server by applying `operation` to `path`.
    pub fn for_mcp_server(path: PathBuf, operation: EditOperation) -> InitEdit {
        InitEdit { id_suffix: "mcp", description: "the MCP server", path, operation }
    }
}
