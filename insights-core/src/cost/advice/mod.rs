//! The inputs and the result of a waste rule's advice, and the estimates that rules share.

mod aggregate;
mod context;
mod group;
mod saving;
mod unused_extensions;

pub(crate) use self::aggregate::Aggregate;
pub(crate) use self::context::{Advice, AdviceContext};
pub use self::group::WasteGroup;
pub(crate) use self::group::get_subagents_subject;
pub(crate) use self::saving::{MIN_SPEND_FRACTION, exceeds_cost_threshold, sum_savings_by_value};
pub(crate) use self::unused_extensions::UnusedExtensions;
