//! Asks a model to turn a question into a breakdown definition, and validates the response.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::response::build_json_prompt;
use crate::analysis::breakdown::{
    Breakdown, Definition, DefinitionError, Dimension, Metric, OutcomeDimension, parse_pin_name,
};
use crate::base::time::Zone;
use crate::model::record::Record;

const TASK_PROMPT: &str = "A developer has a question about their sessions with coding agents. Turn it into a \
breakdown: one of the listed metrics, and under `by` the fewest listed dimensions and outcomes that answer it. \
\"This model\" or \"this project\" means splitting by that dimension. Give it a short name in lower case. \
If no listed metric measures what is asked, do not take the nearest: leave `metric` empty.";

/// The model's response: an unvalidated definition and a pin name.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Proposal")]
pub struct ProposedDefinition {
    /// The name of a metric, or an empty string if none matches the question.
    pub metric: String,
    /// The names of dimensions.
    pub by: Vec<String>,
    /// A name for the pin.
    pub name: String,
}

/// Returns the prompt that requests a definition for `question`. It contains no session data.
pub fn build_prompt(question: &str) -> String {
    let metrics: Value =
        Metric::all().into_iter().map(|metric| (metric.name, metric.description)).collect();
    let dimensions: Value =
        Dimension::ALL.into_iter().map(|(_, name, description)| (name, description)).collect();
    let outcomes: Value =
        OutcomeDimension::ALL.iter().map(|outcome| (outcome.name, outcome.description)).collect();
    let data = json!({"question": question, "metrics": metrics, "dimensions": dimensions, "outcomes": outcomes});
    build_json_prompt::<ProposedDefinition>(TASK_PROMPT, &data)
}

impl ProposedDefinition {
    /// Validates the definition against `records`. The error message starts with the name of the
    /// failed check.
    pub fn validate(&self, records: &[Record], zone: Zone) -> Result<(), String> {
        let to_check_error = |error: DefinitionError| match error {
            DefinitionError::UnknownMetric(name) => {
                format!("published-metric: `{name}` is not a listed metric")
            }
            DefinitionError::UnknownDimension(name) => {
                format!("declared-dimension: `{name}` is not a listed dimension or outcome")
            }
            DefinitionError::InvalidPinName => format!("pin-name: {error}"),
        };
        let definition = Definition::parse(&self.metric, &self.by).map_err(to_check_error)?;
        parse_pin_name(&self.name).map_err(to_check_error)?;
        let Breakdown { baseline, cells, sessions, .. } =
            Breakdown::from_records(records, &definition, zone);
        if baseline.is_none() {
            return Err(format!(
                "has-values: no session has recorded `{}`",
                definition.metric.name
            ));
        }
        if cells.len() == sessions && sessions >= crate::analysis::breakdown::MIN_SAMPLE_SIZE {
            return Err(
                "shared-cells: every session is in a cell of its own, so use fewer dimensions"
                    .to_owned(),
            );
        }
        Ok(())
    }
}
