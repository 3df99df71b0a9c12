//! Integration tests of parsing, ownership and the index, through the crate's root API.
//!
//! `home`, `json_rows`, `proptest_config` and `transcript_lines` are helpers.

mod agent_deck;
mod archive;
mod claude;
mod codex;
mod copilot;
mod discovery;
mod events;
mod fuzz;
mod gemini;
mod home;
mod json_rows;
mod kiro;
mod malformed_input;
mod migration;
mod opencode;
mod ownership;
mod proptest_config;
mod salvage;
mod transcript_lines;
