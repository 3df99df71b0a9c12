//! Tests of license enforcement.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use insights_app::{AgentChoice, App, Query, Root};
use insights_core::base::time::Bound;
use insights_license::{Policy, Vendor};
use insights_spawn::{Frontend, Preview};
use insights_store::DataDirs;
use serde_json::json;

use crate::run::{RUN, build_findings_step};
use crate::sandbox::{FIXTURES, Sandbox};

fn issue_key(seed: u8, expiry: &str) -> String {
    Vendor::from_seed([seed; 32]).issue("order-7", expiry.parse().unwrap())
}

fn create_enforcing_sandbox() -> Sandbox {
    let mut sandbox = Sandbox::with_agent("claude", json!([build_findings_step(&[])]));
    sandbox
        .variables
        .push(("INSIGHTS_LICENSE_ISSUER", Vendor::from_seed([1; 32]).issuer().to_string()));
    sandbox
}

#[test]
fn without_a_license_key_only_free_commands_succeed_and_nothing_is_spawned() {
    let sandbox = create_enforcing_sandbox();
    for command in [
        RUN,
        "payload",
        "scan",
        "explain 1",
        "fix list",
        "compare --at 1d",
        "session 1",
        "history list",
        "history clear --yes",
        "agent list",
        "config list",
    ] {
        sandbox.run(command).assert_exit_code(1).assert_stderr_contains("no licence key");
    }
    assert!(!sandbox.path("spawned").exists() && !sandbox.path("own/history").exists());
    for command in ["stats --since all", "usage", "doctor", "completions bash", "license remove"] {
        sandbox.run(command).assert_exit_code(0);
    }
}

#[test]
fn license_key_is_verified_before_it_is_stored() {
    let sandbox = create_enforcing_sandbox();
    sandbox.run_with_stdin("nonsense", "license set").assert_exit_code(1);
    sandbox
        .run_with_stdin(&issue_key(2, "2999-01-01T00:00:00Z"), "license set")
        .assert_exit_code(1)
        .assert_stderr_contains("not signed");
    sandbox
        .run_with_stdin(&issue_key(1, "2020-01-01T00:00:00Z"), "license set")
        .assert_exit_code(1)
        .assert_stderr_contains("expired on 2020-01-01");
    assert!(!sandbox.path("own/license.key").exists());
    sandbox
        .run_with_stdin(&issue_key(1, "2999-01-01T00:00:00Z"), "license set")
        .assert_exit_code(0);
    sandbox.run(RUN).assert_exit_code(0);
    sandbox.run("license remove").assert_exit_code(0);
    sandbox.run("license status").assert_exit_code(1);
}

#[test]
fn license_key_that_expires_before_sending_stops_the_run() {
    struct ClockAdvancingFrontend(Arc<AtomicI64>);

    impl Frontend for ClockAdvancingFrontend {
        async fn confirm(&mut self, preview: &Preview) -> bool {
            assert_eq!(preview.refusal, None);
            self.0.store(i64::MAX / 2, Ordering::Relaxed);
            true
        }
    }

    let sandbox = Sandbox::new();
    sandbox.install_agent("claude");
    let now = Arc::new(AtomicI64::new(1_800_000_000_000));
    let clock = now.clone();
    let policy = Policy::new(Some(&Vendor::from_seed([1; 32]).issuer().to_string())).unwrap();
    let mut app = App::new(DataDirs::from_directory(sandbox.path("own")), policy);
    app.roots = vec![Root::from_user_directory(format!("{FIXTURES}/claude").into())];
    app.search_path = sandbox.path("bin").into();
    app.clock = Arc::new(move || clock.load(Ordering::Relaxed));
    app.set_license(&issue_key(1, "2999-01-01T00:00:00Z")).unwrap();
    app.home.record_passed_probe(&sandbox.path("bin/claude"), "2.1.358").unwrap();
    let query = Query { since: Some(Bound::Unbounded), ..Query::default() };
    let (choice, mut frontend) = (AgentChoice::default(), ClockAdvancingFrontend(now));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let report =
        runtime.block_on(app.run(&query, &choice, &mut frontend, std::future::pending())).unwrap();
    let finding_set = report.value.unwrap();
    assert_eq!(
        finding_set.verdict.refusal.unwrap().to_string(),
        "refused at licence: the licence key expired on 2999-01-01"
    );
}
