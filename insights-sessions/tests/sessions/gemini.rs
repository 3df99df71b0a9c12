//! Tests of the Gemini CLI parser.

use std::fs;

use serde_json::{Value, json};

use crate::home::{Home, build_records, load_path};
use crate::json_rows::{count_by_tool, select_values};

#[test]
fn updated_and_rewound_messages_count_once() {
    let record = &Home::with_fixture("gemini").load_records()[0];
    assert_eq!(
        select_values(&record["totals"], "prompt cacheRead output subagents"),
        json!([26_000, 12_000, 180, 1])
    );
    assert_eq!(count_by_tool(record, "errors"), json!({"run_shell_command": 1}));
    assert_eq!(record["files"][0]["filePath"], "/home/dev/shop/src/cart.py");
}

#[test]
fn json_document_is_parsed_and_counts_once_beside_its_jsonl_conversion() {
    let home = Home::with_fixture("gemini");
    let totals = home.load_totals();
    let stem = ".gemini/tmp/shop/chats/session-2027-01-04T10-00-chat";
    let content = fs::read_to_string(home.path(&format!("{stem}.jsonl"))).unwrap();
    let mut lines = content.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut document = lines.next().unwrap();
    document["messages"] = lines.collect();
    home.write_file(&format!("{stem}.json"), format!("{document:#}"));
    assert_eq!(home.load_totals(), totals);

    let result = load_path(home.path(&format!("{stem}.json")));
    assert_eq!(result.warnings, []);
    assert_eq!(
        select_values(&build_records(&result)[0]["totals"], "prompt output"),
        json!([24_500, 165])
    );
}
