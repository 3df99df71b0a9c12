//! Derives a session's record from its events. `docs/statistics.md` states each rule.

mod calls;
mod requests;

use std::cmp::Ordering;
use std::collections::BTreeSet;

use crate::base::money::round_usd;
use crate::base::text::utf16_len;
use crate::base::time::{Millis, Period};
use crate::cost::waste::{self, AnalysisContext, WasteAnalysis};
use crate::engine::Fact;
use crate::model::event::{CallOutcome, Purpose, ReportedCost, Usage};
use crate::model::record::{
    AgentKind, AgentRow, CostSource, Coverage, INSIGHTS_VERSION, Params, Record,
    STATS_SCHEMA_VERSION, Totals, UnpricedRow,
};
use crate::model::session::{Agent, Session};
use crate::price::{PricedRequest, Prices};

const MAX_NAME_LEN: usize = 64;

/// Builds the complete record of `session`. `now` determines only whether an open call is stalled
/// or abandoned.
pub fn build_record(session: &Session, prices: &Prices, now: Millis) -> Record {
    let mut unavailable = UnavailableFacts::default();
    let partial_record =
        build_partial_record(session, AnalysisContext { prices, period: Period::ALL, now });
    let has_spikes = partial_record.params.spike_tokens.is_some();
    let stalls = calls::build_stall_rows(session, now);
    let calls = || session.agents.iter().flat_map(|agent| agent.events.own_calls());
    let has_ended = session.engine.spec().has_end_time
        && (!session.is_live(now) || calls().all(|call| call.outcome != CallOutcome::Open));
    let mut record = Record {
        ended_at: has_ended.then_some(session.last_activity_at),
        agents: session
            .agents
            .iter()
            .map(|agent| build_agent_row(agent, &mut unavailable))
            .collect(),
        files: calls::build_file_rows(session, &mut unavailable),
        tools: calls::build_tool_rows(session),
        loops: calls::build_loop_rows(session, &mut unavailable),
        churn: calls::build_churn_rows(session, &mut unavailable),
        skills: calls::build_skill_rows(session, &mut unavailable),
        context_churn: if has_spikes {
            requests::build_context_churn_rows(session)
        } else {
            Vec::new()
        },
        compactions: requests::build_compaction_rows(session),
        timing: requests::compute_timing(session, &partial_record.totals),
        totals: Totals {
            stalls: stalls.len() as u64,
            abandoned_calls: non_zero(calls::count_abandoned_calls(session, now)),
            ..partial_record.totals
        },
        stalls,
        ..partial_record
    };
    record.unavailable = unavailable.into_notes(&record);
    record
}

/// Builds the fields of a record that a scan needs: its identity, and its totals and waste in
/// `context.period`.
pub fn build_partial_record(session: &Session, context: AnalysisContext) -> Record {
    let WasteAnalysis { waste, replays } = waste::analyze_session(session, context);
    let main = session.main_agent().map(|main| &main.events);
    Record {
        stats_schema_version: STATS_SCHEMA_VERSION,
        insights_version: Some(INSIGHTS_VERSION),
        session_id: session.id.clone(),
        engine: session.engine,
        project_slug: session.project_slug.clone(),
        project: Some(session.project.clone()),
        branch: main.and_then(|main| main.branch.clone()),
        headless: main.and_then(|main| main.is_headless),
        investigation: session.is_investigation(),
        started_at: session.started_at,
        last_activity_at: Some(session.last_activity_at),
        coverage: compute_coverage(session),
        invalid_line_count: non_zero(session.invalid_line_count()),
        waste: Some(waste.into_iter().map(|waste| waste.row).collect()),
        replays,
        loaded: if session.is_investigation() {
            Vec::new()
        } else {
            calls::build_extension_rows(session)
        },
        totals: compute_totals(session, context),
        unpriced: build_unpriced_rows(session, context),
        params: Params {
            loop_min: calls::MIN_LOOP_CALLS as u64,
            spike_tokens: session
                .engine
                .spec()
                .has_context_spikes
                .then_some(requests::MIN_SPIKE_TOKENS),
        },
        ..Record::default()
    }
}

fn compute_coverage(session: &Session) -> Coverage {
    if session.main_agent().is_none() || !session.missing_agents.is_empty() {
        Coverage::Parked
    } else if session.invalid_line_count() > 0 {
        Coverage::Partial
    } else {
        Coverage::Full
    }
}

fn build_agent_row(agent: &Agent, unavailable: &mut UnavailableFacts) -> AgentRow {
    let events = &agent.events;
    let usage: Usage = events.own_requests().map(|request| request.usage).sum();
    AgentRow {
        agent_id: agent.id().to_owned(),
        kind: if agent.is_main() { AgentKind::Main } else { AgentKind::Subagent },
        spawn_depth: agent.depth.into(),
        prompt: usage.prompt_tokens(),
        output: usage.output,
        cache_read: (usage.prompt_tokens() > 0).then_some(usage.cache_read),
        cache_ratio: (usage.prompt_tokens() > 0)
            .then(|| usage.cache_read as f64 / usage.prompt_tokens() as f64),
        tool_calls: events.own_calls().count() as u64,
        silent: agent.is_silent(),
        result_unreceived: agent.result_received == Some(false),
        model: events
            .turns()
            .find_map(|turn| turn.model)
            .map(|name| events.interner[name].to_owned()),
        agent_type: (events.agent_type.as_deref())
            .and_then(|name| unavailable.check_length(name, MAX_NAME_LEN, "agents", "agentType")),
    }
}

fn compute_totals(session: &Session, context: AnalysisContext) -> Totals {
    let (mut usage, mut request_count, mut lower_bound_count, mut cost) =
        (Usage::default(), 0, 0, None);
    let (mut summed_prompt, mut credits, mut all_costs_reported) = (0, None, true);
    for PricedRequest { request, usd, is_reported_cost: is_stated, .. } in
        priced_requests_in_period(session, context)
    {
        usage += request.usage;
        match request.purpose {
            Purpose::Aggregate => summed_prompt += request.usage.prompt_tokens(),
            _ => request_count += 1,
        }
        lower_bound_count += u64::from(request.is_lower_bound);
        cost = usd.map(|usd| usd + cost.unwrap_or(0.0)).or(cost);
        all_costs_reported &= is_stated || usd.is_none();
        if let Some(ReportedCost::Credits(request_credits)) = request.reported_cost {
            credits = Some(credits.unwrap_or(0.0) + request_credits);
        }
    }
    let subagents = || session.agents.iter().filter(|agent| !agent.is_main());
    let context_fill = session.main_agent().and_then(|main| {
        let context_window = main.events.context_window.filter(|&size| size > 0)?;
        Some(main.events.turns().next_back()?.usage.prompt_tokens() as f64 / context_window as f64)
    });
    let unreceived_count = subagents().filter(|agent| agent.result_received == Some(false)).count();
    Totals {
        prompt: usage.prompt_tokens(),
        output: usage.output,
        cache_read: (usage.prompt_tokens() > 0).then_some(usage.cache_read),
        cache_write: non_zero(usage.cache_write_tokens()),
        requests: Some(request_count),
        lower_bound_requests: non_zero(lower_bound_count),
        cost_usd: cost.map(round_usd),
        cost_source: cost
            .map(|_| if all_costs_reported { CostSource::Engine } else { CostSource::User }),
        summed_prompt: non_zero(summed_prompt),
        credits: credits.map(round_usd),
        compactions: session
            .agents
            .iter()
            .map(|agent| agent.events.own_compactions().count() as u64)
            .sum(),
        context_fill,
        subagents: subagents().count() as u64,
        silent_subagents: subagents().filter(|agent| agent.is_silent()).count() as u64,
        subagents_unreceived: (subagents().all(|agent| agent.result_received.is_some()))
            .then_some(unreceived_count as u64),
        ..Totals::default()
    }
}

fn priced_requests_in_period<'a>(
    session: &'a Session,
    context: AnalysisContext<'a>,
) -> impl Iterator<Item = PricedRequest<'a>> {
    session
        .priced_requests(context.prices)
        .filter(move |priced| context.period.contains(priced.request.timestamp))
}

fn build_unpriced_rows(session: &Session, context: AnalysisContext) -> Vec<UnpricedRow> {
    let requests =
        priced_requests_in_period(session, context).filter(|priced| priced.usd.is_none());
    UnpricedRow::sum_by_model(
        requests.map(|priced| (priced.model, priced.request.usage.total_tokens())),
    )
}

fn non_zero(count: u64) -> Option<u64> {
    (count > 0).then_some(count)
}

/// Compares strings by UTF-16 code units, as JavaScript does, to match Agent Deck's sort order.
fn compare_utf16(a: &str, b: &str) -> Ordering {
    if a.is_ascii() && b.is_ascii() { a.cmp(b) } else { a.encode_utf16().cmp(b.encode_utf16()) }
}

/// Collects the entries of [`Record::unavailable`].
#[derive(Default)]
struct UnavailableFacts(BTreeSet<String>);

impl UnavailableFacts {
    /// Returns `text` if it has at most `max_len` UTF-16 code units. Otherwise records `field` of
    /// `section` as unavailable and returns `None`, because a truncated value would be incorrect.
    fn check_length(
        &mut self,
        text: &str,
        max_len: usize,
        section: &str,
        field: &str,
    ) -> Option<String> {
        if utf16_len(text) <= max_len {
            return Some(text.to_owned());
        }
        self.0.insert(format!("{section}:string-overlength:{field}"));
        None
    }

    fn into_notes(mut self, record: &Record) -> Vec<String> {
        let totals = &record.totals;
        let missing = [
            (Fact::CacheReads, totals.cache_read.is_none()),
            (Fact::ContextSpikes, record.params.spike_tokens.is_none()),
            (Fact::Cost, totals.cost_usd.is_none()),
            (Fact::ContextFill, totals.context_fill.is_none()),
            (Fact::Timing, record.timing.wall_ms.is_none()),
            (Fact::UnreceivedResults, totals.subagents_unreceived.is_none()),
            (Fact::RequestTokens, totals.summed_prompt.is_some()),
        ];
        let facts = missing.into_iter().filter_map(|(fact, is_missing)| is_missing.then_some(fact));
        let facts = facts.chain(record.engine.spec().unrecorded_facts.iter().copied());
        self.0.extend(facts.map(|fact| format!("{}:{}", fact.id(), record.engine.id())));
        self.0.insert(format!("{}:snapshot", Fact::CompletedStalls.id()));
        self.0.into_iter().collect()
    }
}
