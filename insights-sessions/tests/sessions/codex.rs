//! Tests of the Codex parser.

use serde_json::{Value, json};

use crate::home::{Home, load_fixture_records, read_ground_truth};
use crate::json_rows::{as_rows, assert_agent_usage, find_agent, find_row, select_values};
use crate::transcript_lines::{build_codex_line, build_rollout, build_token_count, merge_json};

fn write_rollout(lines: impl IntoIterator<Item = Value>) -> Home {
    Home::with_codex_files(&[("a", build_rollout(json!({"id": "a"}), "gpt-5.4", lines))])
}

#[test]
fn totals_equal_the_usage_that_the_api_reported() {
    let (records, ground_truth) = (load_fixture_records("codex"), read_ground_truth("codex"));
    assert_eq!(records.iter().map(|record| as_rows(&record["agents"]).len()).sum::<usize>(), 14);
    for expected in as_rows(&ground_truth["threads"]) {
        let agent = find_agent(&records, &expected["thread_id"], &expected["parent_thread_id"]);
        assert_agent_usage(agent, expected);
        assert_eq!(agent["resultUnreceived"], false, "{}", expected["name"]);
    }
}

#[test]
fn every_rollout_format_yields_files_failures_and_compactions() {
    let records = load_fixture_records("codex");
    let find_session = |id_prefix| find_row(&records, "sessionId", id_prefix);
    let file_path = "/home/dev/shop/src/cart.py";
    for id_prefix in ["01a2e1fc-c347", "01a2e1fc-cb08", "01a2e1ff-32a6"] {
        let record = find_session(id_prefix);
        let error_count: u64 =
            as_rows(&record["tools"]).iter().flat_map(|tool| tool["errors"].as_u64()).sum();
        let file = find_row(as_rows(&record["files"]), "filePath", file_path);
        assert_eq!(
            json!([error_count, file["edits"], file["errors"]]),
            json!([2, 3, 1]),
            "{id_prefix}"
        );
    }
    for id_prefix in ["01a2e1fc-dce9", "01a2e1ff-2cd0"] {
        let compaction = &find_session(id_prefix)["compactions"][0];
        assert_eq!(select_values(compaction, "preTokens postTokens"), json!([60_000, 9000]));
    }
    assert_eq!(find_session("01a2e1fc-aee5")["loops"][0]["filePath"], file_path);
    assert_eq!(find_session("01a2e1fc-aee5")["totals"]["contextFill"], 7307.0 / 258_400.0);
}

#[test]
fn unchanged_cumulative_count_is_not_a_request() {
    let lines = [
        build_token_count(1, 1000, 1000),
        build_token_count(2, 1000, 1000),
        build_token_count(3, 3000, 2000),
    ];
    assert_eq!(write_rollout(lines).load_totals(), [2, 3000, 30]);
}

#[test]
fn output_includes_reasoning_even_without_a_cumulative_count() {
    let patch = json!({"payload": {"info": {"total_token_usage": null}}});
    let line = merge_json(build_token_count(1, 0, 1000), patch);
    assert_eq!(write_rollout([line]).load_totals(), [1, 1000, 10]);
}

#[test]
fn price_tier_depends_on_request_size_and_logged_settings_only() {
    let settings =
        json!({"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}});
    let home = write_rollout([
        build_token_count(1, 100_000, 100_000),
        build_token_count(2, 400_000, 300_000),
        build_codex_line(3, "event_msg", settings),
        build_token_count(4, 500_000, 100_000),
    ]);
    home.write_file(".codex/config.toml", "service_tier = \"fast\"\n");
    // $0.265 at the base rate, $1.5675 above 272,000 tokens, and $0.53 in fast mode.
    assert_eq!(home.load_records()[0]["totals"]["costUsd"], 2.3625);
}

#[test]
fn rollout_with_large_images_is_parsed_completely() {
    let image = json!({"type": "message", "content": [{"image_url": "A".repeat(3 << 20)}]});
    let lines = (1..=5).flat_map(|number| {
        [
            build_codex_line(1, "response_item", image.clone()),
            build_token_count(number, 1000 * u64::from(number), 1000),
        ]
    });
    assert_eq!(write_rollout(lines).load_totals(), [5, 5000, 50]);
}
