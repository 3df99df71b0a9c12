//! Generates the synthetic week in `fixtures/sample`, which the README's example scan uses.

use std::path::Path;

use anyhow::Result;

use super::filler::Filler;
use super::{DAY_MS, Engine, MINUTE_MS, START_MS, SessionPlan, Step, Tool, build_task};

pub fn write_sample(output_dir: &Path) -> Result<()> {
    if output_dir.exists() {
        std::fs::remove_dir_all(output_dir)?;
    }
    for (seed, plan) in (0..).zip(build_plans()) {
        let start_ms = START_MS + seed as i64 * DAY_MS / 2;
        SessionPlan { seed, start_ms, ..plan }.write(output_dir, &Filler::empty())?;
    }
    Ok(())
}

fn build_plans() -> Vec<SessionPlan> {
    // Each turn is an idle time in minutes, a task count, and extra steps that precede the tasks.
    let build_plan = |engine, project: &str, turns: Vec<(i64, usize, Vec<Step>)>| {
        let project = format!("/home/dev/{project}");
        let mut task_numbers = 0..;
        let mut steps = Vec::new();
        for (idle_minutes, task_count, extra_steps) in turns {
            steps.push(Step::Prompt(idle_minutes * MINUTE_MS));
            steps.extend(extra_steps);
            steps.extend(
                task_numbers
                    .by_ref()
                    .take(task_count)
                    .flat_map(|n| build_task(&project, n, 4000 + n as u64 % 5 * 1100)),
            );
            steps.push(Step::Reply);
        }
        SessionPlan { project, startup_tokens: 21_000, ..SessionPlan::new(engine, 0, steps) }
    };
    let build_schema_read =
        || vec![Step::Call(Tool::Read("/home/dev/shop/db/schema.sql".into()), 23_000)];
    let build_lint_failures =
        || vec![Step::Call(Tool::Run { command: "npm run lint".into(), fails: true }, 300); 3];
    let build_polls = |count| vec![Step::Call(Tool::Wait, 30); count];
    let subagent_steps = vec![Step::Subagent(
        [vec![Step::Prompt(0)], build_task("/home/dev/shop", 90, 3000).into(), vec![Step::Reply]]
            .concat(),
    )];
    vec![
        build_plan(
            Engine::Claude,
            "shop",
            vec![(0, 2, build_schema_read()), (12, 2, vec![]), (25, 1, vec![])],
        ),
        build_plan(
            Engine::Claude,
            "shop",
            vec![(0, 2, subagent_steps), (2, 1, build_lint_failures()), (9, 2, vec![])],
        ),
        build_plan(Engine::Codex, "api", vec![(0, 3, vec![]), (1, 1, build_polls(22))]),
        build_plan(
            Engine::Claude,
            "shop",
            vec![(0, 6, build_schema_read()), (18, 7, vec![]), (3, 8, vec![]), (40, 9, vec![])],
        ),
        build_plan(Engine::Claude, "site", vec![(0, 2, vec![]), (1, 1, vec![])]),
        build_plan(Engine::Codex, "api", vec![(0, 2, vec![]), (2, 2, build_polls(14))]),
        build_plan(
            Engine::Claude,
            "shop",
            vec![
                (0, 2, build_schema_read()),
                (7, 1, build_lint_failures()),
                (1, 1, vec![Step::SwitchModel]),
            ],
        ),
    ]
}

#[cfg(test)]
mod tests {
    #[test]
    fn committed_sample_matches_generated_sample() {
        let output_dir = tempfile::tempdir().unwrap();
        super::write_sample(output_dir.path()).unwrap();
        let scan = |output_dir| crate::history::injected_waste_tests::scan_history(output_dir).scan;
        assert_eq!(
            scan(output_dir.path()),
            scan(&crate::workspace::workspace_dir().join("fixtures/sample")),
            "run `cargo xtask sample`"
        );
    }
}
