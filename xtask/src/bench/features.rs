//! Benchmarks every feature that reads sessions, through each interface, on two histories that
//! differ in size by a factor of 10.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};

use super::clients::{McpClient, send_get_request};
use super::environment::BenchEnvironment;
use super::measurement::{measure_command, measure_median_ms};
use crate::history::Engine;
use crate::history::large::Shape;
use crate::process::{ServerProcess, capture_json, capture_stdout};
use crate::symlink::create_symlink;
use crate::workspace::{BuildOptions, compile_c};

const RUN_COUNT: usize = 5;
const COMMANDS: [&str; 15] = [
    "scan --since all",
    "explain 1",
    "session SESSION",
    "compare --at 3d",
    "usage --by week",
    "stats --since all --json",
    "payload --since all",
    "breakdown cost --by project,model",
    "pin add --name cost --metric cost --by project",
    "problems mine",
    "report --local",
    "report --dry-run",
    "flywheel --local --since all",
    "recap SESSION --dry-run",
    "suggest SESSION --dry-run",
];

#[derive(clap::Args)]
pub struct Options {
    /// The size of the smaller history, in megabytes
    #[arg(long, default_value_t = 30)]
    megabytes: u64,
    /// The random seed for the generated histories
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value = "claude")]
    engine: Engine,
}

pub fn run(options: &Options) -> Result<()> {
    let build_dir = BuildOptions::default().build_artifacts()?;
    let mut rows = Vec::<(String, Vec<String>)>::new();
    for shape in [Shape::Usual, Shape::Tiny, Shape::One, Shape::Swarm] {
        let [small, large] = [1, 10].map(|scale| {
            measure_features(
                &build_dir,
                &BenchEnvironment::with_history(
                    options.engine,
                    shape,
                    options.megabytes * scale,
                    options.seed,
                )?,
            )
        });
        let (small, large) = (small?, large?);
        rows.resize(small.len(), Default::default());
        for (row, ((case, small_ms), (_, large_ms))) in
            rows.iter_mut().zip(small.into_iter().zip(large))
        {
            row.0 = case;
            row.1.push(format!("{small_ms:.0}, {large_ms:.0}"));
        }
    }
    println!(
        "| Milliseconds | Usual | Tiny sessions | One session | Hundreds of subagents |\n|---|---|---|---|---|"
    );
    rows.iter().for_each(|(case, durations)| println!("| {case} | {} |", durations.join(" | ")));
    Ok(())
}

/// Returns the label and the median duration in milliseconds of each benchmark case.
fn measure_features(
    build_dir: &Path,
    environment: &BenchEnvironment,
) -> Result<Vec<(String, f64)>> {
    let build_command = |program: &Path, arguments: &str| {
        let mut command =
            environment.build_command(program, &arguments.split_whitespace().collect::<Vec<_>>());
        command.current_dir(&environment.home).stderr(Stdio::null());
        command
    };
    let build_insights_command =
        |arguments: &str| build_command(&build_dir.join("insights"), arguments);
    let run_cold_scan = || {
        environment
            .remove_data_dir()
            .and_then(|()| measure_command(build_insights_command(COMMANDS[0]), ""))
            .map(drop)
    };
    let mut durations =
        vec![("`scan`, empty index".to_owned(), measure_median_ms(RUN_COUNT, run_cold_scan)?)];
    measure_command(build_insights_command("config set window.minSessions 1"), "")?;
    let costliest_session_id = capture_json(build_insights_command(
        "usage --by session --since all --json",
    ))?["rows"][0]["key"]
        .take();
    for arguments in COMMANDS {
        let command_line = arguments.replace(
            "SESSION",
            costliest_session_id.as_str().context("the history has no session")?,
        );
        let title = arguments.replace(" --since all", "").replace(" SESSION", "");
        let title = title
            .split(" --by")
            .next()
            .and_then(|prefix| prefix.split(" --name").next())
            .unwrap_or_default();
        durations.push((
            format!("`{title}`"),
            measure_median_ms(RUN_COUNT, || {
                measure_command(build_insights_command(&command_line), "").map(drop)
            })?,
        ));
    }

    let server = ServerProcess::start(&mut build_insights_command(""))?;
    for path in ["/?period=all", "/pins"] {
        durations.push((
            format!("HTTP `{path}`"),
            measure_median_ms(RUN_COUNT, || send_get_request(&server, path))?,
        ));
    }
    let mut mcp = McpClient::start(build_insights_command("mcp"))?;
    durations.push((
        "MCP `get_scan_summary`".to_owned(),
        measure_median_ms(RUN_COUNT, || mcp.call_tool("get_scan_summary"))?,
    ));

    // The timer programs read transcripts from a directory named `sessions`.
    let session_dirs =
        [".claude/projects", ".codex/sessions"].map(|directory| environment.home.join(directory));
    let _ = fs::remove_file(environment.home.join("sessions"));
    create_symlink(
        session_dirs
            .iter()
            .find(|directory| directory.exists())
            .context("the home directory has no session directory")?,
        &environment.home.join("sessions"),
    )?;
    compile_c("xtask/src/bench/timer.c", build_dir, &environment.home.join("timer"))?;
    for case in ["scan", "stats", "breakdown"] {
        for (language, timer) in
            [("Rust", build_dir.join("examples/timer")), ("C", environment.home.join("timer"))]
        {
            let microseconds: f64 =
                capture_stdout(&mut build_command(&timer, &format!("{case} {RUN_COUNT}")))?
                    .trim()
                    .parse()?;
            durations.push((format!("{language} `{case}`"), microseconds / 1e3));
        }
    }
    Ok(durations)
}
