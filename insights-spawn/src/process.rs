//! Runs a child process, and kills its descendants when it ends.
//!
//! The host application owns signal handling. The exit status is therefore polled, which needs no
//! `SIGCHLD` handler, and stdin is an anonymous temporary file, which cannot raise `SIGPIPE`.

use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdout};

/// The size limit of each output stream. Codex's model catalog is about 1 MB.
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// The timeout of `--version` and other commands that send no model request.
const LOCAL_COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
/// The timeout for draining pipes that a process outside the group still holds open.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// A program with its arguments, additional environment variables and working directory.
#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub environment: &'static [(&'static str, &'static str)],
    pub working_dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProcessError {
    #[error("could not be started: {0}")]
    Start(io::Error),
    #[error("timed out after {} seconds", .0.as_secs())]
    Timeout(Duration),
    #[error("printed more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20)]
    OutputLimitExceeded,
    #[error("could not be read from: {0}")]
    Pipe(#[from] io::Error),
}

/// A process's captured output, and its exit status or error.
#[derive(Debug)]
pub(crate) struct ProcessOutput {
    pub stdout: String,
    pub stderr: String,
    pub status: Result<ExitStatus, ProcessError>,
}

impl ProcessOutput {
    /// Returns `None` on success, or else an error message to be prefixed with the program's name.
    pub fn error_message(&self) -> Option<String> {
        let status = match &self.status {
            Ok(status) if status.success() => return None,
            Ok(status) => status,
            Err(error) => return Some(error.to_string()),
        };
        let exit_description =
            status.code().map_or(format!("was terminated by {status}"), |code| {
                format!("exited with code {code}")
            });
        let mut lines = self.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        let error = lines
            .clone()
            .find(|line| line.to_lowercase().starts_with("error"))
            .or(lines.clone().next_back());
        // Codex's first line names only the failed operation, and the reason follows `Caused by:`.
        let causes =
            lines.find(|line| *line == "Caused by:").map(|_| lines.take(2).collect::<Vec<_>>());
        let error = error.map(|line| match causes {
            Some(causes) => format!("{line}: {}", causes.join(" ")),
            None => line.to_owned(),
        });
        Some(error.map_or(exit_description.clone(), |line| format!("{exit_description}: {line}")))
    }
}

impl Invocation {
    pub fn new(program: &Path, arguments: &[&str], working_dir: &Path) -> Invocation {
        let arguments = arguments.iter().map(OsString::from).collect();
        Invocation {
            program: program.to_owned(),
            arguments,
            environment: &[],
            working_dir: working_dir.to_owned(),
        }
    }

    /// Builds the process command. On Windows the standard library runs npm's `.cmd` shims and
    /// quotes their arguments.
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.working_dir);
        // Some versions of Claude Code refuse to start inside another session.
        command.env_remove("CLAUDECODE").envs(self.environment.iter().copied());
        command
    }

    /// Returns the arguments as strings for a preview.
    pub fn display_arguments(&self) -> Vec<String> {
        self.arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
    }

    /// Runs a command that sends no model request, with an empty stdin. Returns its stdout, or an
    /// error message to be prefixed with the program's name.
    pub async fn capture_stdout(&self) -> Result<String, String> {
        let output = self.run("", LOCAL_COMMAND_TIMEOUT).await;
        output.error_message().map_or(Ok(output.stdout), Err)
    }

    /// Runs the process with `input` on stdin until it exits or `timeout` elapses.
    pub async fn run(&self, input: &str, timeout: Duration) -> ProcessOutput {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let status =
            tokio::time::timeout(timeout, self.communicate(input, &mut stdout, &mut stderr)).await;
        ProcessOutput {
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
            status: status.unwrap_or(Err(ProcessError::Timeout(timeout))),
        }
    }

    async fn communicate(
        &self,
        input: &str,
        stdout_buffer: &mut Vec<u8>,
        stderr_buffer: &mut Vec<u8>,
    ) -> Result<ExitStatus, ProcessError> {
        let mut tree = self.spawn(input).map_err(ProcessError::Start)?;
        let stdout = tree.0.stdout().take().map(ChildStdout::from_std).transpose()?;
        let stderr = tree.0.stderr().take().map(ChildStderr::from_std).transpose()?;
        let mut pipes = std::pin::pin!(async {
            tokio::try_join!(read_pipe(stdout, stdout_buffer), read_pipe(stderr, stderr_buffer))
        });
        // Wait only for the direct child: an orphaned descendant could hold the pipes open
        // indefinitely.
        let status = tokio::select! {
            finished = &mut pipes => {
                finished?;
                return Ok(tree.wait_for_exit(Duration::from_millis(1)).await?);
            }
            status = tree.wait_for_exit(Duration::from_millis(50)) => status?,
        };
        drop(tree);
        tokio::time::timeout(DRAIN_TIMEOUT, pipes).await.ok().transpose()?;
        Ok(status)
    }

    fn spawn(&self, input: &str) -> io::Result<ProcessTree> {
        let stdin = if input.is_empty() {
            Stdio::null()
        } else {
            let mut file = tempfile::tempfile()?;
            file.write_all(input.as_bytes())?;
            file.rewind()?;
            file.into()
        };
        let mut command = self.to_command();
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        command.spawn().map(ProcessTree)
    }
}

async fn read_pipe(
    pipe: Option<impl AsyncRead + Unpin>,
    buffer: &mut Vec<u8>,
) -> Result<(), ProcessError> {
    if let Some(pipe) = pipe {
        pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(buffer).await?;
    }
    if buffer.len() > MAX_OUTPUT_BYTES { Err(ProcessError::OutputLimitExceeded) } else { Ok(()) }
}

/// A Unix process group or Windows job object that is killed on drop.
struct ProcessTree(Box<dyn ChildWrapper>);

impl ProcessTree {
    async fn wait_for_exit(&mut self, poll_interval: Duration) -> io::Result<ExitStatus> {
        loop {
            match self.0.inner_mut().try_wait()? {
                Some(status) => return Ok(status),
                None => tokio::time::sleep(poll_interval).await,
            }
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if matches!(self.0.inner_mut().try_wait(), Ok(None)) {
            kill_descendants(self.0.id());
        }
        if self.0.start_kill().is_ok() {
            let _ = self.0.inner_mut().wait();
        }
    }
}

/// Kills `root_pid` and its descendants, including those that have moved to another process group.
#[cfg(target_os = "linux")]
fn kill_descendants(root_pid: u32) {
    use rustix::process::{Pid, Signal, kill_process};

    let read_pid_and_parent = |entry: std::fs::DirEntry| -> Option<(i32, i32)> {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        Some((pid, stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?))
    };
    let processes: Vec<_> = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(read_pid_and_parent)
        .collect();
    let mut pending_pids = vec![root_pid as i32];
    while let Some(pid) = pending_pids.pop() {
        pending_pids
            .extend(processes.iter().filter(|(_, parent)| *parent == pid).map(|(child, _)| *child));
        let _ = Pid::from_raw(pid).map(|pid| kill_process(pid, Signal::KILL));
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    async fn wait_until(condition: impl Fn() -> bool) {
        let wait = async {
            while !condition() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(20), wait)
            .await
            .expect("timed out waiting for the condition");
    }

    #[tokio::test]
    async fn dropping_the_future_kills_grandchildren_even_in_another_session() {
        let temp_dir = tempfile::tempdir().unwrap();
        let script = "PATH=/usr/bin:/bin; sleep 60 & a=$!; setsid sleep 60 & echo $a $! > p; mv p pids; wait";
        let invocation = Invocation::new(Path::new("/bin/sh"), &["-c", script], temp_dir.path());
        let count_sleep_processes = || {
            let pids = std::fs::read_to_string(temp_dir.path().join("pids")).unwrap_or_default();
            let states = pids
                .split_whitespace()
                .flat_map(|pid| std::fs::read_to_string(format!("/proc/{pid}/stat")));
            states.filter(|stat| stat.contains("(sleep) S")).count()
        };
        tokio::select! {
            output = invocation.run("", Duration::from_secs(60)) => panic!("{output:?}"),
            () = wait_until(|| count_sleep_processes() == 2) => {}
        }
        wait_until(|| count_sleep_processes() == 0).await;
    }

    #[tokio::test]
    async fn orphaned_child_does_not_block_the_result_and_output_is_limited() {
        let run = async |script| {
            Invocation::new(Path::new("/bin/sh"), &["-c", script], Path::new("/"))
                .run("", Duration::from_secs(30))
                .await
        };
        let output = run("/bin/sleep 60 & echo done").await;
        assert_eq!((output.error_message(), &*output.stdout), (None, "done\n"));
        assert!(matches!(
            run("/bin/cat /dev/zero").await.status,
            Err(ProcessError::OutputLimitExceeded)
        ));
    }
}
