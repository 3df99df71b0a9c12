//! Tests of transcripts that are reformatted, malformed, or exceed a limit.

use std::fs;

use insights_sessions::WarningKind;
use serde_json::{Value, json};

use crate::home::{
    Home, INDEX_FILE, assert_warning_contains, build_records, read_fixture, read_transcripts,
    sum_totals,
};
use crate::transcript_lines::{build_response, to_jsonl};

fn map_lines(content: &str, transform: impl Fn(Value) -> String) -> String {
    to_jsonl(content.lines().map(|line| transform(serde_json::from_str(line).unwrap())))
}

fn reverse_keys(value: Value) -> Value {
    match value {
        Value::Object(members) => {
            members.into_iter().rev().map(|(key, value)| (key, reverse_keys(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(reverse_keys).collect(),
        other => other,
    }
}

/// Creates a home with the fixtures of every engine.
fn copy_all_fixtures() -> Home {
    let home = Home::new();
    for engine in ["claude", "codex", "copilot", "gemini", "kiro"] {
        home.copy_fixture(engine, &format!(".{engine}"));
    }
    home.restore_opencode_database();
    home
}

#[test]
fn reformatting_transcripts_changes_no_record() {
    type Transform = fn(&str) -> String;
    let transforms: [(&str, Transform); _] = [
        ("byte order mark", |content| format!("\u{feff}{content}")),
        ("CRLF", |content| content.replace('\n', "\r\n")),
        ("blank lines", |content| format!("\n \n{}", content.replace('\n', "\n\n"))),
        ("no final newline", |content| content.trim_end().to_owned()),
        ("whitespace", |content| map_lines(content, |line| format!("{line:#}").replace('\n', " "))),
        ("key order", |content| map_lines(content, |line| reverse_keys(line).to_string())),
        ("unknown key", |content| {
            map_lines(content, |line| {
                line.to_string().replacen('{', r#"{"new":["\uD83D",{"usage":1}],"#, 1)
            })
        }),
        ("unknown line type", |content| {
            content.replace('\n', "\n{\"type\":\"from-the-future\",\"payload\":7,\"message\":[]}\n")
        }),
        ("incomplete last line", |content| format!("{content}{}", &content[..20])),
    ];
    let home = copy_all_fixtures();
    let (transcripts, expected) = (read_transcripts(&home.path("")), home.load_records());
    for (name, transform) in transforms {
        for (path, content) in &transcripts {
            fs::write(path, transform(content)).unwrap();
        }
        let result = home.load();
        assert!(build_records(&result) == expected, "{name}: {:#?}", result.warnings);
        assert!(result.warnings.iter().all(|warning| warning.loss != WarningKind::File), "{name}");
    }
}

#[test]
fn compressing_and_moving_transcripts_changes_no_record() {
    let home = copy_all_fixtures();
    let expected = home.load_records();
    for (path, content) in read_transcripts(&home.path("")) {
        let compressed = zstd::encode_all(content.as_bytes(), 1).unwrap();
        fs::write(path.with_extension("jsonl.zst"), compressed).unwrap();
        fs::remove_file(path).unwrap();
    }
    let projects_dir = home.path(".claude/projects");
    fs::rename(projects_dir.join("-home-dev-shop"), projects_dir.join("shop (copy)")).unwrap();
    assert!(home.load_records() == expected);
    fs::remove_file(home.path(INDEX_FILE)).unwrap();
    assert_eq!(home.load_records().len(), expected.len());
}

#[test]
fn lone_surrogate_is_replaced_and_its_request_counts() {
    let content = to_jsonl([build_response("s", 1, 10)]).replace("shop", r"shop\uD83D");
    let record = &Home::with_claude_files(&[("s", content)]).load_records()[0];
    assert_eq!(
        json!([record["project"], record["totals"]["output"]]),
        json!(["/home/dev/shop\u{fffd}", 10])
    );
}

#[test]
fn malformed_line_produces_a_warning_and_partial_coverage() {
    let content =
        read_fixture("claude/projects/-home-dev-shop/11111111-1111-4111-8111-111111111111.jsonl");
    let result =
        Home::with_claude_files(&[("a", content.replacen('\n', "\n{\"type\":\"assist\n", 1))])
            .load();
    assert_warning_contains(&result, "a.jsonl:2: line omitted");
    let record = &build_records(&result)[0];
    assert_eq!(
        json!([record["coverage"], record["totals"]["output"]]),
        json!(["excluded:partial", 365])
    );
}

#[test]
fn line_that_exceeds_a_limit_is_the_only_line_omitted() {
    let compress = |text: String| zstd::encode_all(text.as_bytes(), 1).unwrap();
    let [first_line, last_line] = [1, 2].map(|number| to_jsonl([build_response("s", number, 10)]));
    for (line, reason) in [
        (compress(format!("{{\"a\":{}", "[".repeat(1 << 20))), "JSON is nested deeper"),
        (compress("x".repeat(1 << 20)).repeat(260), "it is longer than"),
    ] {
        let home = Home::new();
        let frames = [compress(first_line.clone()), line, compress(format!("\n{last_line}"))];
        home.write_file(".claude/projects/p/s.jsonl.zst", frames.concat());
        let result = home.load();
        assert_warning_contains(&result, &format!("s.jsonl.zst:2: line omitted: {reason}"));
        assert!(result.warnings.iter().all(|warning| warning.loss == WarningKind::Lines(1)));
        assert_eq!(sum_totals(&build_records(&result)), [2, 2000, 20]);
    }
}
