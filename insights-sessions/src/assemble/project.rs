//! Assigns each session to a project.

use foldhash::{HashMap, HashSet};
use insights_core::base::hash::Hash64;
use insights_core::model::event::{AgentEvents, Role};

use super::repository::{find_repository_root, is_home_directory};
use crate::engines;
use crate::parse::paths::SEPARATORS;

const UNKNOWN_PROJECT: &str = "unknown";

/// The text that follows a repository's path in the paths of its worktrees, by common conventions.
const WORKTREE_DIR_PATTERNS: &[&str] =
    &["/.claude/worktrees/", "/.worktrees/", ".worktrees/", "-worktrees/"];

/// Maps worktrees and subdirectories to their repository, even if they have since been deleted.
pub(crate) struct ProjectResolver {
    pub repository_cache: HashMap<String, Option<String>>,
    /// The shortest working directory seen with each remote.
    dirs_by_remote: HashMap<Hash64, String>,
    /// The directories in which a session recorded a branch, and which are therefore in a
    /// repository.
    versioned_dirs: HashSet<String>,
}

impl ProjectResolver {
    pub fn new(agents: &[AgentEvents]) -> ProjectResolver {
        let (mut dirs_by_remote, mut versioned_dirs) =
            (HashMap::<Hash64, String>::default(), HashSet::default());
        for agent in agents.iter().filter(|agent| agent.role == Role::Main) {
            let Some(working_dir) = agent.working_dir.as_deref().map(strip_worktree_suffix) else {
                continue;
            };
            if let Some(shortest_dir) = agent.remote_hash.map(|remote| {
                dirs_by_remote.entry(remote).or_insert_with(|| working_dir.to_owned())
            }) && (working_dir.len(), working_dir) < (shortest_dir.len(), shortest_dir)
            {
                working_dir.clone_into(shortest_dir);
            }
            if agent.branch.as_deref().is_some_and(|branch| branch != "HEAD") {
                versioned_dirs.insert(working_dir.to_owned());
            }
        }
        ProjectResolver { repository_cache: HashMap::default(), dirs_by_remote, versioned_dirs }
    }

    /// Returns the repository root of `agent`'s working directory. If none is on disk, it is
    /// inferred from the recorded remotes and branches.
    pub fn resolve_project(&mut self, agent: &AgentEvents) -> String {
        let Some(working_dir) = agent.working_dir.as_deref() else {
            return UNKNOWN_PROJECT.to_owned();
        };
        let fallback_dir = agent
            .remote_hash
            .and_then(|remote| self.dirs_by_remote.get(&remote))
            .map_or(strip_worktree_suffix(working_dir), |directory| directory);
        let mut lookup_repository = |directory: &str| {
            self.repository_cache
                .entry(directory.to_owned())
                .or_insert_with(|| find_repository_root(directory))
                .clone()
        };
        lookup_repository(working_dir).or_else(|| lookup_repository(fallback_dir)).unwrap_or_else(
            || {
                let mut ancestors = fallback_dir
                    .match_indices(SEPARATORS)
                    .map(|(offset, _)| &fallback_dir[..offset]);
                ancestors
                    .find(|directory| {
                        self.versioned_dirs.contains(*directory) && !is_home_directory(directory)
                    })
                    .unwrap_or(fallback_dir)
                    .to_owned()
            },
        )
    }
}

fn strip_worktree_suffix(working_dir: &str) -> &str {
    let normalized_path = working_dir.replace('\\', "/");
    &working_dir[..WORKTREE_DIR_PATTERNS
        .iter()
        .filter_map(|pattern| normalized_path.find(pattern))
        .min()
        .unwrap_or(working_dir.len())]
}

/// Returns `agent`'s working directory in the engine's slug format.
pub(crate) fn compute_slug(agent: &AgentEvents) -> String {
    let Some(working_dir) = &agent.working_dir else { return UNKNOWN_PROJECT.to_owned() };
    (engines::get_adapter(agent.engine).format_project_slug)(working_dir)
}
