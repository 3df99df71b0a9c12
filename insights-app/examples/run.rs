//! Performs a complete run over the last week: `cargo run --package insights-app --example run`.
#![expect(clippy::print_stdout, reason = "the host prints, and the library never does")]

use insights_app::{AgentChoice, App, Policy, Preview, Query};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let app = App::for_current_user(None, Policy::new(None)?)?;
    let mut confirm = |preview: &Preview| {
        println!("{}\nSend this to {}? [y/N]", preview.text, preview.agent.title());
        std::io::stdin().lines().next().is_some_and(|line| line.is_ok_and(|line| line == "y"))
    };
    let (query, choice) = (Query::default(), AgentChoice::default());
    let set = app.run(&query, &choice, &mut confirm, std::future::pending()).await?.value?;
    set.verdict.findings.iter().for_each(|finding| println!("{}", finding.action.lead));
    set.verdict.refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
}
