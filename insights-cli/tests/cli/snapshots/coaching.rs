//! `report`, `flywheel`, `recap` and `suggest`.

use serde_json::{Value, json};

use super::recorder::Recorder;

const INSTRUCTION: &str = "use pnpm instead of npm";

/// Creates a recorder with two sessions that contain corrections, and a fake Claude Code.
fn create_recorder() -> Recorder {
    let recorder = Recorder::new();
    let sandbox = &recorder.sandbox;
    sandbox.install_agent("claude");
    sandbox.write_file("shop/CLAUDE.md", "# Shop\nPrefer pnpm.\n");
    let correction = format!("> {INSTRUCTION}");
    sandbox.write_conversation(
        "a",
        0,
        &["> fix the cart", "$! npm test", "^C", &correction, "$ git commit -m x", "It is fixed"],
    );
    sandbox.write_conversation(
        "b",
        10,
        &["> fix the cart", "$ npm i x", "Added", &correction, "Done. Shall I test it?"],
    );
    recorder
}

fn build_report_section() -> Value {
    let quotes = ["s1", "s2"].map(|session| json!({"session": session, "text": INSTRUCTION}));
    let build_item = |kind: &str, text: &str, paste: &str| json!({"kind": kind, "title": "Packages", "text": text, "paste": paste, "sessions": ["s1", "s2"], "quotes": quotes});
    let items = [
        build_item("point", "You name the <package> manager.", ""),
        build_item("instruction", "You repeat this instruction.", "Use pnpm."),
        build_item("point", "This happened in 88 sessions.", ""),
    ];
    json!({"intro": "You work on a shop.", "items": items})
}

#[test]
fn local_report() {
    let mut recorder = create_recorder();
    recorder.record_text_and_json(&["report --local"]);
    recorder.record_file("own/report-local.html");
    recorder.assert_snapshot("report_local");
}

#[test]
fn report() {
    let mut recorder = create_recorder();
    let facets = json!({
        "goal": "Fix the cart.", "summary": "The cart was fixed.", "moment": "", "instructions": [INSTRUCTION],
        "requests": [{"kind": "fix_bug", "quote": "fix the cart"}], "reactions": [], "frictions": [],
        "outcome": "fully_achieved", "helpfulness": "essential", "sessionType": "single_task", "success": "nothing",
    });
    let overview = json!({"working": "Carts.", "hindering": "Packages.", "quickWins": "Test.", "ambitious": "Automate."});
    let point = json!({"kind": "point", "title": "Carts", "text": "You fix carts.", "paste": "", "sessions": ["s1"], "quotes": []});
    recorder.sandbox.set_responses(&[
        ("Describe it:", facets),
        ("section: What to try", build_report_section()),
        ("section: On the horizon", json!({"intro": "The items are missing"})),
        ("This section:", json!({"intro": "", "items": [point]})),
        ("Sum up", overview),
    ]);
    recorder.record_all(&["report --dry-run", "report --yes"]);
    recorder.record_file("own/report.html");
    recorder.record("report --yes --json --output report.html");
    recorder.assert_snapshot("report");
}

#[test]
fn flywheel() {
    let mut recorder = create_recorder();
    recorder.record_text_and_json(&["flywheel --local"]);
    let file = recorder.sandbox.path("shop/CLAUDE.md");
    let evidence = ["c1", "c2"].map(|id| json!({"correction": id, "quote": INSTRUCTION}));
    let build_pattern = |replaces: &str| {
        json!({
            "name": "Wrong package manager", "principle": "Use pnpm.", "rootCause": "The rule is weak.", "class": "steering",
            "evidence": evidence, "coverage": file, "target": file, "replaces": replaces, "content": "Always use pnpm.",
        })
    };
    let patterns = ["Prefer pnpm.", "A missing rule"].map(build_pattern);
    recorder.sandbox.set_responses(&[("recur", json!({"patterns": patterns, "recurrences": []}))]);
    recorder.record("flywheel --dry-run");
    recorder.record_text_and_json(&["flywheel --yes"]);
    recorder.record_file("own/flywheel-report.md");
    recorder.record_in_terminal("flywheel", &[("[q]uit?", "a")]);
    recorder.record_file("shop/CLAUDE.md");
    recorder.record_all(&["fix list", "flywheel --local"]);
    recorder.assert_snapshot("flywheel");
}

#[test]
fn recap() {
    let mut recorder = create_recorder();
    let response = json!({"recap": "You are fixing the cart. Test it next."});
    recorder.sandbox.set_responses(&[("returning", response)]);
    recorder.record_all(&["recap a --dry-run", "recap a", "recap a --yes", "recap b --yes --json"]);
    recorder.record_text_and_json(&["recap a --if-idle 5m", "recap a --if-idle 99h"]);
    recorder.assert_snapshot("recap");
}

#[test]
fn suggest() {
    let mut recorder = create_recorder();
    recorder.sandbox.write_conversation("c", 20, &["> hello", "Hello"]);
    recorder.sandbox.set_responses(&[
        ("types next", json!({"suggestion": "yes, test it"})),
        ("likely next", json!("The tests would pass.")),
    ]);
    recorder.record_all(&["suggest b --dry-run", "suggest b --accept"]);
    recorder.record_text_and_json(&[
        "suggest b --yes",
        "suggest b --yes --speculate",
        "suggest b --accept",
        "suggest c",
    ]);
    recorder.assert_snapshot("suggest");
}
