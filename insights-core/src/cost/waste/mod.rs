//! Measures waste from recorded token counts. `docs/waste.md` states each rule and threshold.
//!
//! One allocator splits each request's tokens among the kinds of waste in a fixed order, so no
//! token is counted twice and the sum of the rows never exceeds the spend.

mod accumulator;
mod analyzer;
mod context;
mod rule;
mod rules;

pub use self::accumulator::{Occurrence, Waste};
pub use self::analyzer::{WasteAnalysis, analyze_session};
pub use self::context::AnalysisContext;
pub(crate) use self::rule::WasteRule;
pub(crate) use self::rules::find_rule;
