//! Tests that an index of format 1 is readable.

use crate::home::{Home, INDEX_FILE, read_stored_fixture};
use crate::json_rows::as_rows;

#[test]
fn format_1_index_yields_the_totals_of_its_deleted_transcripts() {
    let home = Home::new();
    home.write_file(INDEX_FILE, read_stored_fixture("events-1.db"));
    let records = home.load_records();
    for (engine, expected) in [
        ("cc", [875_558, 3987, 37]),
        ("codex", [522_436, 2846, 39]),
        ("copilot", [32_500, 440, 3]),
        ("gemini", [26_000, 180, 2]),
        ("kiro", [0, 0, 6]),
        ("opencode", [271_705, 1002, 12]),
    ] {
        let sum_over_agents = |key| -> u64 {
            (records.iter().filter(|record| record["engine"] == engine))
                .flat_map(|record| as_rows(&record["agents"]))
                .flat_map(|agent| agent[key].as_u64())
                .sum()
        };
        assert_eq!(["prompt", "output", "toolCalls"].map(sum_over_agents), expected, "{engine}");
    }
}
