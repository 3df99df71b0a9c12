//! Attributes the tokens of each request to kinds of waste, and derives advice from the totals.

pub mod advice;
mod allocator;
mod replay;
pub mod turns;
pub mod waste;
