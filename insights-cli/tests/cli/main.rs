//! Runs the binary in a cleared environment, with captured transcripts and a fake agent CLI.
//!
//! These tests cover arguments, exit codes, files, processes and terminals. Parsers are tested in
//! `insights-sessions/tests`, and the waste and scan rules in `insights-core/tests`.
#![cfg(unix)]

mod archive;
mod conversation;
mod engines;
mod fix;
mod fixtures;
mod flywheel;
mod format_compatibility;
mod index;
mod init;
mod input_validation;
mod investigate;
mod ledger;
mod license;
mod malformed_transcripts;
mod module_order;
mod pins;
mod recap_and_suggest;
mod report;
mod run;
mod sandbox;
mod scan;
mod secrets;
mod serve;
mod snapshots;
mod stats;
mod statusline;
mod storage_failures;
#[path = "../../../insights-sessions/tests/sessions/transcript_lines.rs"]
mod transcript_lines;
mod usage;
mod workspace;
