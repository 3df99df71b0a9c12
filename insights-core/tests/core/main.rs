//! Integration tests of the waste rules, replays, prices, the scan and secret masking.
//!
//! `session_builder` is a helper. Every other module contains tests.

mod prices;
mod replay;
mod scan;
mod secret_forms;
mod session_builder;
mod waste;
