//! Generates large histories for benchmarks.
//!
//! The distribution follows public Claude Code sessions: most are short, most bytes are in the long
//! ones, and each request adds about 12 kB of transcript.

use std::io;
use std::path::PathBuf;

use fastrand::Rng;

use super::filler::Filler;
use super::{DAY_MS, Engine, MINUTE_MS, START_MS, SessionPlan, Step, Tool};

const COMPACTION_THRESHOLD_TOKENS: u64 = 150_000;

/// The distribution of session sizes in a history.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Shape {
    Usual,
    /// Sessions of two or three requests
    Tiny,
    /// Sessions with hundreds of subagents
    Swarm,
    /// A single session in one file
    One,
}

#[derive(clap::Args)]
pub struct Options {
    #[arg(long)]
    engine: Engine,
    #[arg(long, default_value = "usual")]
    shape: Shape,
    #[arg(long, default_value_t = 100)]
    megabytes: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The home directory in which to write the history
    home: PathBuf,
}

/// Writes sessions under `home` until their total size reaches `megabytes`. [`Shape::One`] writes a
/// single session of about that size.
pub fn write_history(Options { engine, shape, megabytes, seed, home }: Options) -> io::Result<()> {
    let output_dir = home.join(if engine == Engine::Claude { ".claude" } else { ".codex" });
    let (mut rng, filler) = (Rng::with_seed(seed), Filler::from_seed(seed));
    let (target_bytes, mut written_bytes) = (megabytes * 1_000_000, 0);
    while written_bytes < target_bytes {
        let (request_count, subagent_percent) = match shape {
            Shape::Usual => (sample_log_normal(&mut rng, 70.0).min(1500), 2),
            Shape::Tiny => (rng.u64(1..3), 0),
            Shape::Swarm => (600, 60),
            Shape::One if written_bytes > 0 => break,
            Shape::One => {
                (target_bytes / if engine == Engine::Claude { 11_800 } else { 10_900 }, 0)
            }
        };
        written_bytes += generate_plan(&mut rng, engine, request_count, subagent_percent)
            .write(&output_dir, &filler)?;
    }
    Ok(())
}

/// Returns a sample from a log-normal distribution with the given `median`, rounded up.
fn sample_log_normal(rng: &mut Rng, median: f64) -> u64 {
    let normal = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
    (median * normal.exp()).ceil() as u64
}

fn generate_plan(
    rng: &mut Rng,
    engine: Engine,
    request_count: u64,
    subagent_percent: u32,
) -> SessionPlan {
    let project = format!("/home/dev/project-{}", rng.u32(..12));
    let steps = generate_steps(rng, &project, request_count, subagent_percent);
    let start_ms = START_MS - rng.i64(0..60 * DAY_MS);
    SessionPlan {
        project,
        start_ms,
        has_hour_cache: rng.bool(),
        unused_skill_count: 20,
        ..SessionPlan::new(engine, rng.u64(..1 << 60), steps)
    }
}

fn generate_steps(
    rng: &mut Rng,
    project: &str,
    request_count: u64,
    subagent_percent: u32,
) -> Vec<Step> {
    let commands = [
        "cargo test -p core",
        "git status --short",
        "npm run build 2>&1 | tail -40",
        "rg -n 'fn total' src",
    ];
    let (mut steps, mut context_tokens) = (vec![Step::Prompt(0)], 0);
    for _ in 0..request_count {
        let path = format!("{project}/src/module_{}/file_{}.rs", rng.u32(..6), rng.u32(..10));
        let step = match rng.u32(..100) {
            percentile if percentile < subagent_percent => {
                Step::Subagent(generate_steps(rng, project, 16, 0))
            }
            0..10 => {
                steps.push(Step::Reply);
                Step::Prompt(sample_log_normal(rng, 1.5) as i64 * MINUTE_MS)
            }
            10..14 => Step::Call(Tool::Wait, 30),
            14..32 => Step::Call(Tool::Edit { path, fails: rng.u32(..20) == 0 }, 150),
            32..64 => Step::Call(Tool::Read(path), sample_log_normal(rng, 1300.0).min(25_000)),
            _ => {
                let command = format!("cd {project} && {}", commands[rng.usize(..commands.len())]);
                Step::Call(
                    Tool::Run { command, fails: rng.u32(..12) == 0 },
                    sample_log_normal(rng, 450.0).min(8000),
                )
            }
        };
        context_tokens += 200 + if let Step::Call(_, tokens) = step { tokens } else { 0 };
        steps.push(step);
        if context_tokens > COMPACTION_THRESHOLD_TOKENS {
            steps.push(Step::Compact);
            context_tokens = 0;
        }
    }
    steps.push(Step::Reply);
    steps
}
