//! Stores the problems that agents encountered, in one SQLite file.
//!
//! An agent submits a [`FindingDescription`], which becomes a [`ReportedFinding`] on a work item.
//! [`Ledger::insert_finding`] links it to one or more problems: by a match key, by the agent's
//! [`LinkRequest`], or by creating a new problem. [`Ledger::list_problems`] ranks the problems.
//!
//! ```
//! use insights_ledger::{Ledger, LinkRequest, ProblemFilter, ReportedFinding};
//!
//! let directory = tempfile::tempdir()?;
//! let mut ledger = Ledger::open_or_create(&directory.path().join("ledger.db"))?;
//! for (item, error) in [("a", "port 8080 is in use"), ("b", "port 3000 is in use")] {
//!     let description = serde_json::from_value(serde_json::json!({
//!         "category": "tooling", "title": "The server does not start", "file": "Makefile",
//!         "where": "testing", "command": "make serve", "error": error,
//!     }))?;
//!     ledger.insert_finding(ReportedFinding::new("f1", item, description, 0)?, &LinkRequest::Undecided)?;
//! }
//! let list = ledger.list_problems(&ProblemFilter::default(), insights_core::base::time::Period::ALL)?;
//! assert_eq!((list.problems.len(), list.problems[0].reports), (1, 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api_keys;
mod database;
mod error;
mod finding;
mod insert;
mod link;
pub mod match_keys;
mod pagination;
mod problem;
mod query;
mod rank;
mod schema;
mod search;

pub use api_keys::{ApiKey, READ_PERMISSION, generate_secret};
pub use database::Ledger;
pub use error::Error;
pub use finding::{
    Category, EventRef, FindingDescription, InstructionFailure, InstructionRef, ReportedFinding,
    SessionRef,
};
pub use insert::RecordOutcome;
pub use link::{LINKING_RULES, LinkDecision, LinkMethod, LinkRequest, ProblemLink};
pub use pagination::Pagination;
pub use problem::Problem;
pub use query::{CategoryTotal, CategoryTotals, ItemFindings, ProblemDetail, StoredFinding};
pub use rank::{ProblemFilter, ProblemList, SortOrder};
pub use schema::LEDGER_FORMAT;
pub use search::{Candidate, FindingSample};
