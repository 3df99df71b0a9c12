//! Cached tokens that were billed again, priced at their premium over a cache read.

use crate::base::text::format_usd;
use crate::cost::advice::{
    Advice, AdviceContext, exceeds_cost_threshold, get_subagents_subject, sum_savings_by_value,
};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::TurnContext;
use crate::cost::waste::rule::{WasteRule, require_request_tokens};
use crate::model::fix_action::FixAction;
use crate::model::record::{Record, ReplaySetting, WasteRow};
use crate::model::scan_summary::FindingKey;
use crate::model::waste_cause::WasteCause;
use crate::model::waste_kind::WasteKind;

pub(super) struct CacheMissRule;

impl WasteRule for CacheMissRule {
    fn kind(&self) -> WasteKind {
        WasteKind::CacheMiss
    }

    fn allocate_before_results(&self, context: &mut TurnContext) {
        let Some(miss) = &context.turn.cache_miss else { return };
        context
            .accumulator
            .entry(WasteKey::new(self.kind(), Some(miss.cause.clone())))
            .add_allocation(context.allocator.allocate_cache_miss(&miss.token_range))
            .record_size(miss.token_range.end - miss.token_range.start)
            .add_occurrence(context.turn.request.into());
    }

    fn missing_data_reason(&self, record: &Record) -> Option<&'static str> {
        let uses_cache = record.totals.cache_read > Some(0) || record.totals.cache_write.is_some();
        require_request_tokens(record)
            .or((!uses_cache).then_some("no use of a prompt cache is recorded"))
    }

    /// Subagents have their own cache lifetime setting.
    fn get_subject(&self, record: &Record, row: &WasteRow) -> Option<String> {
        let has_setting = record.engine.spec().cache_lifetime_keys.is_some();
        get_subagents_subject(row).filter(|_| has_setting && row.cause == Some(WasteCause::Idle))
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        let engine = context.engine();
        let cause_prefix =
            format!("The cached context was paid for again {}", context.format_count("time"));
        let manual_advice = |lead: &str, detail: &str, reason: &str| {
            Some(Advice::new(lead, detail, format!("{cause_prefix}, {reason}."), FixAction::Manual))
        };
        match &context.group.key.cause {
            Some(WasteCause::Idle) => {
                let reason = "after a pause longer than the cache lifetime";
                if let Some(advice) =
                    advise_on_cache_lifetime(context, format!("{cause_prefix}, {reason}."))
                {
                    return Some(advice);
                }
                let replay_note = match engine.spec().cache_lifetime_keys {
                    Some(_) => " Changing the cache lifetime would save little or nothing.",
                    None => "",
                };
                let detail = format!(
                    "Before a break, run `{}` while the cache is warm, or resume the work later with {}.{replay_note}",
                    engine.spec().compact_command,
                    context.describe_new_session()
                );
                manual_advice("Avoid resuming a long session after a break.", &detail, reason)
            }
            Some(WasteCause::ModelSwitch | WasteCause::ModelChanged) => manual_advice(
                "Choose the model when a session starts, not midway.",
                "Each model has its own cache. For a second opinion, use a subagent or a new session.",
                "when the model changed",
            ),
            Some(WasteCause::ToolsChanged) => manual_advice(
                "Keep the set of tools fixed during a session.",
                "Let MCP servers connect before your first prompt, and turn off those that you do not need with `/mcp`.",
                "when, as the provider reports, the tools changed",
            ),
            Some(WasteCause::SystemChanged) => manual_advice(
                "Change modes, output styles and instructions between sessions, not during one.",
                "The system prompt comes first, so a change to it invalidates everything after it.",
                "when, as the provider reports, the system prompt changed",
            ),
            _ => manual_advice(
                &format!(
                    "Update {}, then see whether the cache still breaks mid-session.",
                    engine.display_name()
                ),
                "The engine itself can cause this, for example by loading a tool late. So can a change of mode or instructions.",
                "with no pause or change of model, so something earlier in the prompt changed",
            ),
        }
    }

    fn is_cause_uncertain(&self, key: &FindingKey) -> bool {
        key.cause == Some(WasteCause::PrefixChange)
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("rebuilt their cache")
    }

    fn timeline_marker(&self) -> Option<char> {
        Some('M')
    }
}

/// Advises the cache lifetime that saves most in a replay. Returns `None` if the engine has no such
/// setting, or if the saving is below the cost threshold.
fn advise_on_cache_lifetime(context: &mut AdviceContext, mut cause: String) -> Option<Advice> {
    let (keys, engine_name) =
        (context.engine().spec().cache_lifetime_keys?, context.engine().display_name());
    let (replay_setting, setting_key, agent_label) = match context.group.key.subject {
        Some(_) => (
            ReplaySetting::SubagentCacheLifetime,
            keys.subagents,
            format!("{engine_name}'s subagents"),
        ),
        None => (ReplaySetting::CacheLifetime, keys.main_agent, engine_name.to_owned()),
    };
    let savings = sum_savings_by_value(context.records, context.engine(), replay_setting);
    let (minutes, saving_usd) = savings.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    if !exceeds_cost_threshold(saving_usd, context.spend) {
        return None;
    }
    context.aggregate.saving_usd = Some(saving_usd);
    let (lifetime_label, value, drawback) = match minutes {
        60 => ("one-hour", "1h", "the higher price of cache writes"),
        _ => {
            cause.push_str(" However, one-hour cache writes cost more than the cache misses that they prevent.");
            ("five-minute", "5m", "the additional cache misses")
        }
    };
    Some(Advice::new(
        format!("Switch {agent_label} to the {lifetime_label} prompt cache."),
        format!(
            "The estimated saving over all its sessions is {}, including {drawback}.",
            format_usd(saving_usd)
        ),
        cause,
        FixAction::from_setting(setting_key, value),
    ))
}
