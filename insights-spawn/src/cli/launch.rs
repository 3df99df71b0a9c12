//! The launch options that every agent CLI supports.

use std::ffi::OsString;

/// Replaces the CLI's default system prompt, which is long and specific to coding.
pub(super) const SYSTEM_PROMPT: &str =
    "You analyse the data you are given and reply with JSON only.";

/// The tools that the model may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolAccess {
    None,
    ReadOnly,
}

/// How a read-only session is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaunchMode {
    Interactive,
    Headless,
    /// Headless, without writing a transcript.
    Ephemeral,
}

/// Returns the argument that selects `model`, or `None` for the CLI's default model.
pub(super) fn format_model_argument(model: Option<&str>) -> Option<OsString> {
    model.map(|model| format!("--model={model}").into())
}
