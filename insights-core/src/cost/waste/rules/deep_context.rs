//! Prompt tokens beyond a fixed context size.

use crate::base::text::{format_integer, format_usd};
use crate::cost::advice::{Advice, AdviceContext, exceeds_cost_threshold, sum_savings_by_value};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::TurnContext;
use crate::cost::waste::rule::{WasteRule, require_request_tokens};
use crate::engine::Engine;
use crate::model::fix_action::FixAction;
use crate::model::record::{Record, ReplaySetting};
use crate::model::waste_kind::WasteKind;

/// Prompt tokens beyond this offset count as deep context.
const DEEP_CONTEXT_TOKENS: u64 = 100_000;
/// Earlier compaction is advised only if the peak context size reaches this many tokens.
const LONG_CONTEXT_TOKENS: u64 = 150_000;
/// Compaction loses detail, so the highest limit that achieves this fraction of the maximum saving
/// is selected.
const MIN_SAVING_FRACTION: f64 = 0.8;

pub(super) struct DeepContextRule;

impl WasteRule for DeepContextRule {
    fn kind(&self) -> WasteKind {
        WasteKind::DeepContext
    }

    fn allocate_after_results(&self, context: &mut TurnContext) {
        let request = context.turn.request;
        if request.usage.prompt_tokens() > DEEP_CONTEXT_TOKENS {
            context
                .allocate_range(WasteKey::new(self.kind(), None), &(DEEP_CONTEXT_TOKENS..u64::MAX))
                .record_size(request.usage.prompt_tokens())
                .add_occurrence(request.into());
        }
    }

    fn missing_data_reason(&self, record: &Record) -> Option<&'static str> {
        require_request_tokens(record)
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        let engine = context.engine();
        let peak_tokens = context
            .aggregate
            .size_tokens
            .filter(|&peak_tokens| peak_tokens >= LONG_CONTEXT_TOKENS)?;
        context.aggregate.threshold_tokens = Some(DEEP_CONTEXT_TOKENS);
        let cause = format!(
            "{} carried more than {} tokens of context, and the largest carried {}.",
            context.format_count("request"),
            format_integer(DEEP_CONTEXT_TOKENS),
            format_integer(peak_tokens)
        );
        let new_task_phrase = format!("each new task with {}.", context.describe_new_session());
        if context.aggregate.cost_usd.is_none() {
            return Some(Advice::new(
                format!("Start {new_task_phrase}"),
                "Every request pays for the whole earlier conversation.",
                cause,
                FixAction::Manual,
            ));
        }
        let (limit_tokens, saving_usd) = select_compaction_limit(context.records, engine)
            .filter(|(_, usd)| exceeds_cost_threshold(*usd, context.spend))?;
        (context.aggregate.compact_at_tokens, context.aggregate.saving_usd) =
            (Some(limit_tokens), Some(saving_usd));
        let setting = engine.spec().compaction_setting;
        let mut reserve_note = String::new();
        if let Some(setting) = setting.filter(|setting| setting.reserve_tokens > 0) {
            let name = engine.display_name();
            reserve_note = format!(
                " The fix sets a higher limit, because {name} compacts before the context reaches it."
            );
            if setting.small_window_limit().is_some_and(|small_limit| limit_tokens > small_limit) {
                reserve_note += " Models with a smaller window then compact earlier too, which the estimate includes.";
            }
        }
        let fix = setting.map_or(FixAction::Manual, |setting| {
            FixAction::from_setting(
                setting.key,
                limit_tokens.saturating_add(setting.reserve_tokens),
            )
        });
        Some(Advice::new(
            format!(
                "Have {} compact at about {} tokens.",
                engine.display_name(),
                format_integer(limit_tokens)
            ),
            format!(
                "The estimated saving is {}, including the cost of compacting.{reserve_note} To save more, start {new_task_phrase}",
                format_usd(saving_usd)
            ),
            cause,
            fix,
        ))
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        Some("carried a very long context")
    }

    fn timeline_marker(&self) -> Option<char> {
        None
    }
}

/// Returns the compaction limit to recommend, in tokens, and its saving in USD.
fn select_compaction_limit(records: &[Record], engine: Engine) -> Option<(u64, f64)> {
    let savings = sum_savings_by_value(records, engine, ReplaySetting::CompactAt);
    let max_saving = savings.iter().map(|(_, usd)| *usd).reduce(f64::max)?;
    savings.into_iter().rfind(|(_, usd)| *usd >= MIN_SAVING_FRACTION * max_saving)
}
