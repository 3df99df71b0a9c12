//! Everything that touches the terminal or the process environment.

pub mod environment;
pub mod error;
pub mod frontend;
pub mod input;
#[cfg(feature = "keychain")]
pub mod keychain;
pub mod output;
pub mod progress;
pub mod prompt;
pub mod runtime;
pub mod views;
