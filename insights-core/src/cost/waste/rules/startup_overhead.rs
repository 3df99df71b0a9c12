//! The system prompt, tool definitions and instructions that every request of an agent starts with.

use crate::base::text::{format_integer, format_usd, pluralize};
use crate::cost::advice::{
    Advice, AdviceContext, Aggregate, UnusedExtensions, exceeds_cost_threshold,
    get_subagents_subject,
};
use crate::cost::waste::accumulator::WasteKey;
use crate::cost::waste::context::TurnContext;
use crate::cost::waste::rule::{WasteRule, require_request_tokens};
use crate::model::fix_action::{FixAction, SettingAssignment};
use crate::model::record::{Record, WasteRow};
use crate::model::waste_kind::WasteKind;

/// The engines' built-in startup prompts are smaller than this.
const LARGE_STARTUP_TOKENS: u64 = 35_000;

pub(super) struct StartupOverheadRule;

impl WasteRule for StartupOverheadRule {
    fn kind(&self) -> WasteKind {
        WasteKind::StartupOverhead
    }

    fn allocate_after_results(&self, context: &mut TurnContext) {
        let Some(size_tokens) = context.agent_context.startup_tokens else { return };
        let request = context.turn.request;
        let entry = context
            .allocate_range(WasteKey::new(self.kind(), None), &(0..size_tokens))
            .record_size(size_tokens);
        if !entry.has_occurrences() {
            entry.add_occurrence(request.into());
        }
    }

    fn missing_data_reason(&self, record: &Record) -> Option<&'static str> {
        require_request_tokens(record)
    }

    fn get_subject(&self, _record: &Record, row: &WasteRow) -> Option<String> {
        get_subagents_subject(row)
    }

    fn build_advice(&self, context: &mut AdviceContext) -> Option<Advice> {
        let key = &context.group.key;
        let median_tokens = context.aggregate.median_tokens?;
        let agent_label = if key.subject.is_some() { "A subagent" } else { "A session" };
        let cause = format!(
            "{agent_label} typically starts with {} tokens, which every request then carries.",
            format_integer(median_tokens)
        );
        let unused = key
            .subject
            .is_none()
            .then(|| UnusedExtensions::from_group(context.group))
            .filter(|unused| exceeds_cost_threshold(unused.saving_usd, context.spend));
        let Some(UnusedExtensions { skills, servers, bytes, saving_usd }) = unused else {
            let instructions_file = key.engine.spec().instructions.project_file;
            let detail = match key.engine.spec().context_command {
                Some(command) => format!(
                    "Run `{command}` to see what fills it. Move rarely needed parts of {instructions_file} into skills, and turn off MCP servers that you do not use."
                ),
                None => format!(
                    "Shorten {instructions_file}, and turn off MCP servers and skills that you do not use."
                ),
            };
            let lead = format!("Shrink what {} loads at start-up.", key.engine.display_name());
            return (median_tokens >= LARGE_STARTUP_TOKENS)
                .then(|| Advice::new(lead, detail, cause, FixAction::Manual));
        };
        let aggregate = &mut *context.aggregate;
        (aggregate.unused_skills, aggregate.unused_servers) =
            (Some(skills.len()), Some(servers.len()));
        (aggregate.unused_bytes, aggregate.saving_usd) = (Some(bytes), Some(saving_usd));
        let parts = [(skills.len(), "skill"), (servers.len(), "MCP server")];
        let parts: Vec<_> = parts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| pluralize(*count, noun))
            .collect();
        let cause = format!(
            "{cause} Of that, {} bytes describe {} that the model never used.",
            format_integer(bytes),
            parts.join(" and ")
        );
        let saving_note = format!(
            "That saves about {}, estimated from the descriptions' size.",
            format_usd(saving_usd)
        );
        if skills.is_empty() {
            return Some(Advice::new(
                "Turn off the MCP servers that you never use, with `/mcp`.",
                saving_note,
                cause,
                FixAction::Manual,
            ));
        }
        let name_only_override = |skill: &&str| SettingAssignment {
            path: vec!["skillOverrides".into(), (*skill).into()],
            value: "name-only".into(),
        };
        Some(Advice::new(
            "List the skills that Claude Code never uses by name only.",
            format!("They stay available, without their descriptions. {saving_note}"),
            cause,
            FixAction::Setting { values: skills.iter().map(name_only_override).collect() },
        ))
    }

    /// Most of a startup prompt is unavoidable, so it ranks by its estimated saving if it has one.
    fn get_ranking_usd(&self, aggregate: &Aggregate) -> Option<f64> {
        aggregate.saving_usd.or(aggregate.cost_usd)
    }

    fn occurrence_label(&self) -> Option<&'static str> {
        None
    }

    fn timeline_marker(&self) -> Option<char> {
        None
    }
}
