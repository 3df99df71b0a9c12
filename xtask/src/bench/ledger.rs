//! Benchmarks a ledger with 100,000 findings through the command line, HTTP and MCP.

use std::cell::Cell;

use anyhow::Result;
use serde_json::{Value, json};

use super::clients::{McpClient, send_get_request};
use super::environment::BenchEnvironment;
use super::measurement::{measure_command, measure_median_ms};
use crate::process::ServerProcess;
use crate::workspace::BuildOptions;

const FINDING_COUNT: usize = 100_000;
const BATCH_SIZE: usize = 10_000;
const RUN_COUNT: usize = 21;

pub fn run() -> Result<()> {
    let insights = BuildOptions::default().build_artifacts()?.join("insights");
    let mut rows = Vec::<(&str, Vec<String>)>::new();
    for problem_count in [5_000, FINDING_COUNT] {
        let home = tempfile::tempdir()?;
        let environment = BenchEnvironment { home: home.path().to_owned() };
        let build_command = |arguments: &str| {
            environment.build_command(&insights, &arguments.split(' ').collect::<Vec<_>>())
        };
        let mut rng = fastrand::Rng::with_seed(1);
        for batch_index in 0..FINDING_COUNT / BATCH_SIZE {
            let entries = (0..BATCH_SIZE).map(|index| {
                generate_entry(batch_index * BATCH_SIZE + index, problem_count, &mut rng)
            });
            measure_command(
                build_command("emit findings -"),
                &Value::from_iter(entries).to_string(),
            )?;
        }

        let server = ServerProcess::start(&mut environment.build_command(&insights, &[]))?;
        let mut mcp = McpClient::start(build_command("mcp"))?;

        let next_id = Cell::new(0);
        let emit_finding = |options: &[&str]| {
            let mut command = build_command(&format!(
                "emit finding --category tooling --file a --where b --id n{}",
                next_id.replace(next_id.get() + 1)
            ));
            command
                .args(["--title", &generate_sentence(&mut fastrand::Rng::with_seed(next_id.get()))])
                .args(options);
            measure_command(command, "").map(drop)
        };
        let durations = [
            (
                "Emit, joining by a key",
                measure_median_ms(RUN_COUNT, || {
                    emit_finding(&[
                        "--command",
                        "make",
                        "--error",
                        &format!("error {}", generate_word(0)),
                    ])
                })?,
            ),
            ("Emit, with a search", measure_median_ms(RUN_COUNT, || emit_finding(&["--new"]))?),
            (
                "`problems list`",
                measure_median_ms(RUN_COUNT, || {
                    measure_command(build_command("problems list"), "").map(drop)
                })?,
            ),
            (
                "The Findings page",
                measure_median_ms(RUN_COUNT, || send_get_request(&server, "/findings"))?,
            ),
            (
                "The same, with a search and a drawer",
                measure_median_ms(RUN_COUNT, || {
                    send_get_request(&server, "/findings?search=ba&problem=p1")
                })?,
            ),
            (
                "`GET /v1/problems?command=make`",
                measure_median_ms(RUN_COUNT, || {
                    send_get_request(&server, "/v1/problems?command=make")
                })?,
            ),
            (
                "`GET /v1/findings/summary`",
                measure_median_ms(RUN_COUNT, || send_get_request(&server, "/v1/findings/summary"))?,
            ),
            (
                "MCP `list_problems`",
                measure_median_ms(RUN_COUNT, || mcp.call_tool("list_problems"))?,
            ),
        ];
        rows.resize(durations.len(), Default::default());
        for (row, (case, duration_ms)) in rows.iter_mut().zip(durations) {
            row.0 = case;
            row.1.push(format!("{duration_ms:.1} ms"));
        }
    }
    println!("| Case | 5,000 problems | 100,000 problems |\n|---|---|---|");
    rows.iter().for_each(|(case, durations)| println!("| {case} | {} |", durations.join(" | ")));
    Ok(())
}

/// Encodes `number` as a word without digits, because match keys ignore digits.
fn generate_word(number: usize) -> String {
    let to_syllable = |digit: char| {
        ["ba", "ko", "mi", "tu", "ren", "sol", "vi", "pa", "lu", "zo"]
            [digit as usize - '0' as usize]
    };
    number.to_string().chars().map(to_syllable).collect()
}

/// Returns nine random words. The distribution is log-uniform, so a few words are very common, as
/// in real titles.
fn generate_sentence(rng: &mut fastrand::Rng) -> String {
    (0..9).map(|_| generate_word(20_000_f64.powf(rng.f64()) as usize)).collect::<Vec<_>>().join(" ")
}

fn generate_entry(number: usize, problem_count: usize, rng: &mut fastrand::Rng) -> Value {
    json!({
        "id": format!("f{number}"), "item": format!("shop@branch-{}", rng.usize(..20_000)), "category": "tooling",
        "title": generate_sentence(rng), "cause": generate_sentence(rng), "file": format!("src/{}.rs", generate_word(number % 900)),
        "where": "building", "command": "make", "error": format!("error {}", generate_word(number % problem_count)), "new": true,
    })
}
