//! The advice for one waste group. Its text may quote only values of the group's [`Aggregate`].

use super::aggregate::Aggregate;
use super::group::WasteGroup;
use crate::base::text::pluralize;
use crate::engine::Engine;
use crate::model::fix_action::{FixAction, InstructionTemplate};
use crate::model::record::Record;
use crate::model::scan_summary::Spend;

/// The text and the fix of one finding.
pub(crate) struct Advice {
    pub lead: String,
    pub detail: String,
    pub cause: String,
    pub fix: FixAction,
}

/// The inputs to the advice for `group`. Building the advice adds values to `aggregate`.
pub(crate) struct AdviceContext<'a> {
    pub group: &'a WasteGroup<'a>,
    pub records: &'a [Record],
    pub spend: &'a Spend,
    pub aggregate: &'a mut Aggregate,
}

impl Advice {
    pub fn new(
        lead: impl Into<String>,
        detail: impl Into<String>,
        cause: String,
        fix: FixAction,
    ) -> Advice {
        Advice { lead: lead.into(), detail: detail.into(), cause, fix }
    }
}

impl AdviceContext<'_> {
    /// Returns the engine of the group's sessions.
    pub fn engine(&self) -> Engine {
        self.group.key.engine
    }

    /// Returns advice whose fix adds the instruction `rule`. `action` completes the sentence
    /// "Tell the engine".
    pub fn advise_instruction(
        &self,
        rule: InstructionTemplate,
        action: &str,
        detail: &str,
        cause: String,
    ) -> Advice {
        let lead = format!("Tell {} {action}", self.engine().display_name());
        Advice::new(lead, detail, cause, FixAction::Rule { rule })
    }

    /// Returns the number of occurrences followed by `noun`, as in `3 edits`.
    pub fn format_count(&self, noun: &str) -> String {
        pluralize(self.aggregate.count, noun)
    }

    /// Returns a space and a sentence that names the costliest file, or an empty string if there is none.
    pub fn describe_costliest_file(&self) -> String {
        let path = self.aggregate.file_path.as_ref();
        path.map(|path| format!(" The costliest file was {path}.")).unwrap_or_default()
    }

    /// Returns the phrase for starting a new session in the group's engine.
    pub fn describe_new_session(&self) -> String {
        let command = self.engine().spec().new_session_command;
        command.map_or("a new session".to_owned(), |command| format!("`{command}`"))
    }
}
