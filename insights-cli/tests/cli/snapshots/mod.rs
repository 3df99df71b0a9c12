//! Snapshots of the observable behavior of every command: stdout, stderr, exit code, written files,
//! agent CLI invocations and HTTP responses.
//!
//! After an intended change, run `INSTA_UPDATE=always cargo test --workspace --test cli snapshots`
//! and review the diff of `expected/`.

mod admin;
mod analysis;
mod coaching;
mod edits;
mod errors;
mod help;
mod integrations;
mod problems;
mod recorder;
mod runs;
mod web;
