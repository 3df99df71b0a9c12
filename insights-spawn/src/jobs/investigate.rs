//! Runs an investigation of a finding set: agent CLI discovery, preview, and a read-only session.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use insights_core::base::text::format_integer;
use insights_core::model::finding::{FindingSet, Investigation};
use insights_core::model::step_error::{PipelineStep, StepError};
use insights_core::protocol::investigation::{self, InvestigationMode};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::agent_cli::AgentCli;
use crate::cli::launch::LaunchMode;
use crate::cli::read_only::ReadOnlySession;
use crate::client::access::Access;
use crate::client::frontend::{Frontend, Progress};
use crate::client::job_error::{JobError, cancelled_error, run_until_cancelled};
use crate::client::preview::Job;
use crate::process::Invocation;

/// The parameters of an investigation.
#[derive(Clone, Copy, Debug)]
pub struct InvestigationRequest<'a> {
    /// The findings of a run or a scan.
    pub set: &'a FindingSet,
    /// The absolute path of the directory that the agent reads.
    pub working_dir: &'a Path,
    /// The explicitly requested mode. `None` selects advanced mode, or simple mode if an
    /// interactive session would not be read-only.
    pub mode: Option<InvestigationMode>,
}

/// The result of a confirmed investigation, by mode.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "mode", rename_all = "lowercase")]
#[schemars(rename = "Started")]
pub enum InvestigationResult {
    /// The investigation ran headless and has ended.
    Simple(Investigation),
    /// A command for the caller to start in a terminal. Its arguments include the prompt.
    Advanced(TerminalCommand),
    /// A command for the caller to start in a terminal. The caller gives the user the prompt to
    /// paste.
    Expert(TerminalCommand),
}

/// A command that starts a read-only agent CLI session in a terminal.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Handover")]
pub struct TerminalCommand {
    /// The path of the executable.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    pub program: PathBuf,
    /// The command-line arguments.
    pub arguments: Vec<String>,
    /// The environment variables to add.
    pub environment: BTreeMap<&'static str, &'static str>,
    /// The working directory.
    #[serde(serialize_with = "insights_core::base::lossy_path::serialize")]
    #[serde(rename = "folder")]
    pub working_dir: PathBuf,
    /// The investigation prompt.
    pub prompt: String,
    #[serde(skip)]
    invocation: Invocation,
}

impl TerminalCommand {
    fn new(invocation: Invocation, prompt: String) -> TerminalCommand {
        TerminalCommand {
            program: invocation.program.clone(),
            arguments: invocation.display_arguments(),
            environment: invocation.environment.iter().copied().collect(),
            working_dir: invocation.working_dir.clone(),
            prompt,
            invocation,
        }
    }

    /// Builds the process command that starts the session.
    pub fn to_command(&self) -> Command {
        self.invocation.to_command()
    }
}

impl Access<'_> {
    /// Previews an investigation. In simple mode it then runs it; in the other modes it returns the
    /// command to start.
    pub async fn investigate(
        &self,
        request: InvestigationRequest<'_>,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<InvestigationResult, JobError> {
        let mut cancel = std::pin::pin!(cancel);
        let prompt = investigation::build_prompt(request.set);
        let (agent, mode, mut session) =
            run_until_cancelled(&mut cancel, self.prepare_and_confirm(request, &prompt, frontend))
                .await?;
        match mode {
            InvestigationMode::Simple => {}
            InvestigationMode::Expert => {
                return Ok(InvestigationResult::Expert(TerminalCommand::new(
                    session.invocation,
                    prompt,
                )));
            }
            InvestigationMode::Advanced => {
                session.invocation.arguments.extend(["--".into(), (&prompt).into()]);
                return Ok(InvestigationResult::Advanced(TerminalCommand::new(
                    session.invocation,
                    prompt,
                )));
            }
        }
        let mut stored = Investigation {
            run_id: request.set.run_id.clone(),
            created_at: (self.clock)(),
            agent: agent.to_analyzer(),
            workspace: request.working_dir.to_string_lossy().into_owned(),
            reply: None,
            refusal: Some(cancelled_error()),
            usage: None,
            raw_output: String::new(),
        };
        frontend.progress(Progress::Asking(agent));
        let response_future = async { Ok(session.send(&prompt, self.investigate_timeout).await) };
        let result = run_until_cancelled(cancel, response_future).await.map(|response| {
            (stored.usage, stored.raw_output) = (response.usage, response.raw_output);
            (stored.reply, stored.refusal) = (response.result.clone().ok(), response.result.err());
        });
        if let Some(error) = stored.refusal.as_mut().filter(|_| !stored.raw_output.is_empty()) {
            error.hint += " `insights history raw --investigation` shows what it printed.";
        }
        self.store.keep_investigation(&stored);
        result.map(|()| InvestigationResult::Simple(stored))
    }

    /// Selects the agent CLI and mode, prepares the session, and confirms the preview.
    async fn prepare_and_confirm(
        &self,
        InvestigationRequest { set, working_dir, mode: requested_mode }: InvestigationRequest<'_>,
        prompt: &str,
        frontend: &mut impl Frontend,
    ) -> Result<(AgentCli, InvestigationMode, ReadOnlySession), JobError> {
        let preview_error = |reason: String, hint| {
            JobError::from(StepError::new(PipelineStep::Preview, reason, hint))
        };
        if set.verdict.findings.is_empty() {
            let reason = format!("run {} has no finding to investigate", set.run_id);
            return Err(preview_error(reason, "`insights history list` shows the others."));
        }
        let agent = self.select_agent(frontend).await?;
        let prepare = |launch_mode| {
            ReadOnlySession::prepare(&agent, self.model.as_deref(), launch_mode, working_dir)
        };
        let mut mode = requested_mode.unwrap_or(InvestigationMode::Advanced);
        let mut session = prepare(if mode == InvestigationMode::Simple {
            LaunchMode::Headless
        } else {
            LaunchMode::Interactive
        })
        .await?;
        let fallback_reason = session.sandbox_bypass.take();
        if let Some(sandbox_bypass) = &fallback_reason {
            if requested_mode.is_some() {
                let reason =
                    format!("{} mode would not be read-only: {sandbox_bypass}", mode.name());
                return Err(preview_error(reason, "Use --mode simple, which is not affected."));
            }
            (mode, session) = (InvestigationMode::Simple, prepare(LaunchMode::Headless).await?);
        }
        if let Some(reason) = find_command_line_error(&session.invocation, prompt)
            .filter(|_| mode == InvestigationMode::Advanced)
        {
            return Err(preview_error(
                reason,
                "Use --mode simple or --mode expert, which have no such limit.",
            ));
        }
        let job = Job::Investigate {
            mode,
            workspace: working_dir.to_owned(),
            simple_mode_reason: fallback_reason,
        };
        let mut preview =
            self.build_preview(job, &agent, session.arguments(), prompt.to_owned(), 0);
        self.confirm_preview(frontend, &mut preview, None).await?;
        Ok((agent, mode, session))
    }
}

/// Returns an error message if `prompt` cannot be passed as an argument on this platform.
fn find_command_line_error(invocation: &Invocation, prompt: &str) -> Option<String> {
    let is_batch_file = (invocation.program.extension()).is_some_and(|extension| {
        extension.eq_ignore_ascii_case("cmd") || extension.eq_ignore_ascii_case("bat")
    });
    let (size, limit) = match cfg!(windows) {
        true if is_batch_file => {
            return Some("prompt too long for a command line: a .cmd file takes one line".into());
        }
        // The Windows limit applies to the whole command line, including escaped quotes and
        // backslashes.
        true => {
            let command_line =
                format!("{:?} {:?} -- {prompt:?}", invocation.program, invocation.arguments);
            (command_line.encode_utf16().count(), 32_767)
        }
        // This is Linux's limit for a single argument. The macOS limit is higher.
        false => (prompt.len(), 131_071),
    };
    (size > limit).then(|| {
        let [size, limit] = [size, limit].map(|count| format_integer(count as u64));
        format!("prompt too long for a command line: {size} characters, and the limit is {limit}")
    })
}
