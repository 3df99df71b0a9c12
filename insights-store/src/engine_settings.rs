//! Reads the effective value of a Claude Code or Codex setting, and where it is set.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use insights_core::engine::{Engine, SettingsFormat};
use insights_core::price::is_same_model;
use serde_json::Value;

/// Claude Code's settings that an environment variable overrides, each with that variable.
const OVERRIDING_VARIABLES: [(&str, &str); 3] = [
    ("autoCompactWindow", "CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
    ("promptCacheTtl", "CLAUDE_CODE_PROMPT_CACHE_TTL"),
    ("subagentPromptCacheTtl", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL"),
];
/// Claude Code's settings that have no effect while a variable is set, each with that variable.
const DISABLING_VARIABLES: [(&str, &str); 4] = [
    ("autoCompactWindow", "DISABLE_AUTO_COMPACT"),
    ("autoCompactWindow", "DISABLE_COMPACT"),
    ("promptCacheTtl", "FORCE_PROMPT_CACHING_5M"),
    ("subagentPromptCacheTtl", "FORCE_PROMPT_CACHING_5M"),
];
/// Claude Code's settings files, relative to a project, highest precedence first.
pub const CLAUDE_PROJECT_SETTINGS_FILES: [&str; 2] =
    [".claude/settings.local.json", ".claude/settings.json"];
const MANAGED_SETTINGS: &str = cfg_select! {
    target_os = "macos" => "/Library/Application Support/ClaudeCode/managed-settings.json",
    windows => r"C:\Program Files\ClaudeCode\managed-settings.json",
    _ => "/etc/claude-code/managed-settings.json",
};

/// Returns the names of the environment variables that [`EngineSettings`] reads.
pub fn list_setting_variables() -> impl Iterator<Item = &'static str> {
    OVERRIDING_VARIABLES.into_iter().chain(DISABLING_VARIABLES).map(|(_, variable)| variable)
}

/// A value, and where it is set.
#[derive(Clone, Debug, PartialEq)]
pub struct EffectiveValue {
    /// The file, or `None` for the process environment.
    pub file: Option<PathBuf>,
    /// The key path, outermost key first.
    pub path: Vec<String>,
    /// The value.
    pub value: Value,
}

impl EffectiveValue {
    /// Returns the file, unless it is the administrator's managed settings file.
    pub fn editable_file(&self) -> Option<&Path> {
        self.file.as_deref().filter(|file| *file != Path::new(MANAGED_SETTINGS))
    }
}

impl fmt::Display for EffectiveValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let location = self.file.as_deref().unwrap_or(Path::new("the environment")).display();
        write!(f, "`{}` is {} in {location}", self.path.join("."), self.value)
    }
}

/// The settings that apply to one engine's sessions in one project.
#[derive(Clone, Debug)]
pub struct EngineSettings<'a> {
    format: SettingsFormat,
    /// Each file with its content, highest precedence first. The last is the user's own.
    layers: Vec<(PathBuf, Value)>,
    variables: &'a BTreeMap<String, String>,
}

impl<'a> EngineSettings<'a> {
    /// Reads the settings files in `settings_directory` and `project`. A file that cannot be parsed
    /// is treated as empty.
    pub fn read(
        engine: Engine,
        settings_directory: &Path,
        project: Option<&Path>,
        variables: &'a BTreeMap<String, String>,
    ) -> EngineSettings<'a> {
        let read_layer = |path: PathBuf| (path.clone(), read_document(&path));
        let format = engine.spec().settings_format.unwrap_or(SettingsFormat::ClaudeJson);
        let user_layer = read_layer(settings_directory.join(match format {
            SettingsFormat::ClaudeJson => "settings.json",
            SettingsFormat::CodexToml => "config.toml",
        }));
        let overriding_files: Vec<PathBuf> = match format {
            SettingsFormat::ClaudeJson => {
                let project_files = project.iter().flat_map(|project| {
                    CLAUDE_PROJECT_SETTINGS_FILES.map(|name| project.join(name))
                });
                [MANAGED_SETTINGS.into()].into_iter().chain(project_files).collect()
            }
            SettingsFormat::CodexToml => {
                let is_trusted = |project: &&Path| {
                    user_layer.1["projects"][&*project.to_string_lossy()]["trust_level"]
                        == "trusted"
                };
                Vec::from_iter(
                    project.filter(is_trusted).map(|project| project.join(".codex/config.toml")),
                )
            }
        };
        let layers = overriding_files.into_iter().map(read_layer).chain([user_layer]).collect();
        EngineSettings { format, layers, variables }
    }

    /// Returns the path of the user-level settings file.
    pub fn user_file(&self) -> &Path {
        &self.layers[self.layers.len() - 1].0
    }

    /// Returns the value of the setting at `path` for sessions with `model`, if it is set.
    pub fn get_value(&self, path: &[String], model: Option<&str>) -> Option<EffectiveValue> {
        let keys: Vec<&str> = path.iter().map(String::as_str).collect();
        if self.format == SettingsFormat::CodexToml {
            let profile = self.find_value(&["profile"]);
            let name = profile.as_ref().and_then(|profile| profile.value.as_str());
            let in_profile =
                name.and_then(|name| self.find_value(&[&["profiles", name], &*keys].concat()));
            return in_profile.or_else(|| self.find_value(&keys));
        }
        let variable = OVERRIDING_VARIABLES.iter().find(|(setting, _)| keys == [*setting]);
        variable.and_then(|(_, name)| self.find_variable(name)).or_else(|| {
            self.layers.iter().find_map(|layer| {
                let mut models = layer.1["modelSettings"]
                    .as_object()
                    .into_iter()
                    .flat_map(|object| object.keys());
                let name =
                    models.find(|name| model.is_some_and(|model| is_same_model(name, model)));
                name.and_then(|name| {
                    find_in_layer(layer, &[&["modelSettings", name], &*keys].concat())
                })
                .or_else(|| find_in_layer(layer, &keys))
            })
        })
    }

    /// Returns the value that makes the engine ignore the setting at `path`, if there is one.
    pub fn find_disabling_value(&self, path: &[String]) -> Option<EffectiveValue> {
        let is_true = |setting: &EffectiveValue| {
            ["1", "true", "yes", "on"]
                .contains(&&*setting.value.to_string().trim_matches('"').to_lowercase())
        };
        let mut variables = DISABLING_VARIABLES.iter().filter(|(setting, _)| path == [*setting]);
        variables.find_map(|(_, name)| self.find_variable(name).filter(is_true)).or_else(|| {
            self.find_value(&["autoCompactEnabled"])
                .filter(|enabled| path == ["autoCompactWindow"] && enabled.value == false)
        })
    }

    fn find_value(&self, keys: &[&str]) -> Option<EffectiveValue> {
        self.layers.iter().find_map(|layer| find_in_layer(layer, keys))
    }

    /// Returns the environment variable `name`. The `env` object of a settings file overrides the
    /// process environment.
    fn find_variable(&self, name: &str) -> Option<EffectiveValue> {
        self.find_value(&["env", name]).or_else(|| {
            let value = self.variables.get(name)?.as_str().into();
            Some(EffectiveValue { file: None, path: vec![name.to_owned()], value })
        })
    }
}

fn find_in_layer((file, document): &(PathBuf, Value), keys: &[&str]) -> Option<EffectiveValue> {
    let value = keys.iter().fold(document, |object, key| &object[key]);
    let path = keys.iter().map(|&key| key.to_owned()).collect();
    (!value.is_null()).then(|| EffectiveValue {
        file: Some(file.clone()),
        path,
        value: value.clone(),
    })
}

/// Parses an engine's JSON or TOML file. Returns `null` if it is missing or invalid.
pub fn read_document(path: &Path) -> Value {
    let text =
        path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten().unwrap_or_default();
    let document = match path.extension().is_some_and(|extension| extension == "toml") {
        true => toml::from_str(&text).ok(),
        false => serde_json::from_str(text.trim_start_matches('\u{feff}')).ok(),
    };
    document.unwrap_or_default()
}
