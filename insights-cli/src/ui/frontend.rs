//! The terminal implementation of `Frontend`: previews, confirmation prompts and progress for model
//! jobs.

use std::pin::Pin;

use indicatif::ProgressBar;
use insights_app::{
    AgentChoice, AgentCli, Error, FreeContext, Frontend, Job, JobResult, Plan, Preview, Progress,
};
use insights_core::base::text::escape_control;

use super::error::{CommandError, ExitStatus};
use super::output::{DIM, SUCCESS, WARNING, eprint, print_raw, styled};
use super::progress::start_spinner;
use super::prompt::{is_interactive, prompt_for_agent, prompt_key};
use super::runtime::{block_on, shutdown_signal};
use super::views::preview::{format_full_request, format_stages, render_preview};
use super::views::warnings::print_warnings;

pub struct TerminalFrontend<'a> {
    context: &'a FreeContext<'a>,
    yes: bool,
    dry_run: bool,
    /// An error that overrides the job's result, after a dry run or a cancelled prompt.
    early_exit: Option<CommandError>,
    /// If `true`, several attempts are allowed, so the result of each is printed, even of a first
    /// attempt that passes.
    log_attempts: bool,
    spinner: Option<ProgressBar>,
}

/// The command-line options of a model job.
pub struct JobOptions {
    pub choice: AgentChoice,
    /// Whether to send without confirmation.
    pub yes: bool,
    /// Whether to print the requests instead of sending them.
    pub dry_run: bool,
}

pub type ShutdownSignal = Pin<Box<dyn Future<Output = ()>>>;

/// Runs `job` with a terminal frontend until it completes or a shutdown signal cancels it, and
/// prints its warnings.
pub fn run_model_job<T>(
    context: &FreeContext,
    JobOptions { choice, yes, dry_run }: JobOptions,
    job: impl AsyncFnOnce(
        &AgentChoice,
        &mut TerminalFrontend,
        ShutdownSignal,
    ) -> Result<JobResult<T>, Error>,
) -> Result<T, CommandError> {
    let mut frontend = TerminalFrontend {
        context,
        yes,
        dry_run,
        early_exit: None,
        log_attempts: choice.attempts > Some(1),
        spinner: None,
    };
    let job_result = block_on(async {
        Ok::<_, CommandError>(job(&choice, &mut frontend, Box::pin(shutdown_signal()?)).await?)
    })??;
    frontend.spinner = None;
    print_warnings(&job_result.warnings);
    frontend.early_exit.map_or_else(|| Ok(job_result.value.map_err(Error::Job)?), Err)
}

impl Frontend for TerminalFrontend<'_> {
    fn can_confirm(&self) -> bool {
        self.yes || is_interactive()
    }

    fn goes_on_with(&mut self, plan: &Plan) -> bool {
        self.log_attempts &= plan.request_count() == 1;
        self.early_exit = self.dry_run.then(|| match print_raw(&format_stages(plan)) {
            Ok(()) => CommandError::silent(ExitStatus::Success),
            Err(error) => error.into(),
        });
        !self.dry_run
    }

    async fn choose_agent(&mut self, agents: &[AgentCli]) -> Option<usize> {
        let candidates = is_interactive().then(|| agents.to_vec())?;
        let selected_index =
            tokio::task::spawn_blocking(move || prompt_for_agent(&candidates)).await.ok()?;
        let selected_index = selected_index
            .inspect_err(|_| self.early_exit = Some(CommandError::silent(ExitStatus::Cancelled)))
            .ok()??;
        if let Ok(context) = self.context.require_license()
            && context.select_agent(&agents[selected_index].path).await.is_ok()
        {
            eprint(styled(
                DIM,
                "Saved the agent CLI selection. Change it with `insights agent pick`.",
            ));
        }
        Some(selected_index)
    }

    async fn confirm(&mut self, preview: &Preview) -> bool {
        self.spinner = None;
        render_preview(preview).eprint();
        if self.yes || preview.refusal.is_some() {
            return self.yes;
        }
        let prompt = match preview.job {
            Job::Investigate { .. } => "[s]tart or [c]ancel?",
            _ => "[s]end, [v]iew the full request, or [c]ancel?",
        };
        loop {
            match tokio::task::spawn_blocking(|| prompt_key(prompt, "svcynq")).await {
                Ok(Ok(Some('s' | 'y'))) => return true,
                Ok(Ok(Some('v'))) => {
                    let text = format_full_request(preview);
                    let _ =
                        console::Term::stderr().write_line(&format!("\n{}", escape_control(&text)));
                }
                _ => return false,
            }
        }
    }

    fn progress(&mut self, progress: Progress) {
        self.spinner = None;
        let message = match progress {
            Progress::Probing(agent) => {
                format!("Checking that {} {} responds", agent.title(), agent.version)
            }
            Progress::Reading => "Reading sessions".to_owned(),
            Progress::Asking(agent) => format!("Waiting for {} (Ctrl-C cancels)", agent.title()),
            Progress::Answered { stage, of: 1, .. } => format!("{stage} (Ctrl-C cancels)"),
            Progress::Answered { stage, done, of: total } => {
                format!("{stage}: {done} of {total} (Ctrl-C cancels)")
            }
            Progress::Checked(attempt) => {
                let format_attempt = |result: &str| format!("Attempt {}: {result}", attempt.number);
                match attempt.validation_error {
                    _ if attempt.repeated => eprint(styled(
                        WARNING,
                        format_attempt("same response as the previous attempt"),
                    )),
                    Some(reason) if self.log_attempts => {
                        eprint(styled(WARNING, format_attempt(&reason)))
                    }
                    None if self.log_attempts => eprint(styled(SUCCESS, format_attempt("passed"))),
                    _ => {}
                }
                "Retrying".to_owned()
            }
            _ => "Working".to_owned(),
        };
        self.spinner = Some(start_spinner(message));
    }
}
