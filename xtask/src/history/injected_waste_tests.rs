//! Tests the history generator together with the parsers: the waste injected into Claude Code and
//! Codex transcripts is detected, and nothing else is. `insights-core/tests` tests the rules alone.
//!
//! The expected cost is independent of the product's rules: it is the cost of the history with the
//! injected waste, minus the cost of the same history without it.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use insights_app::{App, Context, Query, Source};
use insights_core::base::time::Bound;
use insights_core::model::finding::FindingSet;
use insights_core::model::record::Record;
use insights_core::model::scan_summary::{Amount, CheckState};
use insights_core::model::waste_cause::WasteCause;
use insights_core::model::waste_kind::WasteKind;
use insights_store::DataDirs;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use super::filler::Filler;
use super::{DAY_MS, Engine, MINUTE_MS, START_MS, SessionPlan, Step, Tool, build_task};

const ENGINES: [Engine; 2] = [Engine::Claude, Engine::Codex];

fn with_app<T>(history_dir: &Path, callback: impl FnOnce(&Context, &Query) -> T) -> T {
    let home = tempfile::tempdir().unwrap();
    let mut app = App::new(
        DataDirs::from_directory(home.path()),
        insights_license::Policy::new(None).unwrap(),
    );
    app.clock = Arc::new(|| START_MS + 30 * DAY_MS);
    callback(
        &Context::new(&app).unwrap(),
        &Query {
            source: Source::Paths(vec![history_dir.into()]),
            since: Some(Bound::Unbounded),
            ..Query::default()
        },
    )
}

pub fn scan_history(history_dir: &Path) -> FindingSet {
    with_app(history_dir, |app, query| app.scan(query).unwrap().value)
}

fn write_history(plans: &[SessionPlan]) -> tempfile::TempDir {
    let history_dir = tempfile::tempdir().unwrap();
    plans.iter().for_each(|plan| _ = plan.write(history_dir.path(), &Filler::empty()).unwrap());
    history_dir
}

fn build_record(plan: &SessionPlan) -> Record {
    let result = with_app(write_history(std::slice::from_ref(plan)).path(), |app, query| {
        app.compute_stats(query).unwrap()
    });
    assert_eq!(result.warnings, []);
    result.value.into_iter().next().unwrap()
}

fn compute_cost(plan: &SessionPlan) -> f64 {
    build_record(plan).totals.cost_usd.unwrap()
}

fn compute_waste(plan: &SessionPlan, kind: WasteKind) -> Amount {
    Amount::from_rows(build_record(plan).waste.iter().flatten().filter(|row| row.kind == kind))
}

#[track_caller]
fn assert_close(actual: Option<f64>, expected: f64) {
    assert!(
        expected > 0.0 && (actual.unwrap() / expected - 1.0).abs() < 0.01,
        "expected {expected}, got {actual:?}"
    );
}

/// Runs `test` on `case_count` values of `strategy`, with a fixed seed.
fn run_cases<S: Strategy>(case_count: u32, strategy: S, test: impl Fn(S::Value)) {
    let mut runner = TestRunner::new(ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let result = runner.run(&strategy, |value| {
        test(value);
        Ok(())
    });
    result.unwrap();
}

/// A session of tasks without waste.
#[derive(Clone, Copy, Debug)]
struct CleanSession {
    engine: Engine,
    has_hour_cache: bool,
    /// The size of the file that each task reads.
    task_tokens: [u64; 9],
}

impl CleanSession {
    /// Returns the plan with `injected_steps` after the fourth task.
    fn build_plan(self, injected_steps: Vec<Step>) -> SessionPlan {
        let steps = [
            vec![Step::Prompt(0)],
            build_tasks(0, &self.task_tokens[..4]),
            injected_steps,
            build_tasks(4, &self.task_tokens[4..]),
            vec![Step::Reply],
        ];
        let plan = SessionPlan::new(self.engine, 0, steps.concat());
        SessionPlan { has_hour_cache: self.has_hour_cache, ..plan }
    }
}

fn generate_task_tokens() -> impl Strategy<Value = [u64; 9]> {
    prop::array::uniform(300..2500u64)
}

/// Runs `test` on generated sessions of each engine and cache lifetime.
fn for_each_clean_session(test: impl Fn(CleanSession)) {
    run_cases(3, generate_task_tokens(), |task_tokens| {
        for (engine, has_hour_cache) in
            [(Engine::Claude, false), (Engine::Claude, true), (Engine::Codex, false)]
        {
            test(CleanSession { engine, has_hour_cache, task_tokens });
        }
    });
}

/// Returns one task for each of `task_tokens`, on the files numbered from `first_number`.
fn build_tasks(first_number: usize, task_tokens: &[u64]) -> Vec<Step> {
    (first_number..)
        .zip(task_tokens)
        .flat_map(|(number, &tokens)| build_task("/home/dev/shop", number, tokens))
        .collect()
}

fn build_read_step(name: &str, tokens: u64) -> Step {
    Step::Call(Tool::Read(format!("/home/dev/shop/{name}")), tokens)
}

fn build_run_step(command: &str, fails: bool) -> Step {
    Step::Call(Tool::Run { command: command.into(), fails }, 200)
}

fn build_edit_step(name: &str, fails: bool) -> Step {
    Step::Call(Tool::Edit { path: format!("/home/dev/shop/{name}"), fails }, 50)
}

#[test]
fn cache_miss_waste_equals_cost_added_by_idle_time() {
    for_each_clean_session(|session| {
        let build_plan_with_idle_time =
            |minutes| session.build_plan(vec![Step::Reply, Step::Prompt(minutes * MINUTE_MS)]);
        assert_close(
            compute_waste(&build_plan_with_idle_time(90), WasteKind::CacheMiss).cost_usd,
            compute_cost(&build_plan_with_idle_time(90))
                - compute_cost(&build_plan_with_idle_time(1)),
        );
        assert_eq!(
            compute_waste(&build_plan_with_idle_time(1), WasteKind::CacheMiss),
            Amount::default()
        );
        let find_cause = |plan: &SessionPlan| {
            build_record(plan)
                .waste
                .into_iter()
                .flatten()
                .find_map(|row| row.cause)
                .map(String::from)
                .unwrap()
        };
        assert_eq!(
            [
                find_cause(&build_plan_with_idle_time(90)),
                find_cause(&session.build_plan(vec![Step::SwitchModel]))
            ],
            ["idle", "model-switch"]
        );
    });
}

#[test]
fn tool_result_waste_accumulates_until_next_compaction() {
    let check_session = |session: CleanSession, has_compaction: bool| {
        let build_trailing_steps = || {
            [
                build_tasks(100, &[700, 1900]),
                Vec::from_iter(has_compaction.then_some(Step::Compact)),
            ]
            .concat()
        };
        let compute_compaction_cost =
            |plan: &SessionPlan| compute_waste(plan, WasteKind::Compaction).cost_usd.unwrap_or(0.0);
        let compute_expected_cost = |plan: &SessionPlan, baseline: &SessionPlan| {
            compute_cost(plan) - compute_compaction_cost(plan) - compute_cost(baseline)
                + compute_compaction_cost(baseline)
        };
        let build_plan_with_large_result = |tokens| {
            session
                .build_plan([vec![build_read_step("big", tokens)], build_trailing_steps()].concat())
        };
        assert_close(
            compute_waste(&build_plan_with_large_result(25_000), WasteKind::ContextChurn).cost_usd,
            compute_expected_cost(
                &build_plan_with_large_result(25_000),
                &build_plan_with_large_result(0),
            ),
        );
        let build_plan_with_reread = |tokens| {
            session.build_plan(
                [
                    vec![
                        build_read_step("a", 3000),
                        build_read_step("b", 90),
                        build_read_step("a", tokens),
                    ],
                    build_trailing_steps(),
                ]
                .concat(),
            )
        };
        assert_close(
            compute_waste(&build_plan_with_reread(3000), WasteKind::ReReadLoop).cost_usd,
            compute_expected_cost(&build_plan_with_reread(3000), &build_plan_with_reread(0)),
        );
    };
    for_each_clean_session(|session| check_session(session, false));
    for_each_clean_session(|session| check_session(session, true));
}

#[test]
fn redundant_request_waste_equals_its_full_cost() {
    for_each_clean_session(|session| {
        let build_plan_ending_with = |final_steps: Vec<Step>| {
            let mut plan = session.build_plan(Vec::new());
            plan.steps.extend([build_run_step("make", true)].into_iter().chain(final_steps));
            plan
        };
        let silent_subagent = Step::Subagent(vec![Step::Prompt(0), Step::Reply]);
        for (kind, steps, baseline) in [
            (WasteKind::Polling, vec![Step::Call(Tool::Wait, 20); 9], vec![]),
            (WasteKind::ChurnChain, vec![build_edit_step("a", true); 3], vec![]),
            (WasteKind::SilentSubagent, vec![silent_subagent], vec![Step::Reply]),
            (WasteKind::Compaction, vec![Step::Compact], vec![]),
        ] {
            let plan = build_plan_ending_with(steps);
            assert_close(
                compute_waste(&plan, kind).cost_usd,
                compute_cost(&plan) - compute_cost(&build_plan_ending_with(baseline)),
            );
        }
        let retried = build_record(&build_plan_ending_with(vec![build_run_step("make", true); 4]));
        let retries =
            retried.waste.iter().flatten().filter(|row| row.cause == Some(WasteCause::Retried));
        assert_close(
            Amount::from_rows(retries).cost_usd,
            retried.totals.cost_usd.unwrap() - compute_cost(&build_plan_ending_with(vec![])),
        );
    });
}

#[test]
fn ordinary_repeats_and_failures_are_not_waste() {
    for_each_clean_session(|session| {
        let steps = vec![
            build_read_step("a", 900),
            build_edit_step("a", false),
            build_read_step("a", 900),
            Step::Compact,
            build_read_step("a", 900),
            build_run_step("fmt", false),
            build_read_step("a", 900),
            build_run_step("pytest", true),
            build_edit_step("a", false),
            build_run_step("pytest", true),
            build_edit_step("a", false),
            build_run_step("pytest", false),
            build_run_step("grep x y", true),
            build_run_step("grep x y", true),
        ];
        let kinds: Vec<_> = build_record(&session.build_plan(steps))
            .waste
            .into_iter()
            .flatten()
            .map(|row| row.kind)
            .collect();
        assert_eq!(kinds, [WasteKind::StartupOverhead, WasteKind::Compaction]);
    });
}

#[test]
fn history_without_waste_has_no_findings() {
    run_cases(1, prop::collection::vec(generate_task_tokens(), 30), |sessions| {
        let build_plan = |(seed, task_tokens): (u64, _)| {
            let engine = ENGINES[seed as usize % 2];
            let session = CleanSession { engine, has_hour_cache: false, task_tokens };
            SessionPlan { seed, ..session.build_plan(vec![build_run_step("make", false)]) }
        };
        let plans: Vec<_> = (0..).zip(sessions).map(build_plan).collect();
        let finding_set = scan_history(write_history(&plans).path());
        assert_eq!(finding_set.verdict.findings, []);
        let checks = finding_set.scan.unwrap().checks;
        assert!(checks.iter().all(|check| check.state == CheckState::Clean), "{checks:?}");
    });
}

/// Generates a step whose file or program name could be misparsed as words or numbers.
fn generate_step() -> impl Strategy<Value = Step> {
    let generate_name = || {
        select(&[
            "the",
            "a b. c 12",
            "0042_é.sql",
            "x/../compact",
            "`Read`",
            "$5 and 7%",
            "tab\\t.",
        ])
    };
    let generate_read =
        || (generate_name(), 0..16_000u64).prop_map(|(name, tokens)| build_read_step(name, tokens));
    let commands = select(&["python3.11 -V", "7z x", "the thing", "./x-1. 2", "sleep 9"]);
    prop_oneof![
        2 => (0..100i64).prop_map(|minutes| Step::Prompt(minutes * MINUTE_MS)),
        2 => Just(Step::SwitchModel),
        1 => Just(Step::Compact),
        2 => prop_oneof![Just(Step::Reply), generate_read()]
            .prop_map(|step| Step::Subagent(vec![Step::Prompt(0), step])),
        8 => Just(Step::Call(Tool::Wait, 10)),
        6 => (generate_name(), any::<bool>())
            .prop_map(|(name, fails)| build_edit_step(name, fails)),
        6 => (commands, any::<bool>()).prop_map(|(command, fails)| build_run_step(command, fails)),
        21 => generate_read(),
    ]
}

prop_compose! {
    fn generate_plan()(
        engine in select(&ENGINES),
        seed in 0..1u64 << 60,
        repeated_steps in prop::collection::vec((generate_step(), 1..3usize), 5..70),
        has_hour_cache in any::<bool>(),
        startup_tokens in 5000..60_000u64,
        unused_skill_count in 0..30usize,
    ) -> SessionPlan {
        let steps = repeated_steps.into_iter().flat_map(|(step, count)| vec![step; count]);
        let plan = SessionPlan::new(engine, seed, [Step::Prompt(0)].into_iter().chain(steps).collect());
        SessionPlan { has_hour_cache, startup_tokens, unused_skill_count, ..plan }
    }
}

#[test]
fn random_history_passes_validation_and_waste_never_exceeds_spend() {
    let kinds = RefCell::new(std::collections::BTreeSet::new());
    run_cases(25, prop::collection::vec(generate_plan(), 1..14), |plans| {
        let history_dir = write_history(&plans);
        let result = scan_history(history_dir.path()).verdict;
        assert!(result.refusal.is_none() && result.dropped.is_empty(), "{result:?}");
        kinds.borrow_mut().extend(result.findings.iter().map(|finding| finding.kind));
        for record in
            with_app(history_dir.path(), |app, query| app.compute_stats(query).unwrap().value)
        {
            let wasted = Amount::from_rows(record.waste.iter().flatten());
            assert!(wasted.tokens <= Some(record.totals.prompt + record.totals.output));
            assert!(wasted.cost_usd <= record.totals.cost_usd.map(|usd| usd + 1e-6));
        }
    });
    assert!(kinds.borrow().len() >= 9, "{kinds:?}");
}
