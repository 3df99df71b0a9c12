//! Benchmarks of the release build. `docs/performance.md` has the results.

pub mod api;
pub mod ccusage;
mod clients;
mod environment;
pub mod features;
pub mod ledger;
mod measurement;
