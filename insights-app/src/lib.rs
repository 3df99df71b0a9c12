//! The commands of `insights` as typed functions.
//!
//! An [`App`] holds one user's directories, clock and licence policy. It prints nothing, and only
//! [`App::for_current_user`] reads the environment. Each command runs in a new [`Context`], which
//! checks the licence, or in a [`FreeContext`] if it needs none. Most commands take a [`Query`].
//! Those that call a model are async, need a tokio runtime with I/O and time enabled, and pass a
//! [`Preview`] to a [`Frontend`] first.
//!
//! ```
//! use insights_app::{App, Context, DataDirs, Policy, Query, Source};
//!
//! let directory = tempfile::tempdir()?;
//! let app = App::new(DataDirs::from_directory(directory.path()), Policy::new(None)?);
//! let source = Source::Paths(vec!["../fixtures/sample".into()]);
//! let query = Query { source, since: Some("all".parse()?), ..Query::default() };
//! let scan = Context::new(&app)?.scan(&query)?.value;
//! assert_eq!(scan.verdict.findings[0].kind.name(), "deep-context");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admin;
mod analysis;
mod context;
pub mod display;
mod edits;
mod jobs;
mod problems;

pub use insights_license::Policy;
pub use insights_sessions::{
    DeletedTranscripts, IndexSummary, LoadWarning, Root, RootKind, WarningKind,
};
pub use insights_spawn::{
    AgentCli, Frontend, InvestigationResult, Job, JobError, JobUsage, Plan, Preview, Progress,
    TerminalCommand,
};
pub use insights_store::DataDirs;

pub use self::admin::agents::{AgentList, AgentStatus};
pub use self::admin::doctor::{DirectoryStatus, DoctorReport};
pub use self::admin::history::{RunList, RunSummary};
pub use self::admin::license::LicenseStatus;
pub use self::analysis::compare::SplitPoint;
pub use self::analysis::explain::{Explanation, SessionShare, TracedRow, TranscriptLocation};
pub use self::analysis::pin_cards::{Cards, SessionStartInput};
pub use self::analysis::pins::{NewPin, PinBreakdown, PinResult};
pub use self::analysis::session_status::SessionStatus;
pub use self::analysis::trend::DailyTotals;
pub use self::context::app::App;
pub use self::context::command_context::{Context, FreeContext};
pub use self::context::defaults;
pub use self::context::error::{Error, ErrorKind};
pub use self::context::keychain::Keychain;
pub use self::context::license_key::KeyLocation;
pub use self::context::query::{Query, Source};
pub use self::context::session_selector::SessionSelector;
pub use self::context::thread_pool::with_scoped_thread_pool;
pub use self::context::warnings::WithWarnings;
pub use self::edits::fix::{FixPlan, UndoPlan};
pub use self::edits::proposed_edit::ProposedEdit;
pub use self::jobs::agent_choice::AgentChoice;
pub use self::jobs::run_store::JobResult;
pub use self::problems::caller::Caller;
pub use self::problems::emit::{EmitOutcome, FindingBatch, FindingInput};
pub use self::problems::mine::MiningSummary;
pub use self::problems::problem_query::{FindingQuery, ProblemQuery, ResolvedProblemQuery};
pub use self::problems::session_log::{FindingContext, SessionEvent, SessionEventKind};
