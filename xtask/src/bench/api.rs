//! Benchmarks the same calls through Rust, C and the command line. `docs/performance.md` has the
//! results.
//!
//! The Rust and C timer programs run in a directory of input files. They take a case name and a run
//! count, and print the median duration in microseconds.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use insights_license::Vendor;
use serde_json::{Value, json};

use super::environment::BenchEnvironment;
use super::measurement::{compute_median, measure_command};
use crate::process::{capture_stdout, run_checked};
use crate::symlink::create_symlink;
use crate::workspace::{BuildOptions, compile_c, workspace_dir};

const RUN_COUNT: usize = 31;

pub fn run() -> Result<()> {
    let build_dir = BuildOptions::default().build_artifacts()?;
    let temp_dir = tempfile::tempdir()?;
    let (environment, insights) =
        (BenchEnvironment { home: temp_dir.path().to_owned() }, build_dir.join("insights"));
    let vendor = Vendor::from_seed([1; 32]);
    let build_command = |program: &Path, arguments: &str| {
        let mut command =
            environment.build_command(program, &arguments.split(' ').collect::<Vec<_>>());
        command
            .current_dir(&environment.home)
            .env("PATH", &environment.home)
            .stderr(std::process::Stdio::null());
        command.env(insights_license::ISSUER_VARIABLE, vendor.issuer().to_string());
        command
    };
    let license_key = vendor.issue("bench", "2999-01-01T00:00:00Z".parse()?);
    fs::write(environment.home.join("key"), &license_key)?;
    measure_command(build_command(&insights, "license set"), &license_key)?;
    create_symlink(&workspace_dir().join("fixtures/sample"), &environment.home.join("sessions"))?;
    write_inputs(
        &environment.home,
        &capture_stdout(&mut build_command(&insights, "payload --since all --from sessions"))?,
    )?;
    compile_c("xtask/src/bench/timer.c", &build_dir, &environment.home.join("timer"))?;

    let measure_command_ms = |program: &Path, arguments: &str| -> Result<f64> {
        let samples =
            (0..RUN_COUNT).map(|_| measure_command(build_command(program, arguments), ""));
        Ok(compute_median(samples.collect::<Result<_>>()?).seconds * 1e3)
    };
    let agent = environment.home.join("claude");
    let agent_ms = measure_command_ms(&agent, "--version")? + measure_command_ms(&agent, "-p")?;
    println!("| Call | Rust | C | Command |\n|---|---|---|---|");
    for (title, case, arguments) in [
        (
            "Validate 64 findings, 32 kB payload",
            "32k",
            "validate --json --reply reply --payload 32k",
        ),
        ("The same, 300 kB", "300k", "validate --json --reply reply --payload 300k"),
        ("The same, 3 MB", "3000k", "validate --json --reply reply --payload 3000k"),
        ("Check a licence", "license", "license status"),
        ("Statistics of `fixtures/sample`", "stats", "stats --json --since all --from sessions"),
        ("A breakdown of it", "breakdown", "breakdown cost --by model --json --from sessions"),
        ("Scan it", "scan", "scan --json --since all --from sessions"),
        (
            "A run on it, less the time in the agent CLI",
            "run",
            "run --yes --json --since all --from sessions",
        ),
    ] {
        let measure_in_process_ms = |timer: &Path| -> Result<f64> {
            Ok(capture_stdout(&mut build_command(timer, &format!("{case} 101")))?
                .trim()
                .parse::<f64>()?
                / 1e3)
        };
        let durations_ms = [
            measure_in_process_ms(&build_dir.join("examples/timer"))?,
            measure_in_process_ms(&environment.home.join("timer"))?,
            measure_command_ms(&insights, arguments)?,
        ];
        let cells = durations_ms.map(|duration_ms| {
            format!("{:.2} ms", duration_ms - if case == "run" { agent_ms } else { 0.0 })
        });
        println!("| {title} | {} |", cells.join(" | "));
    }
    Ok(())
}

/// Writes to `input_dir` three padded copies of `payload`, a response with 64 findings, and a fake
/// `claude` that prints that response immediately.
fn write_inputs(input_dir: &Path, payload: &str) -> Result<()> {
    let (statistics, prompt) =
        payload.split_once('\n').context("the payload has no newline after its statistics")?;
    let mut statistics: Value = serde_json::from_str(statistics)?;
    let sessions =
        statistics["sessions"].as_array().context("the payload has no `sessions` array")?.clone();
    let build_finding = |number: usize| {
        let session_index = number % sessions.len();
        let tokens = &sessions[session_index]["totals"]["prompt"];
        json!({
            "id": format!("f{number}"), "kind": "deep-context", "confidence": "medium",
            "action": "Start a new session for each task. A long context is paid for in every request.",
            "cause": format!("The session sent {tokens} prompt tokens, most of them for work that was already done."),
            "evidence": [{"statsKey": format!("sessions[{session_index}].totals.prompt"), "value": tokens}],
        })
    };
    let response =
        json!({"schemaVersion": 1, "findings": (0..64).map(build_finding).collect::<Vec<_>>()})
            .to_string();
    fs::write(input_dir.join("reply"), &response)?;

    let (mut padded_sessions, mut byte_count) = (sessions.clone(), payload.len());
    for kilobytes in [32, 300, 3000] {
        while byte_count < kilobytes * 1000 {
            // Each copy gets unique file paths, as the sessions of a larger payload would have.
            let copy = sessions[padded_sessions.len() % sessions.len()].to_string();
            let copy = copy
                .replace(r#""filePath":""#, &format!(r#""filePath":"/{}"#, padded_sessions.len()));
            byte_count += copy.len();
            padded_sessions.push(serde_json::from_str(&copy)?);
        }
        statistics["sessions"] = padded_sessions.clone().into();
        fs::write(input_dir.join(format!("{kilobytes}k")), format!("{statistics}\n{prompt}"))?;
    }

    let build_result = |text: &str| json!({"type": "result", "is_error": false, "result": text});
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && echo '2.1.358 (Claude Code)' && exit\n\
         case $(/usr/bin/head -c 4) in This) printf %s '{}';; *) printf %s '{}';; esac\n",
        build_result(r#"{"ok":true,"schemaVersion":1}"#),
        build_result(&response)
    );
    fs::write(input_dir.join("claude"), script)?;
    run_checked(Command::new("chmod").arg("+x").arg(input_dir.join("claude")))
}
