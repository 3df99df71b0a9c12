//! Tests the C functions through raw pointers. `cargo xtask test-hosts` calls them from real hosts.
#![cfg(target_os = "linux")]
#![expect(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use insights::InsightsResult::{Cancelled, InvalidArgument, NotFound, Refused, Unlicensed};
use insights::*;
use serde_json::{Value, json};

const SAMPLE_SELECTION: &CStr = cr#"{"since": "all", "from": ["../fixtures/sample"]}"#;
const RUN_REQUEST: &CStr = cr#"{"sessions": {"since": "all", "from": ["../fixtures/sample"]}}"#;

/// A fake agent CLI that passes the probe, responds to an investigation, and hangs on a run.
const FAKE_AGENT_SCRIPT: &str = r#"#!/bin/sh
[ "$1" = --version ] && echo '2.1.358 (Claude Code)' && exit
read -r line
case $line in {*) echo $$ > "${0%/*}/pid"; exec /bin/sleep 60;; esac
printf %s '{"type":"result","is_error":false,"result":"{\"ok\":true,\"schemaVersion\":1}"}'
"#;

fn call_ffi(
    function: impl FnOnce(*mut *mut InsightsReply) -> InsightsResult,
) -> (InsightsResult, String) {
    let mut reply = null_mut();
    let result = function(&mut reply);
    unsafe {
        let text = CStr::from_ptr(insights_reply_text(reply)).to_str().unwrap().to_owned();
        insights_reply_free(reply);
        (result, text)
    }
}

#[track_caller]
fn expect_ok(function: impl FnOnce(*mut *mut InsightsReply) -> InsightsResult) -> Value {
    let (result, text) = call_ffi(function);
    assert_eq!(result, InsightsResult::Ok, "{text}");
    serde_json::Deserializer::from_str(&text).into_iter().next().unwrap().unwrap()
}

fn create_handle(license: Value) -> (tempfile::TempDir, *mut Insights) {
    let (home, mut app) = (tempfile::tempdir().unwrap(), null_mut());
    let options = json!({"license": license, "home": home.path(), "path": home.path()});
    let options = CString::new(options.to_string()).unwrap();
    expect_ok(|reply| unsafe { insights_new(options.as_ptr(), &mut app, reply) });
    (home, app)
}

#[test]
fn invalid_arguments_return_error_codes() {
    let (_home, app) = create_handle(json!("open"));
    unsafe {
        for (selection, expected_message) in [
            (null(), "NULL"),
            (c"\"\xff\"".as_ptr(), "utf-8"),
            (cr#"{"sinse": "7d"}"#.as_ptr(), "unknown field `sinse`"),
            (cr#"{"since": "soon"}"#.as_ptr(), "not a time"),
        ] {
            let (result, text) = call_ffi(|reply| insights_scan(app, selection, reply));
            assert!(result == InvalidArgument && text.contains(expected_message), "{text}");
        }
        assert_eq!(
            call_ffi(|reply| insights_stats(null(), SAMPLE_SELECTION.as_ptr(), reply)).0,
            InvalidArgument
        );
        assert_eq!(insights_stats(app, SAMPLE_SELECTION.as_ptr(), null_mut()), InvalidArgument);
        let without_preview_callback = call_ffi(|reply| {
            insights_run(app, RUN_REQUEST.as_ptr(), None, None, null_mut(), null(), reply)
        });
        assert_eq!(without_preview_callback.0, InvalidArgument);
        let (result, text) = call_ffi(|reply| {
            let (request, on_preview) = (cr#"{"attempts": 0}"#, confirm_through_control);
            insights_run(app, request.as_ptr(), Some(on_preview), None, null_mut(), null(), reply)
        });
        assert!(result == InvalidArgument && text.contains("`attempts` is 0"), "{text}");
        assert_eq!(call_ffi(|reply| insights_history_show(app, c"{}".as_ptr(), reply)).0, NotFound);
        assert!(insights_reply_text(null()).is_null());
        insights_control_cancel(null());
        insights_free(null_mut());
        insights_free(app);
    }
}

#[test]
fn host_license_policy_is_enforced() {
    let vendor = insights_license::Vendor::from_seed([3; 32]);
    let (_home, app) = create_handle(json!({"issuer": vendor.issuer().to_string()}));
    let key = CString::new(vendor.issue("host", "2999-01-01T00:00:00Z".parse().unwrap())).unwrap();
    unsafe {
        assert_eq!(
            call_ffi(|reply| insights_scan(app, SAMPLE_SELECTION.as_ptr(), reply)).0,
            Unlicensed
        );
        assert_eq!(
            call_ffi(|reply| insights_verify_license(app, c"a.b".as_ptr(), reply)).0,
            Unlicensed
        );
        assert_eq!(
            expect_ok(|reply| insights_verify_license(app, key.as_ptr(), reply))["license"]["subject"],
            "host"
        );
        insights_free(app);
    }
}

unsafe extern "C" fn confirm_through_control(control: *mut c_void, _preview: *const c_char) -> i32 {
    unsafe { insights_control_send(control.cast()) };
    InsightsAnswer::Later as i32
}

#[test]
fn calls_return_expected_json_and_another_thread_cancels_a_run_without_signal_handlers() {
    let read_signal_handler_mask = || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:\t")).unwrap();
        u64::from_str_radix(mask, 16).unwrap() & 0x7fff_ffff
    };
    let (initial_mask, (home, app)) = (read_signal_handler_mask(), create_handle(json!("open")));
    let (agent_path, pid_file) = (home.path().join("claude"), home.path().join("pid"));
    fs::write(&agent_path, FAKE_AGENT_SCRIPT).unwrap();
    fs::set_permissions(&agent_path, fs::Permissions::from_mode(0o755)).unwrap();
    unsafe {
        assert_eq!(
            expect_ok(|reply| insights_stats(app, SAMPLE_SELECTION.as_ptr(), reply))["statsSchemaVersion"],
            3
        );
        assert_eq!(
            expect_ok(|reply| insights_window(app, SAMPLE_SELECTION.as_ptr(), reply))["sessions"],
            7
        );
        let breakdown_request = cr#"{"metric": "cost", "by": ["engine"], "sessions": {"from": ["../fixtures/sample"]}}"#;
        assert_eq!(
            expect_ok(|reply| insights_breakdown(app, breakdown_request.as_ptr(), reply))["cells"]
                [0]["n"],
            5
        );
        assert_eq!(
            call_ffi(|reply| insights_breakdown(app, cr#"{"metric": "joy"}"#.as_ptr(), reply)).0,
            InvalidArgument
        );
        assert_eq!(
            expect_ok(|reply| insights_agents(app, reply))["agents"][0]["version"],
            "2.1.358"
        );
        let payload = CString::new(
            call_ffi(|reply| insights_payload(app, SAMPLE_SELECTION.as_ptr(), reply)).1,
        )
        .unwrap();
        assert_eq!(
            call_ffi(|reply| insights_validate(app, payload.as_ptr(), c"no".as_ptr(), reply)).0,
            Refused
        );
        let scan = expect_ok(|reply| insights_scan(app, SAMPLE_SELECTION.as_ptr(), reply));
        assert_eq!(expect_ok(|reply| insights_history_show(app, c"{}".as_ptr(), reply)), scan);

        let control = insights_control_new();
        let investigate = |request: &CStr| {
            expect_ok(|reply| {
                insights_investigate(
                    app,
                    request.as_ptr(),
                    Some(confirm_through_control),
                    None,
                    control.cast(),
                    control,
                    reply,
                )
            })
        };
        assert!(investigate(cr#"{"workspace": ".", "mode": "simple"}"#)["reply"].is_string());
        let terminal_command = investigate(cr#"{"workspace": "."}"#);
        assert_eq!(
            terminal_command["arguments"].as_array().unwrap().last(),
            Some(&terminal_command["prompt"])
        );

        let shared_control = &*control;
        let (result, _) = std::thread::scope(|scope| {
            scope.spawn(|| {
                let deadline = Instant::now() + Duration::from_secs(30);
                while !fs::read(&pid_file).is_ok_and(|text| text.ends_with(b"\n"))
                    && Instant::now() < deadline
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                insights_control_cancel(shared_control);
            });
            call_ffi(|reply| {
                insights_run(
                    app,
                    RUN_REQUEST.as_ptr(),
                    Some(confirm_through_control),
                    None,
                    control.cast(),
                    control,
                    reply,
                )
            })
        });
        assert_eq!(result, Cancelled);
        assert!(
            !fs::exists(format!("/proc/{}", fs::read_to_string(pid_file).unwrap().trim())).unwrap()
        );
        assert_eq!(
            expect_ok(|reply| insights_history_list(app, reply))["runs"][0]["refusal"]["reason"],
            "cancelled"
        );
        insights_control_free(control);
        insights_free(app);
    }
    assert_eq!(read_signal_handler_mask(), initial_mask);
}
