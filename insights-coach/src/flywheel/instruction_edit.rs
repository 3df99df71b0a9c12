//! Validates a proposed edit of an instruction file.

use std::path::{Path, PathBuf};

use insights_core::base::secrets::MASK;
use insights_core::base::text::validate_paragraph;
use insights_store::{EditOperation, FileChange};
use serde::{Deserialize, Serialize};
use yaml_rust2::yaml::Hash;
use yaml_rust2::{Yaml, YamlLoader};

use super::instruction_files::{FileKind, InstructionFileSet};

/// The front matter keys that an edit may change. Other keys can grant tools or run hooks.
const DESCRIPTIVE_KEYS: [&str; 4] = ["name", "description", "inclusion", "paths"];

/// A proposed edit of one instruction file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstructionEdit {
    /// The path of the file.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub target: PathBuf,
    /// The text to replace; empty if `content` is added.
    pub replaces: String,
    /// The new text.
    pub content: String,
}

impl InstructionEdit {
    /// Validates the edit against the file's current content. Returns the file change, the edit
    /// operation and a short description. `id` names the inserted block. An error message is a
    /// phrase to be prefixed with the pattern's label.
    pub fn to_file_change(
        &self,
        id: &str,
        instruction_files: &InstructionFileSet,
    ) -> Result<(FileChange, EditOperation, &'static str), String> {
        let kind = instruction_files
            .classify_path(&self.target)
            .ok_or("has a target that is not one of your instruction files")?;
        validate_paragraph(&self.content).map_err(|error| format!("has a draft that {error}"))?;
        // Reject this program's block markers, masked secrets, and Claude Code's syntax for running
        // a command from a skill.
        if let Some(marker) = ["<!-- insights:", MASK, "!`", "```!"]
            .into_iter()
            .find(|marker| self.content.contains(marker))
        {
            return Err(format!("has a draft that contains {marker}"));
        }
        // Claude Code imports the file at `@path` into every session.
        let mut imports =
            self.content.split('@').skip(1).filter_map(|rest| rest.split_whitespace().next());
        if imports.any(|path| {
            path.starts_with(['~', '/', '\\']) || path.contains("..") || path.contains(":\\")
        }) {
            return Err("has a draft that imports a file from outside".to_owned());
        }
        let content = self.content.trim().to_owned();
        let operation = match self.replaces.trim() {
            "" if kind == FileKind::Instructions || self.target.exists() => {
                EditOperation::Block { name: id.to_owned(), text: content }
            }
            "" => EditOperation::File(content + "\n"),
            old => EditOperation::Replacement { old: old.to_owned(), new: content },
        };
        let change = FileChange::from_operation(&self.target, &operation)
            .map_err(|error| format!("cannot be applied: {error}"))?;
        if change.is_empty() {
            return Err("changes nothing".to_owned());
        }
        check_front_matter(kind, &self.target, &change)
            .map_err(|error| format!("has front matter that {error}"))?;
        let description = match (kind, &operation) {
            (FileKind::AgentProfile, _) => "modify agent profile",
            (FileKind::Skill, EditOperation::File(_)) => "add new skill",
            (_, EditOperation::Replacement { .. }) => "update existing rule",
            _ => "add new rule",
        };
        Ok((change, operation, description))
    }
}

fn check_front_matter(kind: FileKind, path: &Path, change: &FileChange) -> Result<(), String> {
    let (before, after) = (
        change.before.as_deref().map(extract_front_matter),
        extract_front_matter(change.after.as_deref().unwrap_or_default()),
    );
    if before.as_ref() == Some(&after) {
        return Ok(());
    }
    let (before, after) = (
        before.map_or(Ok(Hash::new()), |text| parse_front_matter(&text))?,
        parse_front_matter(&after)?,
    );
    let is_descriptive =
        |key: &Yaml| key.as_str().is_some_and(|key| DESCRIPTIVE_KEYS.contains(&key));
    if before
        .keys()
        .chain(after.keys())
        .any(|key| !is_descriptive(key) && before.get(key) != after.get(key))
    {
        return Err(format!("sets a key other than {}", DESCRIPTIVE_KEYS.join(", ")));
    }
    let get_value = |key: &str| {
        after.get(&Yaml::String(key.to_owned()))?.as_str().filter(|text| !text.trim().is_empty())
    };
    let directory_name = path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
    match kind {
        FileKind::Skill if get_value("name") != directory_name => {
            Err("lacks a `name` equal to the skill's directory".to_owned())
        }
        FileKind::Skill | FileKind::AgentProfile if get_value("description").is_none() => {
            Err("lacks a `description`".to_owned())
        }
        FileKind::Steering
            if change.before.is_none() && get_value("inclusion") != Some("always") =>
        {
            Err("lacks `inclusion: always`".to_owned())
        }
        _ => Ok(()),
    }
}

/// Returns the lines between the two `---` at the start of `file_content`: an empty string if there
/// is no front matter, or `None` if it is not closed.
fn extract_front_matter(file_content: &str) -> Option<String> {
    let lines: Vec<_> =
        file_content.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect();
    match &lines[..] {
        ["---", rest @ ..] => Some(rest[..rest.iter().position(|line| *line == "---")?].join("\n")),
        _ => Some(String::new()),
    }
}

fn parse_front_matter(front_matter: &Option<String>) -> Result<Hash, String> {
    let text = front_matter.as_deref().ok_or("is not closed")?;
    // Aliases could expand a few lines into gigabytes.
    if text.split([' ', '[', ',', '\n']).any(|word| word.len() > 1 && word.starts_with('&')) {
        return Err("uses a YAML anchor".to_owned());
    }
    let documents =
        YamlLoader::load_from_str(text).map_err(|error| format!("is not YAML: {error}"))?;
    documents
        .into_iter()
        .next()
        .map_or(Some(Hash::new()), Yaml::into_hash)
        .ok_or("is not a list of keys".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use insights_core::engine::Engine;

    #[test]
    fn new_file_requires_a_valid_target_and_only_the_front_matter_of_its_kind() {
        let (home, mut instruction_files) =
            (tempfile::tempdir().unwrap(), InstructionFileSet::default());
        instruction_files.add_global(&insights_store::InstructionFiles {
            engine: Engine::Kiro,
            settings_directory: home.path(),
            home_directory: None,
            uses_opencode: false,
        });
        for (target, content, expected_error) in [
            ("skills/db/SKILL.md", "---\nname: db\ndescription: Migrations\n---\nText", None),
            ("steering/db.md", "---\ninclusion: always\n---\nText", None),
            ("steering/db.md", "Text", Some("inclusion")),
            ("skills/db/SKILL.md", "---\nname: other\ndescription: d\n---\nText", Some("`name`")),
            ("skills/db/SKILL.md", "---\nname: db\n---\nText", Some("`description`")),
            ("skills/db/SKILL.md", "---\nname: db\ndescription: a: b\n---\nText", Some("not YAML")),
            ("skills/db/SKILL.md", "---\nname: db\ndescription: d\nText", Some("not closed")),
            (
                "skills/db/SKILL.md",
                "---\nname: db\ndescription: d\nallowed-tools: Bash\n---\nText",
                Some("other than"),
            ),
            ("skills/db/SKILL.md", "---\nname: db\ndescription: d\n---\n!`id`", Some("contains")),
            ("skills/db/run.md", "Text", Some("target")),
            ("steering/../../x.md", "Text", Some("target")),
            ("agents/new.md", "Text", Some("target")),
        ] {
            let edit = InstructionEdit {
                target: home.path().join(target),
                replaces: String::new(),
                content: content.to_owned(),
            };
            match (edit.to_file_change("id", &instruction_files), expected_error) {
                (Ok(_), None) => {}
                (Err(error), Some(expected_error)) if error.contains(expected_error) => {}
                (result, _) => panic!("{target}, {content}: {result:?}"),
            }
        }
    }
}
