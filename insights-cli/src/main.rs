//! The `insights` command.

#[expect(unsafe_code, reason = "`insights_cli::main` requires a single-threaded process")]
fn main() -> std::process::ExitCode {
    // SAFETY: No thread has been started yet.
    unsafe { insights_cli::main() }
}
