//! Tests that a request which appears in several transcripts counts once, for one session.

use serde_json::{Value, json};

use crate::home::{Home, build_records, load_path};
use crate::json_rows::{as_rows, select_values};
use crate::transcript_lines::{
    build_codex_line, build_response, build_rollout, build_token_count, merge_json, to_jsonl,
};

fn assign_to_subagent(agent_id: &str, line: Value) -> Value {
    merge_json(line, json!({"isSidechain": true, "agentId": agent_id}))
}

#[test]
fn response_without_a_request_id_counts_once_per_session() {
    let build_line =
        |session_id| merge_json(build_response(session_id, 1, 10), json!({"requestId": ""}));
    let files =
        [("a", to_jsonl([build_line("a"), build_line("a")])), ("b", to_jsonl([build_line("b")]))];
    assert_eq!(Home::with_claude_files(&files).load_totals(), [2, 2000, 20]);
}

#[test]
fn response_with_message_and_request_ids_counts_once_across_sessions() {
    let fork = to_jsonl([build_response("b", 1, 10), build_response("b", 2, 5)]);
    let files = [("a", to_jsonl([build_response("a", 1, 10)])), ("b", fork)];
    assert_eq!(Home::with_claude_files(&files).load_totals(), [2, 2000, 15]);
}

#[test]
fn side_question_adds_only_its_own_responses() {
    let replayed = merge_json(build_response("s", 1, 10), json!({"requestId": "another"}));
    let lines = [replayed, build_response("s", 2, 5)]
        .map(|line| assign_to_subagent("aside_question-1", line));
    let home = Home::with_claude_files(&[
        ("s", to_jsonl([build_response("s", 1, 10)])),
        ("s/subagents/agent-aside_question-1", to_jsonl(lines)),
    ]);
    assert_eq!(home.load_totals(), [2, 2000, 15]);
}

#[test]
fn workflow_agents_belong_to_their_session_and_the_journal_is_ignored() {
    let home = Home::with_claude_files(&[
        ("s", to_jsonl([build_response("s", 1, 10)])),
        (
            "s/subagents/workflows/wf_1/agent-w",
            to_jsonl([assign_to_subagent("w", build_response("s", 2, 5))]),
        ),
        (
            "s/subagents/workflows/wf_1/journal",
            to_jsonl([json!({"type": "started", "agentId": "w"})]),
        ),
    ]);
    let [record] = &home.load_records()[..] else { panic!("expected one session") };
    assert_eq!(select_values(&record["totals"], "subagents output"), json!([1, 15]));
}

#[test]
fn replayed_history_is_inherited_for_any_timestamp_and_parent_link() {
    let build_history = |seconds| {
        let call =
            json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": "{}"});
        [
            build_codex_line(seconds, "response_item", call),
            build_token_count(seconds, 1000, 1000),
            build_token_count(seconds + 1, 3000, 2000),
        ]
    };
    for parent_link in [
        json!({"forked_from_id": "parent"}),
        json!({"parent_thread_id": "parent"}),
        json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}}),
    ] {
        for replay_seconds in [1, 60] {
            let metadata = merge_json(json!({"id": "child"}), parent_link.clone());
            let lines = build_history(replay_seconds)
                .into_iter()
                .chain([build_token_count(70, 7000, 4000)]);
            let home = Home::with_codex_files(&[
                ("a", build_rollout(metadata, "gpt-5.4", lines)),
                ("b", build_rollout(json!({"id": "parent"}), "gpt-5.4", build_history(1))),
            ]);
            assert_eq!(home.load_totals(), [3, 7000, 70], "{parent_link}");
            let records = home.load_records();
            let agents = records.iter().flat_map(|record| as_rows(&record["agents"]));
            assert_eq!(agents.flat_map(|agent| agent["toolCalls"].as_u64()).sum::<u64>(), 1);
        }
    }
}

#[test]
fn children_that_count_from_zero_own_their_tokens_even_if_counts_are_equal() {
    let build_child = |id| {
        let metadata = json!({"id": id, "forked_from_id": "parent", "parent_thread_id": "parent"});
        (id, build_rollout(metadata, "gpt-5.4", [build_token_count(9, 500, 500)]))
    };
    let parent =
        build_rollout(json!({"id": "parent"}), "gpt-5.4", [build_token_count(1, 9000, 9000)]);
    let files = [("parent", parent), build_child("a"), build_child("b"), build_child("c")];
    assert_eq!(Home::with_codex_files(&files).load_totals(), [4, 10_500, 105]);
}

#[test]
fn parent_indexed_after_its_fork_regains_its_requests() {
    let lines = [build_token_count(1, 1000, 1000), build_token_count(9, 3000, 2000)];
    let parent = build_rollout(json!({"id": "parent"}), "gpt-5.4", lines[..1].to_vec());
    let fork = build_rollout(json!({"id": "fork", "forked_from_id": "parent"}), "gpt-5.4", lines);
    let home = Home::with_codex_files(&[("fork", fork)]);
    let assert_sessions = |expected_count: usize| {
        // The index reuses an entry only if the file's modification time is in the past.
        std::thread::sleep(std::time::Duration::from_millis(40));
        let unindexed_records = build_records(&load_path(home.path(".codex/sessions")));
        assert_eq!(home.load_records(), unindexed_records);
        assert_eq!((unindexed_records.len(), home.load_totals()), (expected_count, [2, 3000, 30]));
    };
    assert_sessions(1);
    home.write_file(".codex/sessions/parent.jsonl", parent);
    assert_sessions(2);
}

#[test]
fn compressed_and_archived_copies_of_a_rollout_count_once() {
    let build_content =
        |id| build_rollout(json!({"id": id}), "gpt-5.4", [build_token_count(1, 1000, 1000)]);
    let compress_content = |id| zstd::encode_all(build_content(id).as_bytes(), 1).unwrap();
    let home = Home::with_codex_files(&[("a", build_content("a"))]);
    home.write_file(".codex/sessions/a.jsonl.zst", compress_content("a"));
    home.write_file(".codex/archived_sessions/a.jsonl", build_content("a"));
    home.write_file(".codex/archived_sessions/b.jsonl.zst", compress_content("b"));
    assert_eq!(home.load_totals(), [2, 2000, 20]);
}
