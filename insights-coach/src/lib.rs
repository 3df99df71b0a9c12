//! The features that need conversation text: the [`report`], the [`flywheel`], the [`recap`] and
//! the [`suggestion`].
//!
//! Each has a local part, and a part that sends model requests through a [`ModelClient`]. Secrets
//! are masked before text is sent or displayed, and each response is validated against its
//! request's data.
//!
//! ```
//! use insights_coach::report::CoachingReport;
//!
//! let loaded = insights_sessions::Loader::default().discover_paths(&["../fixtures/sample".into()], None).load(0);
//! assert_eq!(CoachingReport::from_sessions(&loaded.sessions).statistics.sessions, 7);
//! ```
//!
//! [`ModelClient`]: insights_spawn::ModelClient

mod conversation;
pub mod flywheel;
pub mod recap;
pub mod report;
mod request;
pub mod suggestion;
