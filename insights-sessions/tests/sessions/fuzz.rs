//! Property test: no mutation of a transcript makes parsing or analysis panic. `PROPTEST_CASES` sets
//! the number of cases.

use std::cell::Cell;
use std::env;
use std::path::Path;

use insights_core::analysis::{scan, statistics};
use insights_core::model::record::Record;
use insights_core::price::Prices;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::home::{FIXTURES, Home, load_path, read_transcripts};
use crate::proptest_config::create_config;

#[derive(Clone, Debug)]
enum LineMutation {
    SwapWith(Index),
    CopyFrom(Index),
    Truncate(Index),
    InsertByte(Index, u8),
    /// Follows `path` into the line's JSON, and replaces the value there with an edge case.
    ReplaceValue {
        path: Vec<Index>,
        edge_case: Index,
    },
}

fn generate_mutation() -> impl Strategy<Value = LineMutation> {
    use LineMutation::*;
    let path_strategy = prop::collection::vec(any::<Index>(), 0..12);
    prop_oneof![
        1 => any::<Index>().prop_map(SwapWith),
        1 => any::<Index>().prop_map(CopyFrom),
        1 => any::<Index>().prop_map(Truncate),
        1 => (any::<Index>(), select(&b"\\\"{[,:\xff\0u9"[..])).prop_map(|(offset, byte)| InsertByte(offset, byte)),
        8 => (path_strategy, any::<Index>()).prop_map(|(path, edge_case)| ReplaceValue { path, edge_case }),
    ]
}

fn replace_value(value: &mut Value, path: &[Index], edge_case: Index) {
    let mut children: Vec<&mut Value> = match value {
        Value::Object(members) => members.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if let [child_index, remaining_path @ ..] = path
        && !children.is_empty()
    {
        let child = children.swap_remove(child_index.index(children.len()));
        return replace_value(child, remaining_path, edge_case);
    }
    let edge_cases = match value {
        Value::Number(_) => json!([0, 1, 4_294_967_296_u64, 9_999_999_999_999_u64, -1, 1e300]),
        _ => json!([
            null,
            "",
            "é😀\\",
            "/",
            true,
            [],
            {},
            [[]],
            7,
            "0001-01-01T00:00:00Z",
            "9999-12-31T23:59:59.999Z"
        ]),
    };
    *value = edge_case.get(edge_cases.as_array().unwrap()).clone();
}

/// Returns `content` with each mutation applied to the line at its index.
fn apply_mutations(content: &str, mutations: &[(Index, LineMutation)]) -> Vec<u8> {
    let mut lines: Vec<Vec<u8>> = content.lines().map(Vec::from).collect();
    let line_count = lines.len();
    for (line_index, mutation) in mutations {
        let index = line_index.index(line_count);
        let offset_count = lines[index].len() + 1;
        match mutation {
            LineMutation::SwapWith(other) => lines.swap(index, other.index(line_count)),
            LineMutation::CopyFrom(other) => lines[index] = other.get(&lines).clone(),
            LineMutation::Truncate(offset) => lines[index].truncate(offset.index(offset_count)),
            LineMutation::InsertByte(offset, byte) => {
                lines[index].insert(offset.index(offset_count), *byte)
            }
            LineMutation::ReplaceValue { path, edge_case } => {
                if let Ok(mut value) = serde_json::from_slice(&lines[index]) {
                    replace_value(&mut value, path, *edge_case);
                    lines[index] = value.to_string().into_bytes();
                }
            }
        }
    }
    lines.join(&b'\n')
}

#[test]
fn corrupt_transcripts_load_and_waste_never_exceeds_total_tokens() {
    let transcripts_by_engine = ["claude/projects", "codex/sessions", "copilot", "gemini", "kiro"]
        .map(|directory| read_transcripts(&Path::new(FIXTURES).join(directory)));
    let case_count = env::var("PROPTEST_CASES").map_or(300, |count| count.parse().unwrap());
    let (prices, session_count) = (Prices::default(), Cell::new(0));
    let file_strategy =
        (any::<Index>(), prop::collection::vec((any::<Index>(), generate_mutation()), 1..40));
    proptest!(create_config(case_count), |(engine in any::<Index>(), files in prop::collection::vec(file_strategy, 3))| {
        let home = Home::new();
        for (number, (transcript_index, mutations)) in files.iter().enumerate() {
            let (_, content) = transcript_index.get(engine.get(&transcripts_by_engine));
            home.write_file(&format!("{number}.jsonl"), apply_mutations(content, mutations));
        }
        let records: Vec<Record> = (load_path(home.path("")).sessions.iter())
            .map(|session| statistics::build_record(session, &prices, 0))
            .collect();
        for Record { waste, totals, .. } in &records {
            let wasted_tokens: u64 = waste.iter().flatten().flat_map(|row| row.tokens).sum();
            prop_assert!(wasted_tokens <= totals.prompt + totals.output);
        }
        scan::scan_records(&records, prices.date());
        session_count.update(|count| count + records.len());
    });
    assert!(
        session_count.get() > case_count as usize / 3,
        "too few mutated transcripts were parsed"
    );
}
