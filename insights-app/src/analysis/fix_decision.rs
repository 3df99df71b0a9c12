//! Decides which file a finding's fix has to change, or that the engine's configuration already has
//! the fix. Writes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use insights_core::analysis::scan;
use insights_core::engine::{Engine, SettingsFormat};
use insights_core::model::fix_action::{FixAction, InstructionTemplate, SettingAssignment};
use insights_core::model::record::Record;
use insights_core::model::scan_summary::{FindingKey, ScanMetrics};
use insights_sessions::is_local_directory;
use insights_store::{EditOperation, EffectiveValue, EngineSettings, FileChange};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scan_data::ScanData;
use crate::{Context, Error};

/// The session attributes on which the effective value of a setting depends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SessionContext {
    project: Option<String>,
    working_directory: Option<String>,
    model: Option<String>,
}

/// The distinct contexts of the sessions that each finding occurred in, by the finding's id.
pub(crate) type FindingContexts = BTreeMap<String, BTreeSet<SessionContext>>;

/// Returns the contexts of each finding of `scan_data` that a setting fixes.
pub(crate) fn list_contexts(scan_data: &ScanData) -> FindingContexts {
    let sessions: HashMap<_, _> =
        scan_data.sessions.iter().map(|s| ((s.engine, &s.id), s)).collect();
    let keys: Vec<&FindingKey> =
        (scan_data.run.set.verdict.findings.iter().flat_map(|f| &f.scan_metrics))
            .filter(|metrics| matches!(metrics.fix, FixAction::Setting { .. }))
            .map(|metrics| &metrics.key)
            .collect();
    let to_context = |record: &Record| {
        let session = sessions.get(&(record.engine, &record.session_id));
        SessionContext {
            project: record.project.clone(),
            working_directory: session
                .and_then(|session| session.main_agent()?.events.working_dir.clone()),
            model: session.and_then(|session| session.last_model()).map(str::to_owned),
        }
    };
    (scan::group_waste_rows(&scan_data.records)
        .into_iter()
        .filter(|group| keys.contains(&&group.key)))
    .map(|group| {
        (group.key.id(), group.sessions.iter().map(|(record, _)| to_context(record)).collect())
    })
    .collect()
}

pub(crate) enum FixDecision {
    /// No file edit can fix the finding.
    Manual,
    /// Apply `operation` to the file at `path`. `overrides` describes the values that will still
    /// apply to some sessions.
    Edit { path: PathBuf, operation: EditOperation, overrides: Vec<String> },
    /// The configuration already has the fix or a stricter value, which the text describes.
    AlreadyFixed(String),
    /// A value that cannot be edited, which the text describes, would override the fix.
    Blocked(String),
}

/// What one assignment needs in one context.
enum Requirement {
    Satisfied(EffectiveValue),
    Blocked(EffectiveValue),
    /// An assignment in this file. The last field is the value that it replaces.
    Edit(PathBuf, SettingAssignment, Option<EffectiveValue>),
}

impl Context<'_> {
    /// Decides the fix for a finding in the sessions that have `contexts`.
    pub(crate) fn decide_fix(
        &self,
        ScanMetrics { key, fix, .. }: &ScanMetrics,
        contexts: &FindingContexts,
    ) -> Result<FixDecision, Error> {
        match fix {
            FixAction::Manual => Ok(FixDecision::Manual),
            FixAction::Rule { rule } => self.decide_rule(key, *rule),
            FixAction::Setting { values } => self.decide_settings(key, values, contexts),
        }
    }

    /// Adds `rule` to the project's instruction file if the project is on this machine, and
    /// otherwise to the global one.
    fn decide_rule(
        &self,
        key: &FindingKey,
        rule: InstructionTemplate,
    ) -> Result<FixDecision, Error> {
        if let Some(reason) = self.find_existing_rule(key, rule)? {
            return Ok(FixDecision::AlreadyFixed(reason));
        }
        let files = self.app.locate_instruction_files(key.engine)?;
        let paths = find_local_project(key).map(|project| files.find_project_files(project));
        let path = paths.into_iter().flatten().next().unwrap_or_else(|| files.find_global_file());
        Ok(FixDecision::Edit { path, operation: build_block(rule), overrides: Vec::new() })
    }

    /// Describes the setting or rule that already fixes a finding, if there is one.
    pub(crate) fn find_existing_fix(
        &self,
        metrics: &ScanMetrics,
        contexts: &FindingContexts,
    ) -> Option<String> {
        match &metrics.fix {
            FixAction::Rule { rule } => self.find_existing_rule(&metrics.key, *rule).ok()?,
            _ => match self.decide_fix(metrics, contexts) {
                Ok(FixDecision::AlreadyFixed(reason)) => Some(reason),
                _ => None,
            },
        }
    }

    fn find_existing_rule(
        &self,
        key: &FindingKey,
        rule: InstructionTemplate,
    ) -> Result<Option<String>, Error> {
        let (files, block) = (self.app.locate_instruction_files(key.engine)?, build_block(rule));
        let project_files =
            find_local_project(key).map(|project| files.list_existing_files(project));
        let mut paths = project_files.into_iter().flatten().chain([files.find_global_file()]);
        let path = paths.find(|path| {
            FileChange::from_operation(path, &block).is_ok_and(|change| change.is_empty())
        });
        Ok(path.map(|path| format!("{} has the rule", path.display())))
    }

    /// Selects the user-level settings file if editing it affects any session, and otherwise
    /// the file that overrides it.
    fn decide_settings(
        &self,
        key: &FindingKey,
        assignments: &[SettingAssignment],
        contexts: &FindingContexts,
    ) -> Result<FixDecision, Error> {
        let directory = self.app.find_engine_directory(key.engine)?;
        let mut scopes: BTreeSet<_> = (contexts.get(&key.id()).into_iter().flatten())
            .map(|context| (find_settings_root(key.engine, context), context.model.as_deref()))
            .collect();
        scopes.extend(scopes.is_empty().then_some((None, None)));
        let (mut requirements, mut user_file) = (Vec::new(), PathBuf::new());
        for (project, model) in scopes {
            let settings =
                EngineSettings::read(key.engine, directory, project, &self.app.variables);
            settings.user_file().clone_into(&mut user_file);
            requirements.extend(assignments.iter().map(|a| find_requirement(&settings, a, model)));
        }
        let files = requirements.iter().filter_map(|requirement| match requirement {
            Requirement::Edit(file, ..) => Some(file),
            _ => None,
        });
        let target = files.min_by_key(|file| **file != user_file).cloned();
        let (mut edits, mut satisfied, mut overrides) = (Vec::new(), None, BTreeSet::new());
        for requirement in requirements {
            match requirement {
                Requirement::Edit(file, assignment, _) if Some(&file) == target.as_ref() => {
                    edits.extend((!edits.contains(&assignment)).then_some(assignment));
                }
                Requirement::Edit(.., value) => overrides.extend(value.map(|v| v.to_string())),
                Requirement::Blocked(value) => _ = overrides.insert(value.to_string()),
                Requirement::Satisfied(value) => _ = satisfied.get_or_insert(value.to_string()),
            }
        }
        let overrides = Vec::from_iter(overrides);
        let to_operation = if key.engine.spec().settings_format == Some(SettingsFormat::CodexToml) {
            EditOperation::TomlKeys
        } else {
            EditOperation::JsonKeys
        };
        Ok(match (target, satisfied) {
            (Some(path), _) => {
                FixDecision::Edit { path, operation: to_operation(edits), overrides }
            }
            (None, Some(value)) if overrides.is_empty() => FixDecision::AlreadyFixed(value),
            (None, _) => FixDecision::Blocked(overrides.join(", and ")),
        })
    }
}

fn find_local_project(key: &FindingKey) -> Option<&Path> {
    key.project.as_deref().filter(|project| is_local_directory(project)).map(Path::new)
}

fn build_block(rule: InstructionTemplate) -> EditOperation {
    let (name, text) = rule.name_and_text();
    EditOperation::Block { name: name.to_owned(), text: text.to_owned() }
}

/// Returns the local directory whose project settings the sessions with `context` read. Claude Code
/// reads those of the directory that it starts in.
fn find_settings_root(engine: Engine, context: &SessionContext) -> Option<&Path> {
    let working_directory = context
        .working_directory
        .as_deref()
        .filter(|_| engine.spec().settings_format == Some(SettingsFormat::ClaudeJson));
    let mut directories = working_directory.into_iter().chain(context.project.as_deref());
    directories.find(|directory| is_local_directory(directory)).map(Path::new)
}

fn find_requirement(
    settings: &EngineSettings,
    assignment: &SettingAssignment,
    model: Option<&str>,
) -> Requirement {
    if let Some(disabling_value) = settings.find_disabling_value(&assignment.path) {
        return Requirement::Blocked(disabling_value);
    }
    let Some(effective) = settings.get_value(&assignment.path, model) else {
        return Requirement::Edit(settings.user_file().to_owned(), assignment.clone(), None);
    };
    if is_at_least_as_strict(&effective.value, &assignment.value) {
        return Requirement::Satisfied(effective);
    }
    let Some(file) = effective.editable_file() else { return Requirement::Blocked(effective) };
    let value = match &assignment.value {
        Value::Number(number) if effective.path[0] == "env" => number.to_string().into(),
        other => other.clone(),
    };
    let edit = SettingAssignment { path: effective.path.clone(), value };
    Requirement::Edit(file.to_owned(), edit, Some(effective))
}

/// Returns `true` if `effective` is at least as strict as `recommended`. Every numeric setting is
/// an upper limit, and every skill override except `on` omits the description.
fn is_at_least_as_strict(effective: &Value, recommended: &Value) -> bool {
    let limit = effective.as_f64().or_else(|| effective.as_str()?.trim().parse().ok());
    match recommended.as_f64() {
        Some(recommended) => limit.is_some_and(|limit| limit <= recommended),
        None if recommended == "name-only" => effective != "on",
        None => effective == recommended,
    }
}
