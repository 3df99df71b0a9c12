//! Installs a real agent CLI from npm.

use std::path::PathBuf;

use anyhow::Result;

use crate::npm::install_package;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentCliKind {
    Claude,
    Codex,
    OpenCode,
}

impl AgentCliKind {
    /// Returns the name of the executable, which is also a valid value of `--engine`.
    pub fn program(self) -> &'static str {
        match self {
            AgentCliKind::Claude => "claude",
            AgentCliKind::Codex => "codex",
            AgentCliKind::OpenCode => "opencode",
        }
    }

    fn package(self) -> &'static str {
        match self {
            AgentCliKind::Claude => "@anthropic-ai/claude-code",
            AgentCliKind::Codex => "@openai/codex",
            AgentCliKind::OpenCode => "opencode-ai",
        }
    }
}

/// An installed agent CLI.
pub struct AgentCli {
    pub kind: AgentCliKind,
    pub path: PathBuf,
}

impl AgentCli {
    /// Installs `version` unless it is already installed.
    pub fn install(kind: AgentCliKind, version: &str) -> Result<AgentCli> {
        let path = install_package(kind.package(), version)?.join(".bin").join(kind.program());
        Ok(AgentCli { kind, path })
    }

    pub fn is_claude(&self) -> bool {
        self.kind == AgentCliKind::Claude
    }
}
