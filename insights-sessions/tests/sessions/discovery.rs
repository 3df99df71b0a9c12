//! Tests of the search for transcript files.
#![cfg(unix)]

use std::os::unix::fs::symlink;

use crate::home::Home;
use crate::transcript_lines::{build_response, to_jsonl};

#[test]
fn symlinks_are_followed_through_cycles_and_each_file_counts_once() {
    let home = Home::with_claude_files(&[("a", to_jsonl([build_response("a", 1, 1)]))]);
    home.write_file("disk/b.jsonl", to_jsonl([build_response("b", 2, 10)]));
    symlink(home.path("disk"), home.path(".claude/projects/linked")).unwrap();
    symlink(home.path("disk"), home.path(".claude/projects/again")).unwrap();
    symlink(home.path(".claude/projects"), home.path("disk/back")).unwrap();
    assert_eq!(home.load_totals(), [2, 2000, 11]);
    assert_eq!(home.discover_transcripts().update_index().0.transcripts, 2);
}
