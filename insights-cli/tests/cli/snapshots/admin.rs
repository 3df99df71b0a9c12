//! Settings, the index, licence keys, agent CLIs and diagnostics.

use insights_license::Vendor;

use super::recorder::Recorder;

#[test]
fn config() {
    let mut recorder = Recorder::new();
    recorder.record_text_and_json(&["config path", "config set window.days 9"]);
    recorder.record_file("own/config.toml");
    recorder.record_text_and_json(&[
        "config list",
        "config get window.days",
        "config unset window.days",
    ]);
    recorder.record("config");
    recorder.assert_snapshot("config");
}

#[test]
fn index() {
    let mut recorder = Recorder::with_sample();
    recorder.record_text_and_json(&["index show", "index rebuild"]);
    for directory in [".claude/projects/-home-dev-site", ".codex/sessions/2026/12/29"] {
        std::fs::remove_dir_all(recorder.sandbox.path(directory)).unwrap();
    }
    recorder.record_all(&[
        "index",
        "index forget",
        "index forget --yes --engine codex",
        "index forget --yes --json",
        "index forget --yes",
    ]);
    recorder.assert_snapshot("index");
}

#[test]
fn license() {
    let mut recorder = Recorder::new();
    recorder.record_text_and_json(&["license status"]);
    let vendor = Vendor::from_seed([1; 32]);
    let key = vendor.issue("order-7", "2027-01-05T13:00:00Z".parse().unwrap());
    recorder.set_variable("INSIGHTS_LICENSE_ISSUER", &vendor.issuer().to_string());
    recorder.record_text_and_json(&["license", "scan"]);
    recorder.record_with_stdin("license set", "invalid\n");
    recorder.record_with_stdin("license set", &key);
    recorder.record_with_stdin("license set --json", &key);
    recorder.record_text_and_json(&["license status"]);
    recorder.advance_clock(60);
    recorder.record_text_and_json(&["license status", "license remove"]);
    recorder.assert_snapshot("license");
}

#[test]
fn agent_and_doctor() {
    let mut recorder = Recorder::with_sample();
    recorder.record("doctor");
    recorder.sandbox.install_agent("claude");
    recorder.sandbox.install_agent("codex");
    recorder.record_all(&["agent list", "agent pick"]);
    recorder.record_text_and_json(&["agent pick codex", "agent list", "doctor"]);
    recorder.assert_snapshot("agent_and_doctor");
}
