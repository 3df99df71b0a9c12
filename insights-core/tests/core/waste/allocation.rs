//! Tests that the waste rules together charge each token at most once, and only in the period.

use insights_core::analysis::statistics::build_partial_record;
use insights_core::base::time::{HOUR, MINUTE, Period};
use insights_core::cost::waste::AnalysisContext;
use insights_core::model::event::CallOutcome;
use insights_core::model::record::Record;
use insights_core::model::session::Session;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::select_rows;
use crate::session_builder::{
    OTHER_MODEL, PRICES, REQUEST_INTERVAL, START_TIME, SessionBuilder, ToolCall,
};

#[derive(Clone, Debug)]
enum Operation {
    Request(Vec<ToolCall>),
    Prompt { token_count: u64, idle_minutes: i64 },
    SetModel(&'static str),
    Compact { post_tokens: u64 },
    Subagent(Vec<ToolCall>),
    Fork,
}

fn generate_calls() -> impl Strategy<Value = Vec<ToolCall>> {
    use CallOutcome::*;
    let call = prop_oneof![
        3 => (select(&["/a", "/b"][..]), 0..30_000_u64).prop_map(|(path, tokens)| ToolCall::read_file(path, tokens)),
        2 => select(&["/a", "/b"][..]).prop_map(ToolCall::edit_file),
        2 => select(&["make", "pytest", "grep x"][..]).prop_map(ToolCall::run_command),
        1 => Just(ToolCall::poll_task()),
    ];
    let outcome = select(&[Ok, Ok, Ok, Failed, Failed, Denied, Interrupted, Open][..]);
    prop::collection::vec(
        (call, outcome).prop_map(|(call, outcome)| call.with_outcome(outcome)),
        0..3,
    )
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    prop_oneof![
        30 => generate_calls().prop_map(Operation::Request),
        4 => (0..20_000_u64, 0..100_i64).prop_map(|(token_count, idle_minutes)| Operation::Prompt { token_count, idle_minutes }),
        2 => select(&[OTHER_MODEL, "unpriced-model"][..]).prop_map(Operation::SetModel),
        1 => (0..60_000_u64).prop_map(|post_tokens| Operation::Compact { post_tokens }),
        2 => generate_calls().prop_map(Operation::Subagent),
        1 => Just(Operation::Fork),
    ]
}

fn apply_operation(builder: SessionBuilder, operation: Operation) -> SessionBuilder {
    match operation {
        Operation::Request(calls) => builder.add_parallel_calls(&calls),
        Operation::Prompt { token_count, idle_minutes } => {
            builder.advance_clock(idle_minutes * MINUTE).add_prompt(token_count)
        }
        Operation::SetModel(model) => builder.set_model(model),
        Operation::Compact { post_tokens } => builder.add_compaction(post_tokens),
        Operation::Subagent(calls) => {
            builder.add_subagent(SessionBuilder::new(5000).add_calls(&calls).add_responses(1))
        }
        Operation::Fork => builder.mark_inherited(),
    }
}

/// Builds the record of the requests in `session` at or after `since`.
fn build_record_since(session: &Session, since: i64) -> Record {
    let period = Period { since, ..Period::ALL };
    build_partial_record(
        session,
        AnalysisContext { prices: &PRICES, period, now: session.last_activity_at },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rows_never_sum_to_more_than_the_spend(
        startup_tokens in 0..120_000_u64,
        cache_lifetime in select(&[5 * MINUTE, HOUR][..]),
        operations in prop::collection::vec(generate_operation(), 1..60),
        period_offset in 0..HOUR,
    ) {
        let builder = SessionBuilder::new(startup_tokens).with_cache_lifetime(cache_lifetime);
        let session = operations.into_iter().fold(builder, apply_operation).build();
        for since in [0, START_TIME + period_offset] {
            let Record { waste, totals, .. } = build_record_since(&session, since);
            let wasted_tokens: u64 = waste.iter().flatten().flat_map(|row| row.tokens).sum();
            let wasted_usd: f64 = waste.iter().flatten().flat_map(|row| row.cost_usd).sum();
            prop_assert!(wasted_tokens <= totals.prompt + totals.output);
            prop_assert!(wasted_usd <= totals.cost_usd.unwrap_or(0.0) + 1e-6);
        }
    }
}

#[test]
fn cache_miss_is_allocated_before_polling_and_startup_overhead() {
    let builder = SessionBuilder::new(10_000).add_responses(1).invalidate_cache(None);
    let record = build_record_since(&builder.add_calls(&[ToolCall::poll_task()]).build(), 0);
    let tokens = ["cache-miss", "polling", "startup-overhead"]
        .map(|kind| select_rows(&record, kind)[0]["tokens"].take());
    assert_eq!(tokens, [10_000, 200, 10_000]);
}

#[test]
fn result_from_before_the_period_is_charged_only_in_the_period() {
    let builder = SessionBuilder::new(10_000).add_calls(&[ToolCall::read_file("/a", 10_000)]);
    // The period contains only the last of the three requests, which reads the result: 10,000 × 1.
    let record =
        build_record_since(&builder.add_responses(2).build(), START_TIME + 2 * REQUEST_INTERVAL);
    let row = &select_rows(&record, "context-churn")[0];
    assert_eq!(
        json!([row["tokens"], row["costUsd"], record.totals.requests]),
        json!([10_000, 0.01, 1])
    );
}
