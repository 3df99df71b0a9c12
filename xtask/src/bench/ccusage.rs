//! Benchmarks `insights` against ccusage on generated histories. `docs/performance.md` has the
//! results.

use std::fs;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::environment::BenchEnvironment;
use super::measurement::{Measurement, compute_median, measure_command};
use crate::history::Engine;
use crate::history::large::Shape;
use crate::npm::install_package;
use crate::process::{capture_json, capture_stdout, run_checked};
use crate::workspace::BuildOptions;

const CCUSAGE_VERSION: &str = "20.0.24";
const BYTES_PER_MB: u64 = 1_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// The size of each history, in megabytes
    #[arg(long, default_value_t = 1000)]
    megabytes: u64,
    /// The distribution of session sizes
    #[arg(long, default_value = "usual")]
    shape: Shape,
    /// The random seed for the generated histories
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The number of runs of each command; the median is reported
    #[arg(long, default_value = "7")]
    runs: NonZeroUsize,
    /// Also benchmark a single 2 GB transcript
    #[arg(long)]
    huge_file: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let (insights, ccusage) =
        (BuildOptions::default().build_artifacts()?.join("insights"), install_native_ccusage()?);
    println!("| Case | Time | Peak memory | Times as fast as ccusage |\n|---|---|---|---|");
    bench_live_session(&insights, options)?;
    bench_session_start(&insights, options)?;
    for (engine, name) in [(Engine::Claude, "claude"), (Engine::Codex, "codex")] {
        let environment =
            BenchEnvironment::with_history(engine, options.shape, options.megabytes, options.seed)?;
        let ccusage_command =
            || environment.build_command(&ccusage, &[name, "session", "--offline", "--json"]);
        let scan_command =
            || environment.build_command(&insights, &["scan", "--since", "all", "--json"]);
        let (insights_tokens, ccusage_tokens) = (
            capture_json(scan_command())?["spend"]["tokens"].clone(),
            capture_json(ccusage_command())?["totals"]["totalTokens"].clone(),
        );
        // Interleave the commands, so that temporary system load affects all of them equally.
        let mut samples = [const { Vec::new() }; 6];
        for _ in 0..options.runs.get() {
            samples[0].push(measure_command(ccusage_command(), "")?);
            environment.remove_data_dir()?;
            samples[1].push(measure_command(scan_command(), "")?);
            samples[2].push(measure_command(scan_command(), "")?);
            append_progress_line(&environment.find_largest_transcript()?)?;
            samples[3].push(measure_command(scan_command(), "")?);
            for (samples, command) in samples[4..].iter_mut().zip(["report", "flywheel"]) {
                environment.remove_data_dir()?;
                samples.push(measure_command(
                    environment.build_command(&insights, &[command, "--local", "--since", "all"]),
                    "",
                )?);
            }
        }
        let [baseline, cold, warm, incremental, report, flywheel] = samples.map(compute_median);
        print_row(
            &format!("{engine:?}, ccusage ({ccusage_tokens} tokens)"),
            baseline,
            Some(baseline),
        );
        print_row(
            &format!("{engine:?}, scan with an empty index ({insights_tokens} tokens)"),
            cold,
            Some(baseline),
        );
        print_row(&format!("{engine:?}, scan with nothing changed"), warm, Some(baseline));
        print_row(
            &format!("{engine:?}, scan after one session has grown"),
            incremental,
            Some(baseline),
        );
        for (command, measurement) in [("report", report), ("flywheel", flywheel)] {
            let scan_ratio = measurement.seconds / cold.seconds;
            print_row(
                &format!(
                    "{engine:?}, {command} --local with an empty index ({scan_ratio:.1} scans)"
                ),
                measurement,
                None,
            );
        }
    }
    if options.huge_file {
        let environment =
            BenchEnvironment::with_history(Engine::Codex, Shape::One, 2000, options.seed)?;
        let measure_cold_scan = |_| {
            environment.remove_data_dir().and_then(|()| {
                measure_command(
                    environment.build_command(&insights, &["scan", "--since", "all"]),
                    "",
                )
            })
        };
        print_row(
            "One 2 GB rollout, empty index",
            compute_median((0..options.runs.get()).map(measure_cold_scan).collect::<Result<_>>()?),
            None,
        );
    }
    Ok(())
}

/// Benchmarks `statusline` and `recap` on a transcript that grows by one line before each run.
fn bench_live_session(insights: &Path, options: &Options) -> Result<()> {
    let environment = BenchEnvironment::with_history(Engine::Claude, Shape::One, 50, options.seed)?;
    environment.remove_data_dir()?;
    let transcript = environment.find_largest_transcript()?;
    let status_input = json!({"transcript_path": transcript}).to_string();
    let mut samples = Vec::new();
    for _ in 0..3 * options.runs.get() {
        append_progress_line(&transcript)?;
        samples.push(measure_command(
            environment.build_command(insights, &["statusline"]),
            &status_input,
        )?);
    }
    print_row("Status line on a growing 50 MB session", compute_median(samples), None);
    let session_id = transcript.file_stem().context("a transcript has a name")?.to_string_lossy();
    let measure_recap = |_| {
        append_progress_line(&transcript).and_then(|()| {
            measure_command(
                environment.build_command(insights, &["recap", &session_id, "--dry-run"]),
                "",
            )
        })
    };
    print_row(
        "A recap's request from that session",
        compute_median((0..3 * options.runs.get()).map(measure_recap).collect::<Result<_>>()?),
        None,
    );
    Ok(())
}

/// Benchmarks `pin hook` and `breakdown` over thousands of sessions, with pins that have many
/// cells.
fn bench_session_start(insights: &Path, options: &Options) -> Result<()> {
    let environment =
        BenchEnvironment::with_history(Engine::Claude, Shape::Tiny, 150, options.seed)?;
    environment.remove_data_dir()?;
    let build_command = |arguments: &str| {
        environment.build_command(insights, &arguments.split(' ').collect::<Vec<_>>())
    };
    for (metric, dimensions) in [
        ("cost", "engine"),
        ("cache-miss", "project,model,length"),
        ("tokens", "project,branch,weekday,time-of-day"),
    ] {
        capture_stdout(&mut build_command(&format!(
            "pin add --name {metric} --metric {metric} --by {dimensions}"
        )))?;
    }
    let session_count = capture_json(build_command("breakdown cost --json"))?["sessions"].take();
    let hook_input = json!({"cwd": environment.home, "model": "claude-opus-5"}).to_string();
    for (case, arguments) in [
        ("The hook with three pins", "pin hook"),
        ("A breakdown", "breakdown cost --by project,model"),
    ] {
        let samples = (0..3 * options.runs.get()).map(|_| {
            // The hook starts `index` in the background, which must not compete with the next sample.
            std::thread::sleep(std::time::Duration::from_millis(250));
            measure_command(build_command(arguments), &hook_input)
        });
        print_row(
            &format!("{case}, {session_count} sessions"),
            compute_median(samples.collect::<Result<_>>()?),
            None,
        );
    }
    Ok(())
}

fn append_progress_line(transcript: &Path) -> Result<()> {
    Ok(writeln!(fs::OpenOptions::new().append(true).open(transcript)?, r#"{{"type":"progress"}}"#)?)
}

/// Installs ccusage and returns its native executable. The npm launcher would add Node's startup
/// time to each measurement.
fn install_native_ccusage() -> Result<PathBuf> {
    let packages = fs::read_dir(install_package("ccusage", CCUSAGE_VERSION)?.join("@ccusage"))?;
    let program = packages
        .flatten()
        .map(|package| package.path().join("bin/ccusage"))
        .find(|path| path.exists());
    let program = program.context("npm installed no native ccusage")?;
    run_checked(Command::new("chmod").arg("+x").arg(&program))?;
    Ok(program)
}

fn print_row(case: &str, measurement: Measurement, baseline: Option<Measurement>) {
    let ratio = baseline
        .map(|baseline| format!("{:.1}", baseline.seconds / measurement.seconds))
        .unwrap_or_default();
    println!(
        "| {case} | {:.1} ms | {} MB | {ratio} |",
        measurement.seconds * 1000.0,
        measurement.peak_bytes / BYTES_PER_MB
    );
}
