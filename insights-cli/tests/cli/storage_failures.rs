//! Tests every store under the same failures: kills, full or read-only disks, corruption and
//! concurrent writers. `index.rs` tests the event index.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use crate::sandbox::{CommandOutput, Sandbox, read_files_recursively};

struct Store {
    /// The file or directory, relative to the data directory.
    path: &'static str,
    /// The command that stores an entry. `#` is replaced by the entry's number.
    write_command: &'static str,
    /// The command that lists the entries, and a marker that it prints once per entry.
    read_command: (&'static str, &'static str),
}

const HISTORY: Store = Store {
    path: "history",
    write_command: "scan --from FIXTURES/sample --since 100#d",
    read_command: ("history list --json", "runId"),
};
const PINS: Store = Store {
    path: "pins",
    write_command: "pin add --metric cost --name p#",
    read_command: ("pin list --json", "createdAt"),
};
const FIXES: Store = Store {
    path: "fixes",
    write_command: "fix deep-context --yes --from FIXTURES/sample --since all",
    read_command: ("fix list --json", "appliedAt"),
};
const LEDGER: Store = Store {
    path: "ledger.db",
    write_command: "emit finding --id f# --item i --title Snag --new --category other --file x --where y",
    read_command: ("problems list --json", "lastSeenAt"),
};
const RESPONSE_CACHE: Store =
    Store { path: "answers-v1", write_command: "recap s# --yes", read_command: ("", "") };
const SETTINGS: Store = Store {
    path: "config.toml",
    write_command: "config set window.days 1#",
    read_command: ("config get window.days", "1"),
};

impl Store {
    /// Creates a sandbox in which the store has entry 0.
    fn create_sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::with_rules(&[("returning", json!({"recap": "Go on."}))]);
        (0..9).for_each(|number| {
            sandbox.write_conversation(&format!("s{number}"), number, &["> hello", "Hello"])
        });
        sandbox.run(&self.prepare_write(&sandbox, 0)).assert_exit_code(0);
        sandbox
    }

    fn prepare_write(&self, sandbox: &Sandbox, number: u64) -> String {
        // `fix` applies only if the settings file lacks the setting.
        let _ = fs::remove_file(sandbox.path(".claude/settings.json"));
        self.write_command.replace('#', &number.to_string())
    }

    fn count_entries(&self, sandbox: &Sandbox) -> usize {
        match self.read_command {
            ("", _) => (0..9)
                .filter(|number| sandbox.run(&format!("recap s{number}")).exit_code == 0)
                .count(),
            (prepare_write, marker) => sandbox
                .run(prepare_write)
                .assert_exit_code(0)
                .stdout
                .matches(marker)
                .count()
                .min(if self.path == SETTINGS.path { 1 } else { 99 }),
        }
    }

    fn find_file(&self, sandbox: &Sandbox) -> PathBuf {
        let is_store_file = |path: &PathBuf| {
            path.starts_with(sandbox.path("own").join(self.path))
                && path.extension().is_some_and(|extension| extension != "backup")
        };
        read_files_recursively(&sandbox.path("own")).into_keys().find(is_store_file).unwrap()
    }
}

const ALL_STORES: [Store; 6] = [HISTORY, PINS, FIXES, LEDGER, RESPONSE_CACHE, SETTINGS];

#[test]
fn kill_during_a_write_loses_no_entry_and_blocks_no_later_write() {
    for store in ALL_STORES {
        let sandbox = store.create_sandbox();
        let mut entry_count = 1;
        for round in 1..8 {
            // The first rounds get `SIGXFSZ` at the file size limit, and the others `SIGKILL` after
            // a delay.
            if round < 4 {
                sandbox.run_with_limits(
                    &format!("ulimit -f {}", round - 1),
                    &store.prepare_write(&sandbox, round),
                );
            } else {
                let mut child =
                    sandbox.build_command(&store.prepare_write(&sandbox, round)).spawn().unwrap();
                std::thread::sleep(Duration::from_millis(4 << (round - 3)));
                child.kill().and_then(|()| child.wait()).unwrap();
            }
            let before = std::mem::replace(&mut entry_count, store.count_entries(&sandbox));
            assert!(entry_count >= before, "{}", store.path);
        }
        sandbox.run(&store.prepare_write(&sandbox, 8)).assert_exit_code(0);
        assert_eq!(
            store.count_entries(&sandbox),
            entry_count + usize::from(store.path != SETTINGS.path),
            "{}",
            store.path
        );
    }
}

#[test]
fn journaled_but_unapplied_fix_is_undoable() {
    let sandbox = FIXES.create_sandbox();
    fs::remove_file(sandbox.path(".claude/settings.json")).unwrap();
    assert!(
        sandbox.run("fix undo --yes --json").assert_exit_code(0).parse_json()["undoneAt"]
            .is_number()
    );
}

#[test]
fn full_disk_is_reported_and_leaves_no_partial_entry() {
    for store in [HISTORY, PINS, FIXES, LEDGER, SETTINGS] {
        let sandbox = store.create_sandbox();
        // The next line then starts just under the limit, which is in blocks of 512 bytes.
        let file = store.find_file(&sandbox);
        let mut before = fs::read(&file).unwrap();
        let is_journal = file.extension().is_some_and(|extension| extension == "jsonl");
        if is_journal {
            before.resize(before.len().next_multiple_of(512) + 500, b'\n');
            fs::write(&file, &before).unwrap();
        }
        let limit = if is_journal { before.len().div_ceil(512) } else { 0 };
        let output = sandbox.run_with_limits(
            &format!("trap '' XFSZ; ulimit -f {limit}"),
            &store.prepare_write(&sandbox, 1),
        );
        assert!(
            output.stderr.contains("too large") || output.stderr.contains("disk"),
            "{output:#?}"
        );
        assert!(
            fs::read(&file).unwrap() == before && store.count_entries(&sandbox) == 1,
            "{output:#?}"
        );
    }
}

#[test]
fn read_only_directory_is_reported_and_remains_readable() {
    // Root ignores permissions, so drop that capability for this thread's child processes.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::remove_capability_from_bounding_set(
        rustix::thread::CapabilitySet::DAC_OVERRIDE,
    );
    fn set_mode_recursively(path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| set_mode_recursively(&entry.path(), mode));
    }
    for store in ALL_STORES {
        let sandbox = store.create_sandbox();
        set_mode_recursively(&sandbox.path("own"), 0o500);
        let output = sandbox.run(&store.prepare_write(&sandbox, 1));
        assert!(
            ["Permission denied", "readonly"].iter().any(|cause| output.stderr.contains(cause)),
            "{output:#?}"
        );
        assert!(
            store.count_entries(&sandbox) == 1 && !sandbox.path(".claude/settings.json").exists(),
            "{}",
            store.path
        );
        set_mode_recursively(&sandbox.path("own"), 0o700);
    }
}

#[test]
fn corrupt_or_newer_journal_line_is_reported_and_preserved() {
    for store in [HISTORY, PINS, FIXES] {
        for (line, cause) in [
            (r#"{"formatVersion":1,"na"#, ".jsonl:2: not valid JSON"),
            (r#"{"formatVersion":2}"#, "format 2 needs a newer"),
        ] {
            let sandbox = store.create_sandbox();
            let file = store.find_file(&sandbox);
            let before = fs::read_to_string(&file).unwrap() + line;
            fs::write(&file, &before).unwrap();
            sandbox.run(store.read_command.0).assert_exit_code(0).assert_stderr_contains(cause);
            let added_count =
                usize::from(sandbox.run(&store.prepare_write(&sandbox, 1)).exit_code == 0);
            assert_eq!(store.count_entries(&sandbox), 1 + added_count);
            assert!(fs::read_to_string(&file).unwrap().starts_with(&before));
        }
    }
}

#[test]
fn corrupt_or_newer_settings_are_unmodified_and_corrupt_response_is_requested_again() {
    for (text, cause) in
        [("[window\n", "config.toml:1"), ("novelty = 1\nversion = 2\n", "format 2 needs a newer")]
    {
        let sandbox = SETTINGS.create_sandbox();
        sandbox.write_file("own/config.toml", text);
        sandbox.run("scan").assert_exit_code(1).assert_stderr_contains(cause);
        assert_ne!(
            sandbox.run("config set window.days 3").assert_stderr_contains(cause).exit_code,
            0
        );
        assert_eq!(fs::read_to_string(sandbox.path("own/config.toml")).unwrap(), text);
    }
    let sandbox = RESPONSE_CACHE.create_sandbox();
    fs::write(RESPONSE_CACHE.find_file(&sandbox), "{").unwrap();
    sandbox.run("recap s0 --yes").assert_exit_code(0).assert_stderr_contains("corrupt");
    assert_eq!(RESPONSE_CACHE.count_entries(&sandbox), 1);
}

#[test]
fn eight_concurrent_processes_each_store_their_entry() {
    let run_concurrently = |sandbox: &Sandbox, commands: &[String]| -> Vec<CommandOutput> {
        let children: Vec<_> = commands
            .iter()
            .map(|arguments| sandbox.build_command(arguments).spawn().unwrap())
            .collect();
        children.into_iter().map(|child| child.wait_with_output().unwrap().into()).collect()
    };
    let prepare_eight_writes = |store: &Store, sandbox: &Sandbox| {
        (1..9).map(|number| store.prepare_write(sandbox, number)).collect::<Vec<_>>()
    };
    for store in [HISTORY, PINS, LEDGER, RESPONSE_CACHE] {
        let sandbox = store.create_sandbox();
        run_concurrently(&sandbox, &prepare_eight_writes(&store, &sandbox))
            .into_iter()
            .for_each(|output| _ = output.assert_exit_code(0));
        assert_eq!(store.count_entries(&sandbox), 9, "{}", store.path);
    }
    // All processes make the same change to one file, so exactly one succeeds.
    let sandbox = FIXES.create_sandbox();
    assert_eq!(
        run_concurrently(&sandbox, &prepare_eight_writes(&FIXES, &sandbox))
            .iter()
            .filter(|output| output.exit_code == 0)
            .count(),
        1
    );
    sandbox.run("fix undo --yes").assert_exit_code(0);
    assert!(!sandbox.path(".claude/settings.json").exists());

    let keys = "model smallModel window.days window.maxSessions window.minSessions timeout.probeSeconds timeout.runSeconds timeout.investigateSeconds";
    run_concurrently(
        &sandbox,
        &keys.split(' ').map(|key| format!("config set {key} 5")).collect::<Vec<_>>(),
    );
    assert_eq!(
        fs::read_to_string(sandbox.path("own/config.toml")).unwrap().matches('5').count(),
        8
    );
}
