//! Finds installed agent CLIs and identifies their kind and version.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use insights_core::model::step_error::{PipelineStep, StepError};

pub use super::agent_cli::{AgentCli, AgentCliKind};
use crate::process::Invocation;

const PICK_HINT: &str = "Choose one with `insights agent pick`, or pass --agent PATH.";

impl AgentCli {
    /// Runs `path --version` to determine the CLI's kind and version.
    pub async fn identify(path: &Path) -> Result<AgentCli, StepError> {
        let discovery_error = |reason: String| {
            StepError::new(
                PipelineStep::Discovery,
                format!("{} {reason}", path.display()),
                PICK_HINT,
            )
        };
        let invocation = Invocation::new(path, &["--version"], &std::env::temp_dir());
        let stdout = invocation.capture_stdout().await.map_err(discovery_error)?;
        let (kind, version) = (stdout.lines().find_map(parse_version)).ok_or_else(|| {
            discovery_error("is neither Claude Code nor Codex, judging by its --version".into())
        })?;
        Ok(AgentCli { kind, path: path.to_owned(), version: version.to_owned() })
    }
}

fn parse_version(line: &str) -> Option<(AgentCliKind, &str)> {
    let parse_as = |kind: AgentCliKind| Some((kind, (kind.spec().parse_version)(line.trim())?));
    AgentCliKind::ALL.into_iter().find_map(parse_as).filter(|(_, version)| {
        version.len() <= 54
            && version.starts_with(|c: char| c.is_ascii_digit())
            && version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
    })
}

/// Returns every `claude` and `codex` executable in `search_path`, without starting any. Relative
/// entries are skipped, so that the working directory cannot supply one.
pub fn find_on_path(search_path: &OsStr) -> Vec<PathBuf> {
    let directories: Vec<_> =
        std::env::split_paths(search_path).filter(|directory| directory.is_absolute()).collect();
    let mut seen = std::collections::HashSet::new();
    (AgentCliKind::ALL.into_iter().map(|kind| kind.spec().program))
        .flat_map(|name| {
            directories
                .iter()
                .filter_map(move |directory| which::which_in(name, Some(directory), directory).ok())
        })
        .filter(|path| {
            // Version managers symlink every tool to one shim, so deduplicate by file name as well
            // as target.
            seen.insert((path.file_name().map(OsStr::to_owned), path.canonicalize().ok()))
        })
        .collect()
}

/// Returns the `candidates` that can be identified, or the first error if there are none.
pub(crate) async fn identify_all(candidates: &[PathBuf]) -> Result<Vec<AgentCli>, StepError> {
    let (mut agents, mut first_error) = (Vec::new(), None);
    for path in candidates {
        match AgentCli::identify(path).await {
            Ok(agent) => agents.push(agent),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if agents.is_empty() { Err(first_error.unwrap_or_else(no_cli_error)) } else { Ok(agents) }
}

/// Returns the error for a machine with no agent CLI.
pub fn no_cli_error() -> StepError {
    StepError::new(
        PipelineStep::Discovery,
        "neither `claude` nor `codex` is on PATH",
        "`insights scan` finds waste without one. To get one, use `npm install -g @anthropic-ai/claude-code` or \
         `npm install -g @openai/codex` and sign in, or pass --agent PATH.",
    )
}

pub(crate) fn ambiguous_cli_error(agents: &[AgentCli]) -> StepError {
    let paths: Vec<_> = agents.iter().map(|agent| agent.path.display().to_string()).collect();
    StepError::new(
        PipelineStep::Discovery,
        format!("several agent CLIs are installed: {}", paths.join(", ")),
        PICK_HINT,
    )
}
