//! A temporary home directory in which to run the binary.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures");

const WAIT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Sandbox {
    home: tempfile::TempDir,
    pub variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> CommandOutput {
        let decode = |bytes| String::from_utf8(bytes).unwrap();
        CommandOutput {
            exit_code: output.status.code().unwrap_or(-1),
            stdout: decode(output.stdout),
            stderr: decode(output.stderr),
        }
    }
}

impl CommandOutput {
    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> CommandOutput {
        assert_eq!(self.exit_code, expected, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_stdout_contains(self, expected: &str) -> CommandOutput {
        assert!(self.stdout.contains(expected), "stdout does not contain `{expected}`: {self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, expected: &str) -> CommandOutput {
        assert!(self.stderr.contains(expected), "stderr does not contain `{expected}`: {self:#?}");
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }

    pub fn parse_json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox::new_in(std::env::temp_dir())
    }

    /// Creates the home directory inside `parent_directory`.
    pub fn new_in(parent_directory: impl AsRef<Path>) -> Sandbox {
        let sandbox = Sandbox {
            home: tempfile::tempdir_in(parent_directory).unwrap(),
            variables: Vec::new(),
        };
        ["bin", "tmp"]
            .into_iter()
            .for_each(|directory| fs::create_dir(sandbox.path(directory)).unwrap());
        sandbox
    }

    /// Creates a sandbox with the captured sessions in `.claude`, and a fake `cli` on `PATH` that
    /// replays `steps`.
    pub fn with_agent(cli: &str, steps: Value) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.create_symlink(format!("{FIXTURES}/claude"), ".claude");
        sandbox.install_agent(cli);
        sandbox.write_file("script.json", json!({"steps": steps}).to_string());
        sandbox
    }

    pub fn install_agent(&self, cli: &str) {
        let executable =
            Path::new(env!("CARGO_BIN_EXE_insights")).with_file_name("examples").join("fake-agent");
        assert!(executable.exists(), "build it with `cargo build --examples`");
        self.create_symlink(executable, &format!("bin/{cli}"));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn create_symlink(&self, target: impl AsRef<Path>, name: &str) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn append_file(&self, name: &str, content: &str) {
        let mut file = fs::OpenOptions::new().append(true).open(self.path(name)).unwrap();
        file.write_all(content.as_bytes()).unwrap();
    }

    /// Copies the directory `fixtures/{fixture}` to `name`.
    pub fn copy_fixture(&self, fixture: &str, name: &str) {
        let directory = Path::new(FIXTURES).join(fixture);
        for (path, content) in read_files_recursively(&directory) {
            self.write_file(
                &format!("{name}/{}", path.strip_prefix(&directory).unwrap().display()),
                content,
            );
        }
    }

    /// Decompresses `fixtures/stored/{fixture}.zst` to `name`.
    pub fn restore_fixture(&self, fixture: &str, name: &str) {
        let compressed = fs::File::open(format!("{FIXTURES}/stored/{fixture}.zst")).unwrap();
        self.write_file(name, zstd::decode_all(compressed).unwrap());
    }

    /// Returns the records of `stats`. Panics if it warns of omitted input.
    #[track_caller]
    pub fn load_records(&self, options: &str) -> Vec<Value> {
        let output = self.run(&format!("stats --json --since all {options}")).assert_exit_code(0);
        assert!(
            !output.stderr.contains(": not ") && !output.stderr.contains("omitted"),
            "{output:#?}"
        );
        output.parse_json_lines()
    }

    /// Returns the totals of `usage` over all time.
    #[track_caller]
    pub fn load_totals(&self) -> Value {
        self.run("usage --json --since all").assert_exit_code(0).parse_json()["totals"].take()
    }

    /// Runs under limits such as `ulimit -v 1000`.
    pub fn run_with_limits(&self, limits: &str, arguments: &str) -> CommandOutput {
        let inner = self.build_command(arguments);
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{limits}; exec \"$@\""), "sh"]);
        shell.arg(inner.get_program()).args(inner.get_args()).current_dir(self.home.path());
        shell.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.output().unwrap().into()
    }

    /// Splits `arguments` at whitespace, and replaces `FIXTURES` with the path of that directory.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_insights"));
        command.args(
            arguments.split_whitespace().map(|argument| argument.replace("FIXTURES", FIXTURES)),
        );
        command
            .env_clear()
            .current_dir(self.home.path())
            .env("HOME", self.home.path())
            .env("TZ", "UTC");
        command
            .env("PATH", self.path("bin"))
            .env("TMPDIR", self.path("tmp"))
            .env("INSIGHTS_HOME", self.path("own"));
        command.envs(self.variables.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs on a pseudoterminal. For each of `steps`, waits for the prompt and writes the input.
    /// Both output streams are returned as `stdout`.
    pub fn run_in_terminal(&self, arguments: &str, steps: &[(&str, &str)]) -> CommandOutput {
        use rustix::pty;
        let controller = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
        let name = pty::ptsname(&controller, Vec::new()).unwrap().into_string().unwrap();
        let [stdin, stdout, stderr] =
            [(); 3].map(|()| fs::File::options().read(true).write(true).open(&name).unwrap());
        let mut child = self
            .build_command(arguments)
            .env("NO_COLOR", "1")
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .unwrap();
        let (terminal, log_path) = (fs::File::from(controller), self.path("terminal.log"));
        let (mut reader, mut log) =
            (terminal.try_clone().unwrap(), fs::File::create(&log_path).unwrap());
        let copier = std::thread::spawn(move || std::io::copy(&mut reader, &mut log));
        let mut offset = 0;
        for (prompt, input) in steps {
            wait_until(&format!("the prompt `{prompt}`"), || {
                String::from_utf8_lossy(&fs::read(&log_path).unwrap()[offset..]).contains(prompt)
            });
            offset = fs::read(&log_path).unwrap().len();
            (&terminal).write_all(input.as_bytes()).unwrap();
        }
        let exit_code = child.wait().unwrap().code().unwrap_or(-1);
        let _ = copier.join();
        CommandOutput {
            exit_code,
            stdout: fs::read_to_string(log_path).unwrap(),
            stderr: String::new(),
        }
    }

    pub fn run(&self, arguments: &str) -> CommandOutput {
        self.run_with_stdin("", arguments)
    }

    pub fn run_with_stdin(&self, stdin: &str, arguments: &str) -> CommandOutput {
        run_command(self.build_command(arguments), stdin)
    }

    /// Returns the fake agent's log of invocations.
    pub fn read_agent_calls(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.path("calls.jsonl")).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

/// Runs `command`, whose streams must be piped, with `stdin` as its input.
pub fn run_command(mut command: Command, stdin: &str) -> CommandOutput {
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    child.wait_with_output().unwrap().into()
}

pub fn send_signal(child: &std::process::Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

/// Polls `condition` every 10 ms. Panics if it is still `false` after `WAIT_TIMEOUT`.
#[track_caller]
pub fn wait_until(description: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    while !condition() {
        assert!(
            Instant::now() < deadline,
            "timed out after {WAIT_TIMEOUT:?} waiting for {description}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns the content of every file under `root`, without following symbolic links.
pub fn read_files_recursively(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut files, mut directories) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).unwrap().flatten() {
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => directories.push(entry.path()),
                kind if kind.is_file() => {
                    _ = files.insert(entry.path(), fs::read(entry.path()).unwrap())
                }
                _ => {}
            }
        }
    }
    files
}
