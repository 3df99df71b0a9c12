//! The table of waste rules, one module for each kind. `docs/waste.md` documents them.

mod cache_miss;
mod churn_chain;
mod compaction;
mod context_churn;
mod deep_context;
mod failing_command;
mod polling;
mod re_read_loop;
mod silent_subagent;
mod stall;
mod startup_overhead;

use crate::cost::waste::rule::WasteRule;
use crate::model::waste_kind::WasteKind;

/// Every rule. Where several claim the same token, the earliest gets it.
pub(crate) static RULES: &[&dyn WasteRule] = &[
    &cache_miss::CacheMissRule,
    &silent_subagent::SilentSubagentRule,
    &polling::PollingRule,
    &churn_chain::ChurnChainRule,
    &re_read_loop::ReReadLoopRule,
    &startup_overhead::StartupOverheadRule,
    &deep_context::DeepContextRule,
    &failing_command::FailingCommandRule,
    &context_churn::ContextChurnRule,
    &compaction::CompactionRule,
    &stall::StallRule,
];

/// Returns the rule for `kind`. Only [`WasteKind::Other`] has none.
pub(crate) fn find_rule(kind: WasteKind) -> Option<&'static dyn WasteRule> {
    RULES.iter().copied().find(|rule| rule.kind() == kind)
}

impl WasteKind {
    /// Returns the letter that marks this kind in a session's timeline, if it is displayed there.
    pub fn timeline_marker(self) -> Option<char> {
        find_rule(self)?.timeline_marker()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_except_other_has_exactly_one_rule() {
        let mut kinds: Vec<_> =
            RULES.iter().map(|rule| rule.kind()).chain([WasteKind::Other]).collect();
        kinds.sort();
        assert_eq!(kinds, WasteKind::ALL);
    }
}
