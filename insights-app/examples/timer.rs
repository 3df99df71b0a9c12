//! Runs one benchmark case a given number of times through the Rust API, and prints the median in
//! microseconds.
#![expect(clippy::print_stdout, reason = "the benchmark reads the duration from stdout")]

use std::time::Instant;
use std::{env, fs};

use insights_app::{AgentChoice, App, Context, FreeContext, Policy, Preview, Query, Source};
use insights_core::analysis::breakdown::Definition;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let case = env::args().nth(1).unwrap_or_default();
    let policy = Policy::new(env::var("INSIGHTS_LICENSE_ISSUER").ok().as_deref())?;
    let app = App::for_current_user(None, policy)?;
    let [payload, response] =
        [&*case, "reply"].map(|file| fs::read_to_string(file).unwrap_or_default());
    let source = Source::Paths(vec!["sessions".into()]);
    let query = Query { source, since: Some("all".parse()?), ..Query::default() };
    let mut durations = Vec::new();
    for _ in 0..env::args().nth(2).unwrap_or_default().parse()? {
        let start = Instant::now();
        let has_result = match &*case {
            "license" => app.load_license_status()?.valid,
            "stats" => !FreeContext::new(&app).compute_stats(&query)?.value.is_empty(),
            "scan" => !Context::new(&app)?.scan(&query)?.value.verdict.findings.is_empty(),
            "breakdown" => {
                let definition = Definition::parse("cost", &["model".to_owned()])?;
                Context::new(&app)?.compute_breakdown(&definition, &query)?.value.sessions > 0
            }
            "run" => {
                let (choice, mut confirm) = (AgentChoice::default(), |_: &Preview| true);
                let set =
                    app.run(&query, &choice, &mut confirm, std::future::pending()).await?.value?;
                set.verdict.findings.len() == 64
            }
            _ => Context::new(&app)?.validate(&payload, &response)?.findings.len() == 64,
        };
        durations.push(start.elapsed());
        assert!(has_result);
    }
    durations.sort();
    println!("{}", durations[durations.len() / 2].as_secs_f64() * 1e6);
    Ok(())
}
