//! The types of a report section and its items.

use insights_core::model::step_error::StepError;
use insights_validate::SourceData;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The content of one section that passed validation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    /// The identifier, such as `what_works`.
    pub name: String,
    /// The heading.
    pub title: String,
    /// The introduction, which may be empty.
    pub intro: String,
    /// The valid items.
    pub items: Vec<Item>,
    /// The validation error of each dropped item or introduction.
    pub dropped: Vec<String>,
    /// The reason why the section could not be generated, if any.
    pub missing: Option<String>,
}

/// One item of a section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Item {
    /// The kind of item.
    pub kind: ItemKind,
    /// The heading, of a few words.
    pub title: String,
    /// The body, of a few sentences.
    pub text: String,
    /// Text for the user to copy; empty if there is none.
    pub paste: String,
    /// The sessions that it cites: labels in a response, and IDs after validation.
    pub sessions: Vec<String>,
    /// Quotes from those sessions.
    pub quotes: Vec<Quote>,
}

/// The kind of an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    /// An observation.
    #[default]
    Point,
    /// A line for an instruction file.
    Instruction,
    /// A feature of the agent to try.
    Feature,
    /// A suggested workflow.
    Habit,
}

/// A verbatim quote from a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    /// The session: its label in a response, and its ID after validation.
    pub session: String,
    /// The quoted text.
    pub text: String,
}

impl Item {
    /// Checks that the title and text are not blank, and that every number occurs in `source_data`.
    pub(super) fn validate(self, source_data: &SourceData) -> Result<Item, String> {
        if self.title.trim().is_empty() || self.text.trim().is_empty() {
            return Err("is blank".to_owned());
        }
        [&self.title, &self.text, &self.paste]
            .into_iter()
            .try_for_each(|text| source_data.check_numbers(text))?;
        Ok(self)
    }
}

impl Section {
    /// Builds a section from the valid `items`. Returns the first error if all of them are invalid.
    pub(super) fn from_items(
        name: &str,
        title: &str,
        items: impl Iterator<Item = Result<Item, String>>,
    ) -> Result<Section, String> {
        let mut section =
            Section { name: name.to_owned(), title: title.to_owned(), ..Section::default() };
        for (number, item) in (1..).zip(items) {
            match item {
                Ok(item) => section.items.push(item),
                Err(error) => section.dropped.push(format!("item {number} {error}")),
            }
        }
        match section.dropped.first() {
            Some(first_error) if section.items.is_empty() => Err(first_error.clone()),
            _ => Ok(section),
        }
    }

    pub(super) fn from_error(name: &str, title: &str, reason: &str) -> Section {
        Section {
            name: name.to_owned(),
            title: title.to_owned(),
            missing: Some(reason.to_owned()),
            ..Section::default()
        }
    }

    pub(super) fn from_result(
        result: Result<Section, StepError>,
        name: &str,
        title: &str,
    ) -> Section {
        result.unwrap_or_else(|error| Section::from_error(name, title, &error.reason))
    }
}
