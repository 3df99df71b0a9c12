//! Measures the duration and peak memory of a command or function.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Measurement {
    pub seconds: f64,
    pub peak_bytes: u64,
}

pub fn measure_command(mut command: Command, stdin: &str) -> Result<Measurement> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    // Ignore write errors: a command that does not read stdin may have exited already.
    let _ = child.stdin.take().context("stdin is piped")?.write_all(stdin.as_bytes());
    let wait_result = child.wait4()?;
    ensure!(wait_result.status.success(), "{command:?}: {}", wait_result.status);
    Ok(Measurement {
        seconds: start.elapsed().as_secs_f64(),
        peak_bytes: wait_result.rusage.maxrss,
    })
}

/// Returns the median duration and the maximum peak memory of `samples`.
pub fn compute_median(mut samples: Vec<Measurement>) -> Measurement {
    samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let peak_bytes = samples.iter().map(|sample| sample.peak_bytes).max().unwrap_or(0);
    Measurement { peak_bytes, ..samples[samples.len() / 2] }
}

/// Calls `operation` `run_count` times, and returns the median duration in milliseconds.
pub fn measure_median_ms(
    run_count: usize,
    mut operation: impl FnMut() -> Result<()>,
) -> Result<f64> {
    let mut durations = Vec::new();
    for _ in 0..run_count {
        let start = Instant::now();
        operation()?;
        durations.push(start.elapsed());
    }
    durations.sort();
    Ok(durations[run_count / 2].as_secs_f64() * 1e3)
}
