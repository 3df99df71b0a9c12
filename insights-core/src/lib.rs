//! The domain model and analysis of `insights`. It performs no I/O, reads no clock and parses no
//! engine format.
//!
//! Each module imports only those above it in this table.
//!
//! | Module | Contents |
//! |---|---|
//! | [`base`] | Time, text, hashes and secret masking |
//! | [`engine`] | One specification for each supported coding agent |
//! | [`model`] | Events, sessions, statistics records and findings |
//! | [`price`] | The price table |
//! | [`cost`] | The waste rules, and replays under other settings |
//! | [`analysis`] | Statistics, scan, usage, compare and breakdown |
//! | [`protocol`] | The payload that is sent to a model, and its response |
//!
//! ```
//! use insights_core::protocol::payload::Payload;
//! use insights_core::model::record::Record;
//! use insights_core::base::time::Period;
//! use insights_core::analysis::window::{SessionWindow, WindowLimits};
//!
//! let records = ["a", "b", "c"].map(|id| Record { session_id: id.into(), ..Record::default() });
//! let window = SessionWindow::select(records.into(), Period::ALL, WindowLimits::default())?;
//! assert!(Payload::new(&window).to_stdin().contains(r#""sessionId":"b""#));
//! # Ok::<(), insights_core::analysis::window::TooFewSessions>(())
//! ```

pub mod analysis;
pub mod base;
pub mod cost;
pub mod engine;
pub mod model;
pub mod price;
pub mod protocol;
