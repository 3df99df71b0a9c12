//! Options of the commands that send requests to a model.

use std::path::PathBuf;

use clap::Args;
use clap::builder::RangedI64ValueParser;
use insights_app::{AgentChoice, defaults};

use crate::ui::frontend::JobOptions;

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct AgentArgs {
    /// Send requests without confirmation
    #[arg(long, short)]
    pub yes: bool,
    /// Agent CLI to use: a path to its executable, or claude or codex to search PATH
    #[arg(long, value_name = "PATH")]
    pub agent: Option<PathBuf>,
    /// Model for the agent CLI to use [default: the agent CLI's default]
    #[arg(long)]
    pub model: Option<String>,
    /// Print the request without sending it
    #[arg(long)]
    pub dry_run: bool,
}

impl AgentArgs {
    pub fn into_job_options(self, attempts: Option<u8>) -> JobOptions {
        let AgentArgs { yes, agent, model, dry_run } = self;
        JobOptions {
            choice: AgentChoice { agent, model, attempts, budget_usd: None },
            yes,
            dry_run,
        }
    }
}

#[derive(Args)]
pub struct ModelJobArgs {
    #[command(flatten)]
    pub agent: AgentArgs,
    /// Send no request that would raise the total cost above this amount in US dollars
    #[arg(long, value_name = "USD", value_parser = parse_usd, help_heading = "Model")]
    pub budget: Option<f64>,
    /// Maximum attempts per request if the response fails validation, from 1 to 5 [default: 1]
    #[arg(long, value_parser = build_attempts_parser(), help_heading = "Model")]
    pub attempts: Option<u8>,
}

impl ModelJobArgs {
    pub fn into_job_options(self) -> JobOptions {
        let mut options = self.agent.into_job_options(self.attempts);
        options.choice.budget_usd = self.budget;
        options
    }
}

pub fn build_attempts_parser() -> RangedI64ValueParser<u8> {
    let (minimum, maximum) = defaults::CLI_ATTEMPTS_RANGE.into_inner();
    clap::value_parser!(u8).range(i64::from(minimum)..=i64::from(maximum))
}

fn parse_usd(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount
        .filter(|usd: &f64| defaults::BUDGET_RANGE_USD.contains(usd))
        .ok_or("expected an amount in US dollars, such as 2 or 0.50")
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;

    #[test]
    fn every_command_rejects_attempts_outside_the_range() {
        for name in ["run", "report", "flywheel", "recap", "suggest"] {
            let parse_attempts = |value| {
                let arguments = ["insights", name, "--attempts", value];
                crate::command().try_get_matches_from(arguments).err().map(|error| error.kind())
            };
            let rejected = Some(ErrorKind::ValueValidation);
            assert_eq!(["0", "1", "5", "6"].map(parse_attempts), [rejected, None, None, rejected]);
        }
    }
}
