//! The interface through which a job requests confirmation and reports progress.

use schemars::JsonSchema;
use serde::Serialize;

use super::preview::{Plan, Preview};
use super::retry::Attempt;
use crate::cli::agent_cli::AgentCli;

/// The user interface of a job: a terminal, or a host program. A closure that confirms the preview
/// also implements it.
pub trait Frontend {
    /// Displays `preview` and returns `true` to send it. The return value is ignored if
    /// `preview.refusal` is set.
    fn confirm(&mut self, preview: &Preview) -> impl Future<Output = bool>;

    /// Returns `true` if a preview can be confirmed. Otherwise no agent CLI is started.
    fn can_confirm(&self) -> bool {
        true
    }

    /// Receives a staged job's `plan` before any agent CLI is started. Returning `false` cancels
    /// the job.
    fn goes_on_with(&mut self, _plan: &Plan) -> bool {
        true
    }

    /// Returns the index of the selected entry of `agents`, or `None` to select none.
    fn choose_agent(&mut self, _agents: &[AgentCli]) -> impl Future<Output = Option<usize>> {
        async { None }
    }

    /// Receives a progress event.
    fn progress(&mut self, _progress: Progress) {}
}

impl<F: FnMut(&Preview) -> bool> Frontend for F {
    fn confirm(&mut self, preview: &Preview) -> impl Future<Output = bool> {
        std::future::ready(self(preview))
    }
}

/// A progress event of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "step", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Progress {
    /// Probing an agent CLI that has not yet passed the probe.
    Probing(AgentCli),
    /// Loading sessions.
    Reading,
    /// Waiting for the model's response.
    Asking(AgentCli),
    /// Waiting for the responses of one stage.
    Answered {
        /// The stage's label.
        stage: String,
        /// The number of completed requests.
        done: usize,
        /// The total number of requests in the stage.
        of: usize,
    },
    /// A response has been validated.
    Checked(Attempt),
}
