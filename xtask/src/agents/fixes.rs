//! Tests that each edit by `insights fix` changes the real CLI's requests, and that `fix undo`
//! reverts the effect.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use insights_core::model::waste_kind::WasteKind;
use serde_json::{Value, json};

use super::agent_cli::AgentCli;
use super::sandbox::Sandbox;
use super::stub::{StubResponse, StubServer};
use crate::history::filler::Filler;
use crate::history::{Engine, MINUTE_MS, SessionPlan, Step, Tool, build_task};

const SKILL_DESCRIPTION: &str = "DESCRIPTION-OF-AN-UNUSED-SKILL";

struct TestCase {
    /// Text that the edited file must contain.
    expected_text: &'static str,
    /// The kind of finding that `steps` causes.
    kind: WasteKind,
    steps: Vec<Step>,
    /// The tool calls that the stub model makes before its final response: name, input and prompt
    /// token count.
    calls: Vec<(&'static str, Value, u64)>,
    /// Returns `true` if the requests from one direct run of the CLI show the fix's effect.
    has_effect: fn(&[Value]) -> bool,
}

pub fn test_fixes(insights: &Path, agent: &AgentCli) -> Result<()> {
    let engine = if agent.is_claude() { Engine::Claude } else { Engine::Codex };
    for case in build_test_cases(engine) {
        run_test_case(insights, agent, engine, &case)
            .with_context(|| format!("{engine:?}: {}", case.expected_text))?;
        println!("{engine:?}: `{}` takes effect, and undo reverts it ... ok", case.expected_text);
    }
    Ok(())
}

fn build_test_cases(engine: Engine) -> Vec<TestCase> {
    let build_shell_call = |script: &str, prompt_tokens| match engine {
        Engine::Claude => ("Bash", json!({"command": script}), prompt_tokens),
        Engine::Codex => ("exec_command", json!({"cmd": script, "login": false}), prompt_tokens),
    };
    let build_tasks = |task_count, tokens| {
        (0..task_count)
            .flat_map(|number| build_task("/deleted/shop", number, tokens))
            .collect::<Vec<_>>()
    };
    let build_idle_steps = || {
        [
            build_tasks(3, 4000),
            [Step::Prompt(20 * MINUTE_MS), Step::Reply].into_iter().cycle().take(8).collect(),
        ]
        .concat()
    };
    let is_claude = engine == Engine::Claude;
    let mut cases = vec![
        TestCase {
            expected_text: if is_claude {
                "\"autoCompactWindow\": 133000"
            } else {
                "model_auto_compact_token_limit = 100000"
            },
            kind: WasteKind::DeepContext,
            steps: build_tasks(50, 3000),
            calls: vec![build_shell_call("echo", 1000), build_shell_call("echo 2", 102_000)],
            has_effect: |requests| requests.len() > 3,
        },
        TestCase {
            expected_text: if is_claude { "bashOutputMaxChars" } else { "tool_output_token_limit" },
            kind: WasteKind::ContextChurn,
            steps: [
                vec![Step::Call(Tool::Run { command: "make".into(), fails: false }, 12_000)],
                build_tasks(5, 900),
            ]
            .concat(),
            calls: vec![build_shell_call("printf 'a-line-of-output-%05d\\n' {1..1250}", 1000)],
            has_effect: |requests| {
                !Value::from(requests).to_string().contains("a-line-of-output-00625")
            },
        },
        TestCase {
            expected_text: "insights:begin wait-once",
            kind: WasteKind::Polling,
            steps: vec![Step::Call(Tool::Wait, 20); 12],
            calls: vec![build_shell_call("echo", 1000)],
            has_effect: |requests| requests[0].to_string().contains("Do not poll."),
        },
    ];
    if is_claude {
        cases.extend([
            TestCase {
                expected_text: "\"promptCacheTtl\": \"1h\"",
                kind: WasteKind::CacheMiss,
                steps: build_idle_steps(),
                calls: vec![build_shell_call("echo", 1000)],
                has_effect: |requests| has_hour_cache(&requests[0]),
            },
            TestCase {
                expected_text: "\"subagentPromptCacheTtl\": \"1h\"",
                kind: WasteKind::CacheMiss,
                steps: vec![Step::Subagent(build_idle_steps())],
                calls: vec![(
                    "Agent",
                    json!({"description": "Look", "prompt": "Look.", "run_in_background": false}),
                    1000,
                )],
                has_effect: |requests| {
                    !has_hour_cache(&requests[0]) && requests.iter().any(has_hour_cache)
                },
            },
            TestCase {
                expected_text: "\"helper-0\": \"name-only\"",
                kind: WasteKind::StartupOverhead,
                steps: build_tasks(3, 300),
                calls: vec![build_shell_call("echo", 1000)],
                has_effect: |requests| {
                    let request_json = requests[0].to_string();
                    request_json.contains("helper-0") && !request_json.contains(SKILL_DESCRIPTION)
                },
            },
        ]);
    }
    cases
}

fn has_hour_cache(request: &Value) -> bool {
    request.to_string().contains(r#""ttl":"1h""#)
}

fn run_test_case(insights: &Path, agent: &AgentCli, engine: Engine, case: &TestCase) -> Result<()> {
    let response_count = Arc::new(AtomicUsize::new(0));
    let (counter, calls) = (response_count.clone(), case.calls.clone());
    let stub = StubServer::start(move |_| {
        match calls.get(counter.fetch_add(1, Ordering::Relaxed)).cloned() {
            Some((tool, input, prompt_tokens)) => StubResponse::Call { tool, input, prompt_tokens },
            None => StubResponse::Text("Done.".to_owned()),
        }
    })?;
    let sandbox = Sandbox::new(insights, agent, stub)?;
    sandbox.append_to_file(
        ".claude/skills/helper-0/SKILL.md",
        &format!("---\nname: helper-0\ndescription: {SKILL_DESCRIPTION}\n---\n"),
    )?;
    for seed in 0..10 {
        let plan = SessionPlan::new(engine, seed, case.steps.clone());
        SessionPlan { unused_skill_count: 30, ..plan }
            .write(&sandbox.path("history"), &Filler::empty())?;
    }
    let run_and_detect_effect = || -> Result<bool> {
        let arguments: &[&str] = match engine {
            Engine::Claude => &["-p", "--allowedTools=Bash,Agent", "--permission-mode=default"],
            Engine::Codex => {
                &["exec", "--skip-git-repo-check", "-s", "danger-full-access", "-m", "gpt-5.5"]
            }
        };
        response_count.store(0, Ordering::Relaxed);
        let output = sandbox.build_command(&agent.path).args(arguments).arg("Go.").output()?;
        let requests = sandbox.stub.take_requests();
        ensure!(output.status.success() && requests.len() >= 2, "{output:?}");
        Ok((case.has_effect)(&requests))
    };

    ensure!(!run_and_detect_effect()?, "the effect is present before the fix");
    sandbox.run_insights(&["scan", "--since", "all", "--from", "history"])?;
    let fix = sandbox.run_insights(&["fix", case.kind.name(), "--yes"])?;
    let file_content = std::fs::read_to_string(
        fix["edit"]["target"].as_str().context("the fix changed no file")?,
    )?;
    ensure!(file_content.contains(case.expected_text), "the fix wrote: {file_content}");
    ensure!(run_and_detect_effect()?, "the fix has no effect");
    sandbox.run_insights(&["fix", "undo", "--yes"])?;
    ensure!(!run_and_detect_effect()?, "the effect persists after the undo");
    Ok(())
}
