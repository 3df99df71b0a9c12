//! Development tasks: `cargo xtask --help`.
#![expect(clippy::print_stdout, reason = "tasks print their results to stdout")]

mod agents;
mod bench;
mod browser_tests;
mod command_reference;
mod cross_check;
mod dist;
mod ffi_examples;
mod generate;
mod history;
mod license;
mod measure_corrections;
mod measure_secrets;
mod npm;
mod process;
mod symlink;
mod workspace;

use clap::Parser;

use crate::workspace::{BuildOptions, workspace_dir};

#[derive(Parser)]
enum Task {
    /// Generate the vendor's signing key, or issue a licence key
    #[command(subcommand)]
    License(license::Task),
    /// Benchmark `insights` against ccusage on generated histories
    Bench(bench::ccusage::Options),
    /// Generate a large history like those that the benchmarks use
    History(history::large::Options),
    /// Regenerate the sample history in fixtures/
    Sample,
    /// Run the whole pipeline through the real Claude Code and Codex, against a stub API
    TestAgents {
        /// Only build and download, so that the tests can then run without a network
        #[arg(long)]
        prepare_only: bool,
        #[command(flatten)]
        build: BuildOptions,
    },
    /// Lint the C, Python and Node examples, and run them against the fake agent
    TestHosts(BuildOptions),
    /// Test the pages in headless Chromium, and save screenshots
    TestPages(BuildOptions),
    /// Benchmark every feature on histories of four shapes and two sizes
    BenchFeatures(bench::features::Options),
    /// Benchmark the ledger with 100,000 findings
    BenchLedger,
    /// Benchmark the same calls through Rust, C and the command line
    BenchApi,
    /// Measure the precision and recall of `flywheel --local`
    MeasureCorrections(measure_corrections::Options),
    /// Measure how many secrets and how many ordinary words are masked
    MeasureSecrets(measure_secrets::Options),
    /// Regenerate the C header, the JSON Schemas and the command reference
    Generate {
        /// Write nothing, and fail if a file is out of date
        #[arg(long)]
        check: bool,
    },
    /// Build the release archive
    Dist(dist::Options),
    /// Type-check and lint for Windows and macOS
    CrossCheck,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::ccusage::run(&options),
        Task::History(options) => Ok(history::large::write_history(options)?),
        Task::Sample => history::sample::write_sample(&workspace_dir().join("fixtures/sample")),
        Task::License(task) => license::run(task),
        Task::TestAgents { prepare_only, build } => agents::run(&build, prepare_only),
        Task::TestHosts(build) => ffi_examples::run(&build),
        Task::TestPages(build) => browser_tests::run(&build),
        Task::BenchFeatures(options) => bench::features::run(&options),
        Task::BenchLedger => bench::ledger::run(),
        Task::BenchApi => bench::api::run(),
        Task::MeasureCorrections(options) => measure_corrections::measure_detection(options),
        Task::MeasureSecrets(options) => measure_secrets::measure_masking(options),
        Task::Generate { check } => generate::run(check),
        Task::Dist(options) => dist::run(&options),
        Task::CrossCheck => cross_check::run(),
    }
}
