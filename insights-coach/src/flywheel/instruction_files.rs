//! Locates the user's instruction files, and the paths at which new ones may be created.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use insights_core::engine::{Engine, RuleDirectory};
use insights_store::{InstructionFiles, is_markdown, resolve_symlinks};
use serde::Serialize;

/// Larger files are skipped, as they are unlikely to be handwritten instructions.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The kind of an instruction file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FileKind {
    /// `CLAUDE.md`, `AGENTS.md` or an equivalent.
    Instructions,
    Rule,
    Steering,
    Skill,
    AgentProfile,
}

#[derive(Clone, Debug)]
struct InstructionPath {
    /// A file for [`FileKind::Instructions`], and a directory for the other kinds.
    path: PathBuf,
    kind: FileKind,
    /// The project directory that symlinks must not escape, or `None` for a global path.
    project: Option<PathBuf>,
}

/// The instruction files and directories of a set of engines and projects.
#[derive(Clone, Debug, Default)]
pub struct InstructionFileSet {
    locations: Vec<InstructionPath>,
}

impl InstructionFileSet {
    /// Adds an engine's global instructions.
    pub fn add_global(&mut self, files: &InstructionFiles) {
        self.add(files.find_global_file(), FileKind::Instructions, None);
        self.add_directories(files.engine, files.settings_directory, None);
    }

    /// Adds the instructions that an engine loads in `project`.
    pub fn add_project(&mut self, files: &InstructionFiles, project: &Path) {
        for path in files.find_project_files(project) {
            self.add(path, FileKind::Instructions, Some(project));
        }
        let settings_directory = files.engine.spec().instructions.project_directory;
        self.add_directories(files.engine, &project.join(settings_directory), Some(project));
    }

    fn add_directories(&mut self, engine: Engine, settings_dir: &Path, project: Option<&Path>) {
        let rules = engine.spec().instructions.rule_directory.map(|directory| match directory {
            RuleDirectory::Rules => ("rules", FileKind::Rule),
            RuleDirectory::Steering => ("steering", FileKind::Steering),
        });
        let others = [("skills", FileKind::Skill), ("agents", FileKind::AgentProfile)];
        for (name, kind) in rules.into_iter().chain(others) {
            self.add(settings_dir.join(name), kind, project);
        }
    }

    fn add(&mut self, path: PathBuf, kind: FileKind, project: Option<&Path>) {
        if self.locations.iter().all(|location| location.path != path) {
            self.locations.push(InstructionPath {
                path,
                kind,
                project: project.map(Path::to_owned),
            });
        }
    }

    /// Returns the kind and content of every existing instruction file.
    pub(super) fn read_files(&self) -> BTreeMap<PathBuf, (FileKind, String)> {
        let paths = self.locations.iter().flat_map(|location| walk_directory(&location.path, 3));
        let read_file = |path: PathBuf| {
            let kind = self.classify_path(&path).filter(|_| {
                path.metadata()
                    .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)
            })?;
            let text = fs::read_to_string(&path).ok()?;
            Some((path, (kind, text)))
        };
        paths.filter_map(read_file).collect()
    }

    /// Returns the paths at which a file may be created, with `NAME` as a placeholder.
    pub(super) fn list_creatable_paths(&self) -> Vec<PathBuf> {
        let to_creatable_path = |InstructionPath { path, kind, .. }: &InstructionPath| match kind {
            FileKind::Instructions => Some(path.clone()).filter(|path| !path.exists()),
            FileKind::Rule | FileKind::Steering => Some(path.join("NAME.md")),
            FileKind::Skill => Some(path.join("NAME/SKILL.md")),
            FileKind::AgentProfile => None,
        };
        self.locations.iter().filter_map(to_creatable_path).collect()
    }

    /// Returns the kind of `path` if it is an existing or creatable instruction file.
    pub(super) fn classify_path(&self, path: &Path) -> Option<FileKind> {
        let location = self.locations.iter().find(|location| location.contains(path))?;
        // A symlink must resolve to a Markdown file, and must not escape its project, which may be
        // untrusted.
        let resolved_path = resolve_symlinks(path);
        let find_canonical_ancestor =
            |path: &Path| path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        let is_inside = |project: &Path| {
            find_canonical_ancestor(&resolved_path)
                .zip(find_canonical_ancestor(project))
                .is_some_and(|(file, project_root)| file.starts_with(project_root))
        };
        (is_markdown(&resolved_path) && location.project.as_deref().is_none_or(is_inside))
            .then_some(location.kind)
    }
}

impl InstructionPath {
    fn contains(&self, path: &Path) -> bool {
        let Ok(relative_path) = path.strip_prefix(&self.path) else { return false };
        let components: Vec<_> = relative_path.iter().map(|name| name.to_string_lossy()).collect();
        let has_valid_components = components
            .iter()
            .all(|name| !name.starts_with('.') && !name.contains(char::is_control));
        has_valid_components
            && is_markdown(path)
            && match self.kind {
                FileKind::Instructions => components.is_empty(),
                FileKind::Skill => components.len() == 2 && components[1] == "SKILL.md",
                FileKind::Rule | FileKind::Steering => !components.is_empty(),
                FileKind::AgentProfile => path.exists(),
            }
    }
}

/// Returns `path` and its descendants up to `max_depth` levels deep.
fn walk_directory(path: &Path, max_depth: usize) -> Vec<PathBuf> {
    let entries =
        (max_depth > 0).then(|| fs::read_dir(path).ok()).flatten().into_iter().flatten().flatten();
    entries
        .flat_map(|entry| walk_directory(&entry.path(), max_depth - 1))
        .chain([path.to_owned()])
        .collect()
}
