//! Tests of the OpenCode parser.

use std::fs;

use insights_sessions::WarningKind;
use serde_json::json;

use crate::home::{
    Home, OPENCODE_DATABASE, assert_warning_contains, list_files, read_ground_truth,
};
use crate::json_rows::{as_rows, assert_agent_usage, count_by_tool, find_agent, select_values};

#[test]
fn totals_equal_the_usage_that_the_api_reported() {
    let home = Home::new();
    home.restore_opencode_database();
    let (records, ground_truth) = (home.load_records(), read_ground_truth("opencode"));
    let expected_agents = as_rows(&ground_truth["sessions"]);
    assert_eq!(records.len(), 4);
    for expected in expected_agents {
        assert_agent_usage(
            find_agent(&records, &expected["session_id"], &expected["parent_id"]),
            expected,
        );
    }
    let expected_usd: f64 =
        expected_agents.iter().flat_map(|agent| agent["cost_usd"].as_f64()).sum();
    let actual_usd: f64 =
        records.iter().flat_map(|record| record["totals"]["costUsd"].as_f64()).sum();
    assert!((actual_usd - expected_usd).abs() < 1e-9, "expected {expected_usd}, got {actual_usd}");
}

#[test]
fn loading_does_not_modify_the_database_directory() {
    let home = Home::new();
    home.restore_opencode_database();
    let read_files = || -> Vec<_> {
        list_files(&home.path(".local"))
            .into_iter()
            .map(|path| (fs::read(&path).unwrap(), path))
            .collect()
    };
    let files_before = read_files();
    home.load_records();
    assert!(read_files() == files_before);
}

#[test]
fn version_2_is_readable_during_a_write_and_zero_cost_keeps_its_tokens() {
    let home = Home::new();
    let schema = "
        CREATE TABLE session_v2 (id, parent_id, directory, time_created, time_updated);
        CREATE TABLE session_message (id, session_id, type, seq, time_created, time_updated, data);
        INSERT INTO session_v2 VALUES ('ses_1', NULL, '/home/dev/shop', 1799056800000, 1799056800000);";
    let database = home.create_database(OPENCODE_DATABASE, schema);
    let insert_response = |seq: i64| {
        let state =
            json!({"status": "completed", "input": {"command": "pytest"}, "metadata": {"exit": 1}});
        let data = json!({
            "model": {"id": "gpt-5.4"}, "cost": 0,
            "tokens": {"input": 1000, "output": 7, "reasoning": 3, "cache": {"read": 4000, "write": 0}},
            "content": [{"type": "tool", "id": format!("call-{seq}"), "name": "shell", "state": state}],
        });
        let sql = "INSERT INTO session_message VALUES ('msg_' || ?1, 'ses_1', 'assistant', ?1, ?2, ?2, ?3)";
        database.execute(sql, (seq, 1_799_056_800_000 + seq, data.to_string())).unwrap();
    };
    let load_usage = || select_values(&home.load_records()[0]["totals"], "prompt output costUsd");
    insert_response(1);
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    insert_response(2);
    assert_eq!(load_usage(), json!([5000, 10, 0.00365]));
    database.execute_batch("COMMIT").unwrap();
    assert_eq!(load_usage(), json!([10_000, 20, 0.0073]));
    assert_eq!(count_by_tool(&home.load_records()[0], "errors"), json!({"shell": 2}));
}

#[test]
fn unknown_schema_produces_a_file_warning() {
    let home = Home::new();
    home.create_database(OPENCODE_DATABASE, "CREATE TABLE session_v9 (id)");
    let result = home.load();
    assert_warning_contains(
        &result,
        "opencode.db: not read: its tables are not those of a known version",
    );
    assert_eq!(result.warnings[0].loss, WarningKind::File);
}
