//! The interface that each kind of waste implements.

use super::accumulator::{WasteAccumulator, WasteKey};
use super::context::{AgentContext, ClassifiedCall, TurnContext};
use crate::cost::advice::{Advice, AdviceContext, Aggregate};
use crate::model::event::AgentEvents;
use crate::model::record::{Record, WasteRow};
use crate::model::scan_summary::FindingKey;
use crate::model::waste_kind::WasteKind;

/// How one kind of waste is measured, grouped into findings and fixed.
///
/// The methods appear in the order in which they are called. A rule implements only those that apply to it.
pub(crate) trait WasteRule: Sync {
    /// Returns the kind that the rule measures.
    fn kind(&self) -> WasteKind;

    /// Sets the `key` of each wasteful call. `calls` holds all calls of `events`, in order. Each
    /// classified call counts as one occurrence.
    fn classify_calls(&self, _events: &AgentEvents, _calls: &mut [ClassifiedCall]) {}

    /// Returns the row that pays for a result of `size_tokens` while it stays in the context. The
    /// first rule that returns a row gets the result. By default, a rule gets those of the calls that it classified.
    fn classify_result(&self, classified: &ClassifiedCall, _size_tokens: u64) -> Option<WasteKey> {
        classified.key.as_ref().filter(|key| key.kind == self.kind()).cloned()
    }

    /// Allocates tokens of a request before the wasteful results in its context get theirs.
    fn allocate_before_results(&self, _context: &mut TurnContext) {}

    /// Allocates tokens of a request that remain after those results.
    fn allocate_after_results(&self, _context: &mut TurnContext) {}

    /// Records the waste of an agent that belongs to no turn.
    fn analyze_agent(&self, _context: AgentContext, _accumulator: &mut WasteAccumulator) {}

    /// Returns the reason that the engine's data in `record` cannot show this kind, if it cannot.
    fn missing_data_reason(&self, _record: &Record) -> Option<&'static str> {
        None
    }

    /// Returns `false` if `row` is an isolated event that no finding should include.
    /// `command_session_count` is the number of the project's sessions in which the row's command failed.
    fn is_recurring(&self, _row: &WasteRow, _command_session_count: usize) -> bool {
        true
    }

    /// Returns the tool, program or agents by which findings of this kind are told apart.
    fn get_subject(&self, _record: &Record, _row: &WasteRow) -> Option<String> {
        None
    }

    /// Returns `true` if the fix for `row` applies to one project, so that each gets its own finding.
    fn is_project_specific(&self, _row: &WasteRow) -> bool {
        false
    }

    /// Returns the minimum number of occurrences for a finding.
    fn min_occurrences(&self) -> u64 {
        1
    }

    /// Returns `true` if a row's duration is lost time, which can justify a finding by itself.
    fn is_duration_lost(&self) -> bool {
        true
    }

    /// Returns the advice for a group, or `None` if no change would have a significant effect.
    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice>;

    /// Returns the cost in US dollars by which a finding is ranked.
    fn get_ranking_usd(&self, aggregate: &Aggregate) -> Option<f64> {
        aggregate.cost_usd
    }

    /// Returns `true` if the cause in `key` is a guess, which gives its finding low confidence.
    fn is_cause_uncertain(&self, _key: &FindingKey) -> bool {
        false
    }

    /// Returns the phrase that completes "sessions that", if a breakdown reports the share of sessions with this kind.
    fn occurrence_label(&self) -> Option<&'static str>;

    /// Returns the letter that marks an occurrence in a session's timeline, if it is displayed there.
    fn timeline_marker(&self) -> Option<char>;
}

/// Returns the reason that a rule cannot measure `record` if it has only session totals.
pub(crate) fn require_request_tokens(record: &Record) -> Option<&'static str> {
    let has_only_totals = record.totals.prompt <= record.totals.summed_prompt.unwrap_or(0);
    has_only_totals.then_some("the engine records no tokens for each request")
}
