//! Runs futures to completion, and handles shutdown signals.

use std::io::{self};

use super::error::{CommandError, ExitStatus};

/// Runs `future` on the current thread. Does not wait for blocking tasks, such as a pending key
/// prompt.
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(future);
    runtime.shutdown_background();
    Ok(result)
}

/// Runs `future` until it completes or a shutdown signal arrives. The signal drops `future`, which
/// terminates its child processes.
pub fn run_interruptible<T>(future: impl Future<Output = T>) -> Result<T, CommandError> {
    block_on(async {
        let shutdown = shutdown_signal()?;
        tokio::select! {
            result = future => Ok(result),
            () = shutdown => Err(CommandError::silent(ExitStatus::Cancelled)),
        }
    })?
}

/// Installs handlers for SIGINT, SIGTERM and SIGHUP, and returns a future that completes on the
/// first signal.
#[cfg(unix)]
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let [interrupt, terminate, hangup] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let (mut interrupt, mut terminate, mut hangup) = (interrupt?, terminate?, hangup?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Installs handlers for Ctrl-C and console close, and returns a future that completes on the first
/// event.
#[cfg(windows)]
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_c, ctrl_close};
    let (mut interrupt, mut close) = (ctrl_c()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = close.recv() => {}
        }
    })
}
