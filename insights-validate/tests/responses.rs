//! Tests which errors drop a finding, which reject a response, and that valid responses pass.

use std::cell::Cell;

use insights_core::model::finding::{RunState, ValidationResult};
use insights_validate::{PayloadIndex, validate_response};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner, contextualize_config};
use serde_json::{Value, json};

use self::Outcome::{Accepted, Dropped, Rejected};

/// The effect of validation on a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Accepted,
    /// At least one finding is dropped.
    Dropped,
    /// The whole response is rejected.
    Rejected,
}

const PATHS: [&str; 6] = [
    "src/main.rs",
    "src/main.rs.bak",
    "db/001_init v2. final.sql",
    "文档/说明3.md",
    "test",
    "/app/src",
];

fn build_statistics() -> PayloadIndex {
    let files = (0..)
        .zip(PATHS)
        .map(|(index, path)| json!({"filePath": path, "reads": 20 + index, "edits": 40 + index}));
    PayloadIndex::new(json!({
        "window": {"sessions": 1, "sinceMs": 555},
        "sessions": [{
            "sessionId": "3f7c1a52-90be-4d16", "projectSlug": "-home-dev-shop",
            "files": files.collect::<Vec<_>>(),
            "tools": [{"toolName": "Read", "calls": 77}, {"toolName": "mcp__s3__get", "calls": 78}],
            "agents": [{"agentId": "root", "model": "claude-opus-5-6", "silent": false, "cacheRatio": 0.0}],
            "loops": [{"count": 4, "ordinals": [11, 12]}],
            "totals": {"prompt": 184_875, "costUsd": 2.142399},
        }],
    }))
}

fn build_citation(key: &str, value: impl Into<Value>) -> Value {
    json!({"statsKey": format!("sessions[0].{key}"), "value": value.into()})
}

fn build_finding(action: &str, cause: &str, evidence: &[Value]) -> Value {
    json!({"id": "f", "kind": "other", "confidence": "low", "action": action, "cause": cause, "evidence": evidence})
}

fn validate_findings(findings: &[Value]) -> ValidationResult {
    validate_response(
        &build_statistics(),
        &json!({"schemaVersion": 1, "findings": findings}).to_string(),
    )
}

fn validate_cause(text: &str, evidence: &[Value]) -> ValidationResult {
    validate_findings(&[build_finding("Do less.", text, evidence)])
}

fn classify_outcome(result: &ValidationResult) -> Outcome {
    match (result.state, result.rejected) {
        (RunState::Refused, _) => Rejected,
        (_, 0) => Accepted,
        _ => Dropped,
    }
}

#[test]
fn each_error_drops_the_finding_or_rejects_the_response_as_expected() {
    let prompt_citation = || build_citation("totals.prompt", 184_875);
    let file_citation =
        |index: usize| build_citation(&format!("files[{index}].filePath"), PATHS[index]);
    for (expected, text, evidence) in [
        (Accepted, "It sent 184,875 tokens for $2.14, e.g. in the latest run.", prompt_citation()),
        (Accepted, "Session 3f7c1a52 used claude-opus-5-6 with utf8.", prompt_citation()),
        (Accepted, "Read it once. The Reader tool is fine.", prompt_citation()),
        (Accepted, "It read src/main.rs.bak.", file_citation(1)),
        (Accepted, "It read ./src/main.rs 20 times, not /app/src/lib.rs.", file_citation(0)),
        (Accepted, "It read 001_init v2. final.sql 22 times.", file_citation(2)),
        (Accepted, "文档/说明3.md was edited 43 times.", file_citation(3)),
        (
            Accepted,
            "The mcp__s3__get tool ran 78 times.",
            build_citation("tools[1].toolName", "mcp__s3__get"),
        ),
        (Accepted, "Calls 11 and 12 repeat.", build_citation("loops[0].count", 4.0)),
        (Accepted, "Nothing was cached.", build_citation("agents[0].cacheRatio", 0)),
        (Accepted, "Opus 5.6 wrote UTF-8 in 3f7c1a52-90be.", prompt_citation()),
        (Accepted, "ファイルdb/001_init v2. final.sqlを22回", file_citation(2)),
        (Dropped, "It was read 12 times.", build_citation("loops[0].count", 4)),
        (Dropped, "It took 4 minutes.", build_citation("loops[0].count", 4)),
        (Rejected, "It sent _999_ tokens.", prompt_citation()),
        (Rejected, "It sent 4 Million tokens.", build_citation("loops[0].count", 4)),
        (Rejected, "See..._src/main.rs_ and the **Read** tool.", prompt_citation()),
        (Dropped, "It made 77 calls.", prompt_citation()),
        (Dropped, "It began at 555.", prompt_citation()),
        (Dropped, "It cost $4.", build_citation("loops[0].count", 4)),
        (Dropped, "Fine.", build_citation("totals.costUsd", 2.14)),
        (Dropped, "Fine.", build_citation("totals.prompt", "184875")),
        (Dropped, "Fine.", build_citation("agents[0].silent", false)),
        (Dropped, "Fine.", build_citation("loops[00].count", 4)),
        (Dropped, "Fine.", json!({"statsKey": "window.sessions", "value": 1})),
        (Dropped, " ", prompt_citation()),
        (Rejected, "It sent 185k tokens.", prompt_citation()),
        (Rejected, "It cost $2.1.", prompt_citation()),
        (Rejected, "It sent ９９ tokens.", prompt_citation()),
        (Rejected, "It read src/main.rs.", file_citation(1)),
        (Rejected, "The test failed.", prompt_citation()),
        (Rejected, "It is in -home-dev-shop.", prompt_citation()),
        (Rejected, "It called `Read`.", build_citation("tools[0].calls", 77)),
        (Rejected, "The Read tool ran.", prompt_citation()),
    ] {
        let result = validate_cause(text, &[evidence]);
        assert_eq!(classify_outcome(&result), expected, "{text}: {result:?}");
    }
}

#[test]
fn numbers_are_bound_and_evidence_is_labelled() {
    let result = validate_cause(
        "It was read 20 times and edited 40 times.",
        &[build_citation("files[0].reads", 20)],
    );
    let finding = &result.findings[0];
    let keys: Vec<_> = finding.numbers.iter().map(|number| &*number.stats_key).collect();
    assert_eq!(keys, ["sessions[0].files[0].reads", "sessions[0].files[0].edits"]);
    let row = &finding.evidence[0];
    assert_eq!((&*row.label, &*row.session_id), ("Reads of the file", "3f7c1a52-90be-4d16"));
    assert_eq!(row.subject.as_deref(), Some("src/main.rs"));
}

#[test]
fn invalid_envelope_rejects_the_response_and_invalid_finding_is_dropped() {
    let deeply_nested = "[".repeat(100_000);
    for response in [
        "",
        "Here you go",
        "[]",
        "null",
        &deeply_nested,
        r#"{"findings":[]}"#,
        r#"{"schemaVersion":2,"findings":[]}"#,
        r#"{"schemaVersion":1,"findings":{}}"#,
        r#"{"schemaVersion":1,"findings":[],"note":1}"#,
    ] {
        assert_eq!(
            validate_response(&build_statistics(), response).state,
            RunState::Refused,
            "{response:.60}"
        );
    }
    let valid_finding = build_finding("Do less.", "Why.", &[build_citation("loops[0].count", 4)]);
    let lone_surrogate = valid_finding.to_string().replace("Why", r"\ud83d");
    let response = format!(
        r#"{{"schemaVersion":1,"findings":[7,{lone_surrogate},{valid_finding},{valid_finding}]}}"#
    );
    let result = validate_response(&build_statistics(), &response);
    let positions: Vec<_> = result.dropped.iter().map(|dropped| dropped.position).collect();
    assert_eq!((result.findings.len(), positions), (1, vec![1, 2, 4]));
    assert_eq!(validate_findings(&[]).state, RunState::Empty);
}

/// Returns a seeded configuration. `PROPTEST_CASES` overrides `case_count`.
fn build_config(case_count: u32) -> ProptestConfig {
    contextualize_config(ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

fn generate_valid_finding() -> impl Strategy<Value = Value> {
    let leads = select(&["Read only part of", "Summarise, e.g. in notes,", "Stop opening"]);
    (0..PATHS.len(), leads, select(&["184,875", "184875"])).prop_map(|(index, lead, tokens)| {
        build_finding(
            &format!("{lead} {}. It was read {} times.", PATHS[index], 20 + index),
            &format!("The session sent {tokens} tokens and cost $2.14."),
            &[
                build_citation("totals.prompt", 184_875),
                build_citation(&format!("files[{index}].filePath"), PATHS[index]),
            ],
        )
    })
}

/// A modification that makes a valid finding invalid.
#[derive(Clone, Debug)]
enum Corruption {
    CitedValue(u32),
    CitedPath,
    UnknownKey,
    LongLead { word_count: usize },
    AppendText(String),
    InsertChar(Index, char),
}

impl Corruption {
    /// Modifies `finding`. `AppendText` and `InsertChar` modify its text field `field_name`.
    fn apply(self, finding: &mut Value, field_name: &str) {
        let text = finding[field_name].as_str().unwrap().to_owned();
        match self {
            Corruption::CitedValue(value) => finding["evidence"][0]["value"] = json!(value),
            Corruption::CitedPath => {
                finding["evidence"][0]["statsKey"] = json!("sessions[1].totals.prompt")
            }
            Corruption::UnknownKey => finding["extra"] = json!(1),
            Corruption::LongLead { word_count } => {
                finding["action"] = json!("word ".repeat(word_count) + ".")
            }
            Corruption::AppendText(suffix) => finding[field_name] = json!(text + &suffix),
            Corruption::InsertChar(index, character) => {
                let mut chars: Vec<char> = text.chars().collect();
                chars.insert(index.index(chars.len() + 1), character);
                finding[field_name] = json!(String::from_iter(chars));
            }
        }
    }
}

/// Generates a corruption with its expected outcome.
fn generate_corruption() -> impl Strategy<Value = (Corruption, Outcome)> {
    let append_number = |number: u32| Corruption::AppendText(format!(" Then {number}."));
    let invisible_chars =
        select(&['\u{0}', '\u{1b}', '\u{85}', '\u{ad}', '\u{200d}', '\u{202e}', '\u{feff}']);
    let dropping = prop_oneof![
        (184_876..184_974u32).prop_map(Corruption::CitedValue),
        Just(Corruption::CitedPath),
        Just(Corruption::UnknownKey),
        // These numbers are in the statistics, but not in a cited row.
        (77..79u32).prop_map(append_number),
        Just(Corruption::AppendText(" pad".repeat(500))),
        (any::<Index>(), invisible_chars)
            .prop_map(|(index, character)| Corruption::InsertChar(index, character)),
    ];
    let rejecting = prop_oneof![
        (1000..99_999u32).prop_map(append_number),
        Just(Corruption::AppendText(" See `Read`.".into())),
        Just(Corruption::AppendText(" In -home-dev-shop.".into())),
        (16..40usize).prop_map(|word_count| Corruption::LongLead { word_count }),
    ];
    prop_oneof![3 => (dropping, Just(Dropped)), 2 => (rejecting, Just(Rejected))]
}

proptest! {
    #![proptest_config(build_config(600))]

    #[test]
    fn valid_responses_are_accepted_and_corruptions_are_detected(
        mut findings in prop::collection::vec(generate_valid_finding(), 1..4),
        finding_index: Index,
        field_name in select(&["action", "cause"]),
        (corruption, expected_outcome) in generate_corruption(),
    ) {
        for (index, finding) in findings.iter_mut().enumerate() {
            finding["id"] = json!(format!("f{index}"));
        }
        let result = validate_findings(&findings);
        prop_assert_eq!(result.findings.len(), findings.len(), "{:?}", result);

        corruption.apply(finding_index.get_mut(&mut findings), field_name);
        let result = validate_findings(&findings);
        prop_assert_eq!(classify_outcome(&result), expected_outcome, "{:?}", result);
        let expected_count = if expected_outcome == Rejected { 0 } else { findings.len() - 1 };
        prop_assert_eq!(result.findings.len(), expected_count);
    }
}

/// Generates a valid response in which one or two short ranges are replaced by fragments.
fn generate_mutated_response() -> impl Strategy<Value = String> {
    let fragments = select(&[
        "\"", "\\", "{", "]", "é", "😀", "\\ud83d", " 987654 ", "1e999", "[", ".", "```", "$", "%",
        ",0",
    ]);
    let mutations = prop::collection::vec((any::<Index>(), 0..3usize, fragments), 1..3);
    (generate_valid_finding(), mutations).prop_map(|(finding, mutations)| {
        let mut response = json!({"schemaVersion": 1, "findings": [finding]}).to_string();
        for (offset, byte_count, fragment) in mutations {
            let start = response.floor_char_boundary(offset.index(response.len()));
            response
                .replace_range(start..response.floor_char_boundary(start + byte_count), fragment);
        }
        response
    })
}

#[test]
fn fuzzed_responses_never_panic_or_pass_an_unverified_number() {
    let (statistics, accepted_count) = (build_statistics(), Cell::new(0));
    let check_response = |response: String| {
        for finding in validate_response(&statistics, &response).findings {
            let prose = format!("{} {}", json!(finding.action), finding.cause);
            prop_assert!(!prose.contains(" 987654 "));
            accepted_count.update(|count| count + 1);
        }
        Ok(())
    };
    TestRunner::new(build_config(1500)).run(&generate_mutated_response(), check_response).unwrap();
    assert!(accepted_count.get() > 20, "only {} findings were accepted", accepted_count.get());
}
