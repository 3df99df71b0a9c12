//! Runs the user's agent CLI: without tools for a run, and read-only for an investigation.
//!
//! An [`Access`] configures the [`AgentCli`] candidates, the licence policy, the clock, and the
//! [`Store`] that persists results. A [`Run`] combines it with a source of records and a
//! [`Frontend`] that confirms the [`Preview`]. A [`ModelClient`] does the same for any other model
//! request. Dropping a future from this crate kills the processes that it started.
//!
//! ```
//! use insights_core::model::step_error::PipelineStep;
//! use insights_license::Policy;
//! use insights_spawn::cli::discovery;
//! use insights_spawn::{Access, Preview, Run};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let candidates = discovery::find_on_path("/a/path/with/no/agent".as_ref());
//! let access = Access::new(candidates, Policy::new(None)?, &|| 1_800_000_000_000);
//! let run = Run::new(access, &|| Ok(Vec::new()));
//! let mut confirm = |preview: &Preview| preview.estimated_tokens < 20_000;
//! let set = run.start(&mut confirm, std::future::pending()).await?;
//! assert_eq!(set.verdict.refusal.map(|error| error.step), Some(PipelineStep::Discovery));
//! # Ok(()) }
//! ```

pub mod cli;
mod client;
mod jobs;
mod process;

pub use cli::agent_cli::AgentCli;
pub use client::access::Access;
pub use client::cache_key::CacheKey;
pub use client::estimate::CostEstimate;
pub use client::frontend::{Frontend, Progress};
pub use client::job_error::{JobError, run_until_cancelled};
pub use client::model_client::{ModelClient, ModelClientOptions, ModelRequest};
pub use client::preview::{Job, Plan, Preview, Stage};
pub use client::retry::Attempt;
pub use client::store::Store;
pub use client::usage::JobUsage;
pub use jobs::investigate::{InvestigationRequest, InvestigationResult, TerminalCommand};
pub use jobs::run::{Records, Run};
