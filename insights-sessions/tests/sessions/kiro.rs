//! Tests of the Kiro parser.

use serde_json::json;

use crate::home::Home;
use crate::json_rows::{as_rows, count_by_tool, select_values};

#[test]
fn session_in_either_directory_has_calls_and_credits_but_no_tokens() {
    for directory in [".kiro", ".copilot"] {
        let home = Home::new();
        home.copy_fixture("kiro", directory);
        let [record] = &home.load_records()[..] else {
            panic!("expected one session in {directory}")
        };
        assert_eq!(record["engine"], "kiro");
        assert_eq!(
            select_values(&record["totals"], "credits costUsd costSource"),
            json!([1.75, 0.07, "engine"])
        );
        assert_eq!(record["loops"][0]["filePath"], "/home/dev/shop/src/cart.py");
        assert_eq!(count_by_tool(record, "errors"), json!({"delete_file": 1, "execute_bash": 2}));
        assert_eq!(count_by_tool(record, "interrupted")["execute_bash"], 1);
        assert!(as_rows(&record["unavailable"]).contains(&json!("F5:kiro")));
    }
}
