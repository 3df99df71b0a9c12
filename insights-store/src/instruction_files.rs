//! Finds the instruction file that an engine loads.
//!
//! Most engines load only the first of several file names. Writing to a later name has no effect,
//! and creating an earlier one shadows the user's existing instructions.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use insights_core::engine::{Engine, InstructionLookup};
use serde_json::Value;

use crate::engine_settings::{EngineSettings, read_document};

const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
/// Claude Code loads these only if no directory above the session has one of [`CLAUDE_FILES`].
const CLAUDE_FALLBACK_FILES: [&str; 2] = ["AGENTS.md", ".claude/AGENTS.md"];
const OPENCODE_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];
/// Codex truncates a project's instructions at `project_doc_max_bytes`, which defaults to this.
const CODEX_MAX_BYTES: u64 = 32 << 10;
/// The space that must remain below that limit for a new rule.
const RULE_BYTES: u64 = 1 << 10;
/// The directory depth to which a project is searched for instruction files that a new one would
/// shadow.
const SEARCH_DEPTH: usize = 6;
/// Claude Code always loads this file, and it shadows no other.
const CLAUDE_RULES_FILE: &str = ".claude/rules/insights.md";

/// The instruction files of one engine.
#[derive(Clone, Copy, Debug)]
pub struct InstructionFiles<'a> {
    /// The engine.
    pub engine: Engine,
    /// The directory of its settings.
    pub settings_directory: &'a Path,
    /// The user's home directory.
    pub home_directory: Option<&'a Path>,
    /// Whether the user has OpenCode, which a file created for another engine can affect.
    pub uses_opencode: bool,
}

impl InstructionFiles<'_> {
    /// Returns the file that applies to all projects. It may not exist yet.
    pub fn find_global_file(&self) -> PathBuf {
        let default = self.settings_directory.join(self.engine.spec().instructions.global_file);
        let replacement = match self.engine.spec().instructions.lookup {
            InstructionLookup::OverrideFile => {
                Some(self.settings_directory.join("AGENTS.override.md"))
            }
            InstructionLookup::FirstExistingFile if !default.exists() => {
                self.home_directory.map(|home| home.join(".claude/CLAUDE.md"))
            }
            InstructionLookup::ConfiguredFileName => {
                return self.find_gemini_file(self.settings_directory);
            }
            _ => None,
        };
        replacement.filter(|path| has_text(path)).unwrap_or(default)
    }

    /// Returns every existing file of `project` that a rule may have been added to.
    pub fn list_existing_files(&self, project: &Path) -> Vec<PathBuf> {
        match self.engine.spec().instructions.lookup {
            // Choosing among Claude Code's files can require a search of the whole project.
            InstructionLookup::ClaudeHierarchy
                if !CLAUDE_FILES.iter().any(|name| has_text(&project.join(name))) =>
            {
                let names = CLAUDE_FALLBACK_FILES.into_iter().chain([CLAUDE_RULES_FILE]);
                names.map(|name| project.join(name)).filter(|path| path.is_file()).collect()
            }
            _ => self.find_project_files(project),
        }
    }

    /// Returns the files of `project` that the engine loads. A new rule goes into the first, which
    /// may not exist yet. The list is empty if no file could load a new rule.
    pub fn find_project_files(&self, project: &Path) -> Vec<PathBuf> {
        let join = |name: &str| project.join(name);
        let shadows_opencode_file = || {
            self.uses_opencode
                && !join("AGENTS.md").exists()
                && find_opencode_file(project) != join("AGENTS.md")
        };
        match self.engine.spec().instructions.lookup {
            InstructionLookup::ClaudeHierarchy => self.find_claude_files(project),
            InstructionLookup::OverrideFile => {
                Vec::from_iter(self.find_codex_file(project, shadows_opencode_file()))
            }
            InstructionLookup::FirstExistingFile => vec![find_opencode_file(project)],
            InstructionLookup::ConfiguredFileName => vec![self.find_gemini_file(project)],
            InstructionLookup::AgentsFile { engine_file } => {
                let engine_file = join(engine_file);
                match (shadows_opencode_file(), engine_file.exists()) {
                    (true, _) => vec![engine_file],
                    (false, true) => vec![join("AGENTS.md"), engine_file],
                    (false, false) => vec![join("AGENTS.md")],
                }
            }
        }
    }

    fn find_claude_files(&self, project: &Path) -> Vec<PathBuf> {
        let global = self.find_global_file();
        let list_files = |directory: &Path, names: &[&str]| -> Vec<PathBuf> {
            let paths = names.iter().map(|name| directory.join(name));
            paths.filter(|path| *path != global && has_text(path)).collect()
        };
        let is_in_hierarchy =
            |names| project.ancestors().any(|directory| !list_files(directory, names).is_empty());
        if !is_in_hierarchy(&CLAUDE_FILES) {
            let files = list_files(project, &CLAUDE_FALLBACK_FILES);
            let has_in_subtree = |names: &[&str]| contains_file(project, names, SEARCH_DEPTH);
            let uses_fallback =
                is_in_hierarchy(&CLAUDE_FALLBACK_FILES) || has_in_subtree(&CLAUDE_FALLBACK_FILES);
            let shadows_opencode_file = self.uses_opencode && project.join("CONTEXT.md").exists();
            return match uses_fallback {
                // Sessions in a subdirectory with a `CLAUDE.md` would not load `AGENTS.md`.
                true if has_in_subtree(&CLAUDE_FILES) => {
                    [vec![project.join(CLAUDE_RULES_FILE)], files].concat()
                }
                true if !files.is_empty() => files,
                _ if shadows_opencode_file => vec![project.join(CLAUDE_RULES_FILE)],
                true => vec![project.join("AGENTS.md")],
                false => vec![project.join("CLAUDE.md")],
            };
        }
        let mut files = list_files(project, &CLAUDE_FILES);
        let imports_agents =
            |path: &PathBuf| fs::read_to_string(path).is_ok_and(|text| text.contains("@AGENTS.md"));
        if files.iter().any(imports_agents) {
            files.extend(list_files(project, &["AGENTS.md"]));
        }
        if files.is_empty() { vec![project.join("CLAUDE.md")] } else { files }
    }

    fn find_codex_file(&self, project: &Path, shadows_opencode_file: bool) -> Option<PathBuf> {
        let variables = BTreeMap::new();
        let settings =
            EngineSettings::read(self.engine, self.settings_directory, Some(project), &variables);
        let get_setting = |key: &str| {
            settings
                .get_value(&[key.to_owned()], None)
                .map(|setting| setting.value)
                .unwrap_or_default()
        };
        let fallback_names = get_setting("project_doc_fallback_filenames");
        let names =
            ["AGENTS.override.md", "AGENTS.md"].into_iter().chain(list_file_names(&fallback_names));
        let new_name = if shadows_opencode_file { "AGENTS.override.md" } else { "AGENTS.md" };
        let existing = names.map(|name| project.join(name)).find(|path| path.is_file());
        let path = existing.unwrap_or(project.join(new_name));
        let max_bytes = get_setting("project_doc_max_bytes").as_u64().unwrap_or(CODEX_MAX_BYTES);
        let has_capacity =
            path.metadata().map_or(0, |metadata| metadata.len()) + RULE_BYTES <= max_bytes;
        Some(path).filter(|path| has_capacity && is_markdown(path))
    }

    /// Gemini CLI's `context.fileName` setting replaces the name `GEMINI.md`.
    fn find_gemini_file(&self, directory: &Path) -> PathBuf {
        let settings = [directory.join(".gemini"), self.settings_directory.to_owned()]
            .map(|directory| read_document(&directory.join("settings.json")));
        let list_paths = |settings: &Value| -> Vec<PathBuf> {
            list_file_names(&settings["context"]["fileName"])
                .map(|name| directory.join(name))
                .filter(|path| is_markdown(path))
                .collect()
        };
        let paths =
            settings.iter().map(list_paths).find(|paths| !paths.is_empty()).unwrap_or_default();
        let path = paths.iter().find(|path| path.is_file()).or(paths.first());
        path.cloned().unwrap_or(directory.join("GEMINI.md"))
    }
}

fn find_opencode_file(project: &Path) -> PathBuf {
    let name =
        (OPENCODE_FILES.into_iter().find(|name| project.join(name).is_file())).or_else(|| {
            OPENCODE_FILES.into_iter().find(|name| contains_file(project, &[name], SEARCH_DEPTH))
        });
    project.join(name.unwrap_or("AGENTS.md"))
}

/// Returns the file names in `setting`, which is one name or a list.
fn list_file_names(setting: &Value) -> impl Iterator<Item = &str> {
    let values = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
    values.iter().filter_map(Value::as_str).filter(|name| !name.contains(['/', '\\']))
}

/// Returns `true` for a `.md` file. A repository's settings must not direct an edit to any other
/// file type.
pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

fn has_text(path: &Path) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| !bytes.trim_ascii().is_empty())
}

/// Returns `true` if one of `names` is in `directory` or up to `depth` levels below it.
/// Hidden directories and those of dependencies are skipped.
fn contains_file(directory: &Path, names: &[&str], depth: usize) -> bool {
    let is_searchable = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !name.as_encoded_bytes().starts_with(b".")
            && ["node_modules", "target", "vendor"].iter().all(|skipped| name != *skipped)
    };
    let subdirectories =
        || fs::read_dir(directory).into_iter().flatten().flatten().filter(is_searchable);
    names.iter().any(|name| has_text(&directory.join(name)))
        || depth > 0 && subdirectories().any(|entry| contains_file(&entry.path(), names, depth - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Creates `files` in a home directory. Each is a path, or a path, `=` and its text.
    /// Returns the project's first instruction file and the global one.
    fn find_targets(engine: Engine, files: &[&str]) -> (Option<String>, String) {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir_all(home.path().join("up/p")).unwrap();
        for file in files {
            let (name, text) = file.split_once('=').unwrap_or((file, "Be brief."));
            fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
            fs::write(home.path().join(name), text).unwrap();
        }
        let directory = if engine == Engine::ClaudeCode { ".claude" } else { "settings" };
        let instruction_files = InstructionFiles {
            engine,
            settings_directory: &home.path().join(directory),
            home_directory: Some(home.path()),
            uses_opencode: files.contains(&"opencode"),
        };
        let to_relative_path =
            |path: &PathBuf| path.strip_prefix(&home).unwrap().display().to_string();
        let project_files = instruction_files.find_project_files(&home.path().join("up/p"));
        (
            project_files.first().map(to_relative_path),
            to_relative_path(&instruction_files.find_global_file()),
        )
    }

    #[test]
    fn project_rule_targets_a_loaded_file_and_shadows_no_other() {
        use Engine::*;
        let fallback = "settings/config.toml=project_doc_fallback_filenames = ['TEAM.md']";
        let gemini = r#"settings/settings.json={"context": {"fileName": "AGENTS.md"}}"#;
        for (engine, files, expected) in [
            (ClaudeCode, &[][..], "CLAUDE.md"),
            (ClaudeCode, &["up/p/AGENTS.md", ".claude/CLAUDE.md"], "AGENTS.md"),
            (ClaudeCode, &["up/p/AGENTS.md", "up/p/CLAUDE.md="], "AGENTS.md"),
            (ClaudeCode, &["up/p/AGENTS.md", "up/p/.claude/CLAUDE.md"], ".claude/CLAUDE.md"),
            (ClaudeCode, &["up/p/AGENTS.md", "up/CLAUDE.md"], "CLAUDE.md"),
            (ClaudeCode, &["up/AGENTS.md"], "AGENTS.md"),
            (ClaudeCode, &["up/p/apps/web/AGENTS.md"], "AGENTS.md"),
            (ClaudeCode, &["up/p/a/.claude/AGENTS.md"], "AGENTS.md"),
            (ClaudeCode, &["up/p/AGENTS.md", "up/p/a/CLAUDE.md"], ".claude/rules/insights.md"),
            (ClaudeCode, &["up/p/CONTEXT.md", "opencode"], ".claude/rules/insights.md"),
            (Codex, &["up/p/AGENTS.md", "up/p/AGENTS.override.md"], "AGENTS.override.md"),
            (Codex, &["up/p/TEAM.md", fallback], "TEAM.md"),
            (Codex, &["up/p/CLAUDE.md"], "AGENTS.md"),
            (Codex, &["up/p/CLAUDE.md", "opencode"], "AGENTS.override.md"),
            (OpenCode, &["up/p/CLAUDE.md"], "CLAUDE.md"),
            (OpenCode, &["up/p/CLAUDE.md", "up/p/AGENTS.md"], "AGENTS.md"),
            (Copilot, &["up/p/CLAUDE.md", "opencode"], ".github/copilot-instructions.md"),
            (Gemini, &[gemini], "AGENTS.md"),
        ] {
            assert_eq!(
                find_targets(engine, files).0,
                Some(format!("up/p/{expected}")),
                "{files:?}"
            );
        }
        let truncated = format!("up/p/AGENTS.md={}", "x".repeat(40_000));
        assert_eq!(find_targets(Codex, &[&truncated]).0, None);
        assert_eq!(
            find_targets(Codex, &["up/p/.rules", &fallback.replace("TEAM.md", ".rules")]).0,
            None
        );
    }

    #[test]
    fn global_rule_targets_the_loaded_file() {
        for (engine, files, expected) in [
            (Engine::Codex, &["settings/AGENTS.override.md"][..], "settings/AGENTS.override.md"),
            (Engine::Codex, &["settings/AGENTS.override.md= "], "settings/AGENTS.md"),
            (Engine::OpenCode, &[".claude/CLAUDE.md"], ".claude/CLAUDE.md"),
            (Engine::OpenCode, &[".claude/CLAUDE.md", "settings/AGENTS.md"], "settings/AGENTS.md"),
        ] {
            assert_eq!(find_targets(engine, files).1, expected);
        }
    }
}
