//! Tests the C, Python and Node examples. Each performs a run through the library and the fake
//! agent.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::npm::check_node_project;
use crate::process::{capture_stdout, find_program, run_checked};
use crate::symlink::create_symlink;
use crate::workspace::{BuildOptions, compile_c, create_scratch_dir, workspace_dir};

const PYTHON_TOOLS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
const REQUEST: &str = r#"{"sessions": {"since": "all"}}"#;

pub fn run(build: &BuildOptions) -> Result<()> {
    let (build_dir, examples_dir) =
        (build.build_artifacts()?, workspace_dir().join("insights-ffi/examples"));
    let library = build_dir.join(format!("{DLL_PREFIX}insights{DLL_SUFFIX}"));

    let environment = HostEnvironment::new(&build_dir)?;
    compile_c("insights-ffi/examples/c/run.c", &build_dir, &environment.path("run"))?;
    let mut valgrind = environment.build_command(&find_program("valgrind")?)?;
    // Hash tables hold interior pointers, so Valgrind reports those in statics as "possibly lost".
    let leak_flags = [
        "--leak-check=full",
        "--show-leak-kinds=definite,indirect",
        "--errors-for-leak-kinds=definite,indirect",
    ];
    valgrind.args(["--quiet", "--error-exitcode=99"]).args(leak_flags);
    let finding_set =
        environment.capture_finding_set(valgrind.arg(environment.path("run")).arg(REQUEST))?;
    ensure!(finding_set["findings"][0]["kind"] == "polling", "{finding_set:#}");
    println!("C: a complete run has no Valgrind errors ... ok");

    let (environment, python) =
        (HostEnvironment::new(&build_dir)?, check_python_project(&examples_dir.join("python"))?);
    let finding_set = environment.capture_finding_set(
        environment
            .build_command(&python)?
            .arg(examples_dir.join("python/run.py"))
            .arg(&library)
            .arg(REQUEST),
    )?;
    ensure!(finding_set["findings"][0]["kind"] == "polling", "{finding_set:#}");
    println!("Python: a complete run ... ok");

    let (environment, node_dir) = (HostEnvironment::new(&build_dir)?, examples_dir.join("node"));
    check_node_project(&node_dir)?;
    fs::write(environment.path("records"), environment.build_agent_deck_records(&build_dir)?)?;
    let mut node_command = environment.build_command(&find_program("node")?)?;
    let finding_set = environment.capture_finding_set(
        node_command.arg(node_dir.join("run.mjs")).arg(&library).arg(environment.path("records")),
    )?;
    for (object, expected_keys) in [
        (&finding_set, "agent createdAt findings rejected resolvedKinds runId state usage window"),
        (&finding_set["window"], "excluded sessions sinceMs"),
        (&finding_set["findings"][0], "action cause confidence evidence id kind sinceLastRun"),
        (&finding_set["findings"][0]["evidence"][0], "label sessionId statsKey value"),
    ] {
        let mut actual_keys: Vec<_> =
            object.as_object().context("not an object")?.keys().cloned().collect();
        actual_keys.sort();
        ensure!(actual_keys.join(" ") == expected_keys, "Agent Deck would reject {object:#}");
    }
    ensure!(finding_set["findings"][0]["kind"] == "other", "{finding_set:#}");
    println!("Node: reads Agent Deck's records and returns a finding set in its format ... ok");
    Ok(())
}

/// Lints and type-checks `source_dir`, and returns the path of a Python interpreter.
fn check_python_project(source_dir: &Path) -> Result<PathBuf> {
    let venv_dir = create_scratch_dir("python")?;
    let get_tool_path = |name: &str| venv_dir.join("bin").join(name);
    if !get_tool_path("mypy").exists() {
        run_checked(Command::new("python3").args(["-m", "venv"]).arg(&venv_dir))?;
        capture_stdout(Command::new(get_tool_path("pip")).arg("install").args(PYTHON_TOOLS))?;
    }
    for (name, arguments) in [("ruff", "check"), ("ruff", "format --check"), ("mypy", "--strict")] {
        capture_stdout(
            Command::new(get_tool_path(name))
                .args(arguments.split(' '))
                .arg(source_dir)
                .current_dir(&venv_dir),
        )?;
    }
    Ok(get_tool_path("python"))
}

/// A temporary home directory with the fixture sessions, a fake `claude`, and a stdin file that
/// confirms the prompt.
struct HostEnvironment(tempfile::TempDir);

impl HostEnvironment {
    fn new(build_dir: &Path) -> Result<HostEnvironment> {
        let environment = HostEnvironment(tempfile::tempdir()?);
        fs::create_dir(environment.path("bin"))?;
        create_symlink(&build_dir.join("examples/fake-agent"), &environment.path("bin/claude"))?;
        create_symlink(&workspace_dir().join("fixtures/claude"), &environment.path(".claude"))?;
        let finding = json!({
            "id": "f", "kind": "polling", "confidence": "low", "action": "Wait once.", "cause": "It waited.",
            "evidence": [{"statsKey": "sessions[0].engine", "value": "cc"}],
        });
        let response = json!({"schemaVersion": 1, "findings": [finding]}).to_string();
        fs::write(
            environment.path("script.json"),
            json!({"steps": [{"reply": response}]}).to_string(),
        )?;
        fs::write(environment.path("stdin"), "y\n")?;
        Ok(environment)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn build_command(&self, program: &Path) -> Result<Command> {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.0.path()).env("PATH", self.path("bin"));
        command.stdin(fs::File::open(self.path("stdin"))?);
        Ok(command)
    }

    fn capture_finding_set(&self, command: &mut Command) -> Result<Value> {
        let finding_set: Value = serde_json::from_str(&capture_stdout(command)?)?;
        ensure!(
            finding_set["state"] == "ok" && finding_set["window"]["sessions"] == 8,
            "{finding_set:#}"
        );
        Ok(finding_set)
    }

    /// Returns the records from `insights stats` in Agent Deck's format: with `derivedAt`, and
    /// without the keys that Agent Deck does not write.
    fn build_agent_deck_records(&self, build_dir: &Path) -> Result<String> {
        let insights_records = capture_stdout(
            self.build_command(&build_dir.join("insights"))?
                .args(["stats", "--since", "all", "--json"]),
        )?;
        let mut agent_deck_records = String::new();
        for line in insights_records.lines() {
            let mut record: serde_json::Map<String, Value> = serde_json::from_str(line)?;
            record.insert("derivedAt".into(), record["lastActivityAt"].clone());
            let insights_only_keys =
                "insightsVersion project branch headless lastActivityAt waste replays loaded";
            insights_only_keys.split(' ').for_each(|key| _ = record.remove(key));
            agent_deck_records += &format!("{}\n", Value::from(record));
        }
        Ok(agent_deck_records)
    }
}
