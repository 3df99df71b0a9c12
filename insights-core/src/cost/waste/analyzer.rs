//! Applies the waste rules to each agent of a session.

use std::ops::Range;

use super::accumulator::{Waste, WasteAccumulator};
use super::context::{AgentContext, AnalysisContext, ClassifiedCall, TurnContext};
use super::rules::RULES;
use crate::cost::allocator::TokenAllocator;
use crate::cost::replay;
use crate::cost::turns::{Turn, build_turns, is_billed_in_period, measure_startup_tokens};
use crate::model::event::{AgentEvents, Call};
use crate::model::record::ReplayRow;
use crate::model::session::Session;

/// A session's waste, and the estimated savings of other settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WasteAnalysis {
    /// The waste, grouped by agent, in order of first occurrence.
    pub waste: Vec<Waste>,
    /// One row for each replayed setting and value.
    pub replays: Vec<ReplayRow>,
}

/// Measures the waste of `session` and replays it under other settings. The result is empty for an
/// investigation.
pub fn analyze_session(session: &Session, context: AnalysisContext) -> WasteAnalysis {
    let mut analysis = WasteAnalysis::default();
    for agent in session.agents.iter().filter(|_| !session.is_investigation()) {
        let turns = build_turns(&agent.events, context.prices);
        let startup_tokens = measure_startup_tokens(agent, &turns);
        let mut analyzer = AgentAnalyzer {
            context: AgentContext { session, agent, analysis: context, startup_tokens },
            accumulator: WasteAccumulator::default(),
            retained_results: Vec::new(),
        };
        analyzer.analyze_turns(&turns);
        for rule in RULES {
            rule.analyze_agent(analyzer.context, &mut analyzer.accumulator);
        }
        analysis.waste.extend(analyzer.accumulator.into_waste(agent));
        replay::add_savings(&mut analysis.replays, agent, &turns, startup_tokens, context.period);
    }
    analysis
}

/// Attributes one agent's tokens and time to kinds of waste.
struct AgentAnalyzer<'a> {
    context: AgentContext<'a>,
    accumulator: WasteAccumulator,
    /// The wasteful results that are still in the context: each one's token range and `accumulator`
    /// index.
    retained_results: Vec<(Range<u64>, usize)>,
}

impl AgentAnalyzer<'_> {
    fn analyze_turns(&mut self, turns: &[Turn]) {
        let calls = classify_calls(&self.context.agent.events);
        let mut remaining_calls = &calls[..];
        let mut previous: Option<(&Turn, &[ClassifiedCall])> = None;
        for turn in turns {
            let count_calls_before = |calls: &[ClassifiedCall], index| {
                calls.iter().take_while(|classified| classified.call.request_index < index).count()
            };
            remaining_calls = &remaining_calls[count_calls_before(remaining_calls, turn.index)..];
            let turn_calls =
                &remaining_calls[..count_calls_before(remaining_calls, turn.index + 1)];
            match previous.filter(|_| !turn.resets_context) {
                Some((previous_turn, results)) => self.track_results(previous_turn, turn, results),
                None => self.retained_results.clear(),
            }
            if is_billed_in_period(turn.request, self.context.analysis.period) {
                self.allocate_turn(turn, turn_calls);
            }
            previous = Some((turn, turn_calls));
        }
        for ClassifiedCall { call, key } in calls {
            if let Some(key) = key.filter(|_| self.context.is_in_scope(call)) {
                self.accumulator
                    .entry(key)
                    .add_occurrence(call.into())
                    .add_duration(call.duration());
            }
        }
    }

    /// Apportions the prompt growth from `previous_turn` to `turn` among `results` by their bytes,
    /// and adds the wasteful ones to `retained_results`.
    fn track_results(&mut self, previous_turn: &Turn, turn: &Turn, results: &[ClassifiedCall]) {
        let end = turn.request.usage.prompt_tokens();
        self.retained_results.retain(|(token_range, _)| token_range.end <= end);
        let mut start = previous_turn.request.usage.total_tokens();
        let growth_tokens = end.saturating_sub(start);
        let weight = |call: &Call| u64::from(call.result_bytes).max(1);
        let total_weight: u64 = results.iter().map(|result| weight(result.call)).sum();
        // If other input contributed to the growth, cap each result at the most tokens that its
        // bytes can produce.
        let has_other_input =
            turn.request.follows_other_input || previous_turn.request.is_lower_bound;
        for result in results {
            let call = result.call;
            let share_tokens = (u128::from(growth_tokens) * u128::from(weight(call))
                / u128::from(total_weight)) as u64;
            let size_tokens =
                if has_other_input { share_tokens.min(weight(call) * 2 / 5) } else { share_tokens };
            let token_range = start..start + size_tokens;
            start += share_tokens;
            let Some(key) = RULES.iter().find_map(|rule| rule.classify_result(result, size_tokens))
            else {
                continue;
            };
            // A classified call already counts as an occurrence of its own row.
            let is_new_occurrence =
                result.key.as_ref() != Some(&key) && self.context.is_in_scope(call);
            let entry_index = self.accumulator.entry_index(key);
            let entry = self.accumulator.entry_at(entry_index).record_size(size_tokens);
            if is_new_occurrence {
                entry.add_occurrence(call.into());
            }
            self.retained_results.push((token_range, entry_index));
        }
    }

    /// Allocates the tokens of `turn`, which made `calls`, to the rules and the retained results.
    fn allocate_turn(&mut self, turn: &Turn, calls: &[ClassifiedCall]) {
        let mut context = TurnContext {
            agent_context: self.context,
            turn,
            calls,
            allocator: TokenAllocator::new(turn.request.usage, turn.rates),
            accumulator: &mut self.accumulator,
        };
        for rule in RULES {
            rule.allocate_before_results(&mut context);
        }
        for (token_range, entry_index) in &self.retained_results {
            context
                .accumulator
                .entry_at(*entry_index)
                .add_allocation(context.allocator.allocate(token_range));
        }
        for rule in RULES {
            rule.allocate_after_results(&mut context);
        }
    }
}

/// Returns the calls of `events` as the rules classify them, sorted by request.
fn classify_calls(events: &AgentEvents) -> Vec<ClassifiedCall<'_>> {
    let mut calls: Vec<_> =
        events.calls.iter().map(|call| ClassifiedCall { call, key: None }).collect();
    for rule in RULES {
        rule.classify_calls(events, &mut calls);
    }
    calls.sort_by_key(|classified| classified.call.request_index);
    calls
}
