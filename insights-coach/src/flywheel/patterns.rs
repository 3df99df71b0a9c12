//! Requests a model to group corrections into recurring patterns, and validates its response.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use insights_core::base::hash::Hash64;
use insights_core::base::text::{pluralize, validate_line};
use insights_core::model::step_error::{PipelineStep, StepError};
use insights_core::protocol::response::build_json_prompt;
use insights_spawn::{Frontend, JobError, ModelClient};
use insights_store::CorrectionPattern;
use insights_validate::{SourceData, is_verbatim_quote};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::instruction_files::FileKind;
use super::{AppliedPattern, Correction, InstructionEdit, InstructionFileSet};
use crate::conversation::mask_and_truncate;
use crate::request::{build_labeled_request, resolve_label};

const TASK_PROMPT: &str = include_str!("patterns.md");
/// The maximum number of corrections in a request. The newest are used.
const MAX_CORRECTIONS: usize = 200;
/// The maximum number of instruction files in a request.
const MAX_FILES: usize = 200;
/// The maximum total length of the instruction files' text in a request.
const MAX_TOTAL_FILE_CHARS: usize = 80_000;

/// An error that the user corrected in several sessions, and an edit that should prevent it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pattern {
    /// The ID, as passed to `insights fix undo`.
    pub id: String,
    /// A short name.
    pub name: String,
    /// The kind of edit that the pattern needs.
    pub class: PatternClass,
    /// The rule that would have prevented the error.
    pub principle: String,
    /// The cause of the agent's behaviour.
    pub root_cause: String,
    /// The IDs of the corrections, each with a verified quote.
    pub evidence: Vec<Evidence>,
    /// The number of sessions that contain those corrections.
    pub sessions: usize,
    /// The models that made the error.
    pub models: BTreeSet<String>,
    /// The file that already has a rule for this pattern, if any.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize_option")]
    pub coverage: Option<PathBuf>,
    /// A description of the edit, such as `add new rule`.
    pub change: String,
    /// The proposed edit.
    #[serde(flatten)]
    pub draft: InstructionEdit,
}

/// The kind of edit that a pattern needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Class")]
pub enum PatternClass {
    /// A rule that applies to every task.
    Steering,
    /// Domain knowledge.
    Skill,
    /// Instructions for one agent.
    AgentConfig,
    /// A change to how tasks are specified.
    TaskAuthoring,
}

impl PatternClass {
    /// Returns the serialized name.
    pub fn name(self) -> &'static str {
        match self {
            PatternClass::Steering => "steering",
            PatternClass::Skill => "skill",
            PatternClass::AgentConfig => "agent-config",
            PatternClass::TaskAuthoring => "task-authoring",
        }
    }
}

/// A quote from one correction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// The correction: its label in a response, and its ID after validation.
    pub correction: String,
    /// The quoted text.
    pub quote: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reply")]
struct PatternsResponse {
    patterns: Vec<ProposedPattern>,
    recurrences: Vec<Recurrence>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Claim")]
struct ProposedPattern {
    name: String,
    principle: String,
    evidence: Vec<Evidence>,
    root_cause: String,
    class: PatternClass,
    coverage: String,
    target: String,
    replaces: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recurrence {
    applied: String,
    evidence: Vec<Evidence>,
}

/// The validated patterns and recurrences of a response, and the reasons for the dropped ones.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PatternResult {
    pub patterns: Vec<Pattern>,
    pub dropped: Vec<String>,
    /// Pairs of an applied pattern's ID and the ID of a later correction that repeats it.
    pub recurrences: Vec<(String, String)>,
}

impl Pattern {
    /// Returns the data that is stored with the fix to detect recurrences.
    pub fn to_correction_pattern(&self) -> CorrectionPattern {
        let (corrections, quotes) = self
            .evidence
            .iter()
            .map(|evidence| (evidence.correction.clone(), evidence.quote.clone()))
            .unzip();
        CorrectionPattern { principle: self.principle.clone(), quotes, corrections }
    }
}

/// The input of a pattern detection request.
pub(super) struct PatternInput<'a> {
    /// The corrections, oldest first.
    pub corrections: Vec<&'a Correction>,
    pub applied: &'a [AppliedPattern],
    pub instruction_files: &'a InstructionFileSet,
}

impl PatternInput<'_> {
    pub async fn group_corrections(
        mut self,
        query_hash: Hash64,
        client: &mut ModelClient<'_, impl Frontend>,
    ) -> Result<PatternResult, JobError> {
        let omitted_count = self
            .corrections
            .drain(..self.corrections.len().saturating_sub(MAX_CORRECTIONS))
            .count();
        let data = self.build_prompt_data();
        client.options.content_description = format!(
            "conversation text: {}, each with what the agent had done; and {}",
            pluralize(self.corrections.len(), "correction"),
            pluralize(data["files"].as_array().map_or(0, Vec::len), "instruction file")
        );
        let prompt = build_json_prompt::<PatternsResponse>(TASK_PROMPT, &data);
        let ids = self.corrections.iter().map(|correction| &*correction.id);
        let request = build_labeled_request(
            query_hash.combine(Hash64::from_bytes("patterns")),
            prompt,
            ids,
            client.model(),
        );
        let source_data = SourceData::from_json(&data);
        // If every pattern is dropped, fail validation so that the response is not cached and can
        // be requested again.
        let rejected = OnceLock::new();
        let validate = |response| match self.validate_response(response, &source_data) {
            PatternResult { patterns, recurrences, dropped }
                if patterns.is_empty() && recurrences.is_empty() && !dropped.is_empty() =>
            {
                let error = dropped.join("; ");
                rejected.get_or_init(|| dropped);
                Err(error)
            }
            result => Ok(result),
        };
        let request_result = client.send_request("Looking for patterns", request, validate).await;
        let mut result = match (request_result, rejected.into_inner()) {
            (
                Err(JobError::Refused(StepError { step: PipelineStep::Validate, .. })),
                Some(dropped),
            ) => PatternResult { dropped, ..PatternResult::default() },
            (request_result, _) => request_result?,
        };
        result.dropped.extend((omitted_count > 0).then(|| {
            format!("the oldest {} did not fit the request", pluralize(omitted_count, "correction"))
        }));
        Ok(result)
    }

    fn build_prompt_data(&self) -> Value {
        let mut session_ids = Vec::new();
        let correction_to_json = |(number, correction): (usize, &&Correction)| {
            if !session_ids.contains(&correction.session_id) {
                session_ids.push(correction.session_id.clone());
            }
            let session_number =
                session_ids.iter().position(|id| *id == correction.session_id).unwrap_or(0) + 1;
            let prior_applied_labels: Vec<_> = (1..)
                .zip(self.applied)
                .filter(|(_, applied)| applied.applied_at < correction.at)
                .map(|(number, _): (usize, _)| format!("a{number}"))
                .collect();
            json!({
                "label": format!("c{number}"), "session": format!("s{session_number}"), "agent": correction.agent,
                "model": correction.model, "agentDid": correction.agent_did, "text": correction.text, "after": prior_applied_labels,
            })
        };
        let corrections: Vec<_> = (1..).zip(&self.corrections).map(correction_to_json).collect();
        let mut files: Vec<_> = self.instruction_files.read_files().into_iter().collect();
        files.sort_by_key(|(_, (kind, _))| *kind == FileKind::Skill);
        files.truncate(MAX_FILES);
        // Reduce the per-file limit until the total fits, so that long files can use what short
        // files do not.
        let sum_sizes =
            |limit: usize| files.iter().map(|(_, (_, text))| text.len().min(limit)).sum::<usize>();
        let mut limits =
            std::iter::successors(Some(MAX_TOTAL_FILE_CHARS), |limit| Some(limit * 3 / 4));
        let limit = limits.find(|&limit| sum_sizes(limit) <= MAX_TOTAL_FILE_CHARS).unwrap_or(0);
        let files = files.iter().map(|(path, (kind, text))| json!({"path": path.to_string_lossy(), "kind": kind, "text": mask_and_truncate(text, limit)}));
        let applied = (1..).zip(self.applied).map(|(number, applied): (usize, _)| json!({"label": format!("a{number}"), "principle": applied.pattern.principle}));
        let creatable_paths: Vec<_> = self
            .instruction_files
            .list_creatable_paths()
            .iter()
            .map(|path| path.to_string_lossy().into_owned())
            .collect();
        json!({
            "corrections": corrections, "files": files.collect::<Vec<_>>(), "newFiles": creatable_paths,
            "applied": applied.collect::<Vec<_>>(),
        })
    }

    fn validate_response(
        &self,
        response: PatternsResponse,
        source_data: &SourceData,
    ) -> PatternResult {
        let mut result = PatternResult::default();
        for (number, proposed) in (1..).zip(response.patterns) {
            match self.validate_pattern(proposed, source_data) {
                Ok(pattern) if result.patterns.iter().any(|existing| existing.id == pattern.id) => {
                }
                Ok(pattern) => result.patterns.push(pattern),
                Err(error) => result.dropped.push(format!("pattern {number} {error}")),
            }
        }
        for recurrence in response.recurrences {
            let Some(applied) = resolve_label(self.applied, 'a', &recurrence.applied) else {
                continue;
            };
            let later_corrections = recurrence
                .evidence
                .iter()
                .flat_map(|evidence| self.verify_evidence(evidence))
                .filter(|correction| correction.at > applied.applied_at);
            result.recurrences.extend(
                later_corrections.map(|correction| (applied.id.clone(), correction.id.clone())),
            );
        }
        result
    }

    /// Returns the correction that `evidence` cites, if it contains the quote verbatim.
    fn verify_evidence(&self, evidence: &Evidence) -> Result<&Correction, String> {
        let correction = resolve_label(&self.corrections, 'c', &evidence.correction)
            .filter(|correction| is_verbatim_quote(&evidence.quote, &correction.text));
        correction
            .copied()
            .ok_or("has a quotation that is not in the correction that it names".to_owned())
    }

    fn validate_pattern(
        &self,
        proposed: ProposedPattern,
        source_data: &SourceData,
    ) -> Result<Pattern, String> {
        validate_line(&proposed.name).map_err(|error| format!("has a name that {error}"))?;
        [&proposed.name, &proposed.principle, &proposed.root_cause]
            .into_iter()
            .try_for_each(|text| source_data.check_prose(text))?;
        let (mut evidence, mut session_ids, mut models) =
            (Vec::<Evidence>::new(), BTreeSet::new(), BTreeSet::new());
        for cited in proposed.evidence {
            let correction = self.verify_evidence(&cited)?;
            session_ids.insert(&correction.session_id);
            models.extend(correction.model.clone());
            if evidence.iter().all(|existing| existing.correction != correction.id) {
                evidence.push(Evidence { correction: correction.id.clone(), ..cited });
            }
        }
        if session_ids.len() < 2 {
            return Err("does not span two sessions".to_owned());
        }
        let coverage = (!matches!(&*proposed.coverage, "" | "none"))
            .then(|| PathBuf::from(&proposed.coverage));
        if coverage.as_ref().is_some_and(|file| {
            !file.exists() || self.instruction_files.classify_path(file).is_none()
        }) {
            return Err(
                "names a covering file that is not one of your instruction files".to_owned()
            );
        }
        let id = format!(
            "flywheel-{:08x}",
            Hash64::from_bytes(&proposed.target).combine(Hash64::from_bytes(&proposed.content)).0
                as u32
        );
        let draft = InstructionEdit {
            target: proposed.target.into(),
            replaces: proposed.replaces,
            content: proposed.content,
        };
        let change = draft.to_file_change(&id, self.instruction_files)?.2.to_owned();
        let is_valid_target =
            match (proposed.class, self.instruction_files.classify_path(&draft.target)) {
                (PatternClass::Skill, kind) => kind == Some(FileKind::Skill),
                (PatternClass::Steering, kind) => {
                    !matches!(kind, Some(FileKind::Skill | FileKind::AgentProfile))
                }
                (PatternClass::AgentConfig | PatternClass::TaskAuthoring, _) => true,
            };
        if !is_valid_target {
            return Err(format!(
                "is of the class {}, and its target is another kind of file",
                proposed.class.name()
            ));
        }
        let ProposedPattern { name, class, principle, root_cause, .. } = proposed;
        Ok(Pattern {
            id,
            name,
            class,
            principle,
            root_cause,
            evidence,
            sessions: session_ids.len(),
            models,
            coverage,
            change,
            draft,
        })
    }
}
