//! Builds the agent CLI configuration of a job from its arguments and the user's settings.

use std::path::{Path, PathBuf};

use insights_spawn::Access;
use insights_spawn::cli::discovery;

use super::run_store::RunStore;
use crate::context::defaults;
use crate::{Error, FreeContext};

/// The agent CLI and model to use. Fields that are set override the settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentChoice {
    /// The CLI's path, or its name on `PATH`.
    pub agent: Option<PathBuf>,
    /// The model.
    pub model: Option<String>,
    /// The maximum number of requests for a valid response. If unset, the command's default
    /// applies.
    pub attempts: Option<u8>,
    /// The cost limit in US dollars for a job that reads conversations.
    pub budget_usd: Option<f64>,
}

impl FreeContext<'_> {
    pub(crate) fn build_access<'a>(
        &'a self,
        choice: &AgentChoice,
        store: &'a RunStore,
    ) -> Result<Access<'a>, Error> {
        if let Some(attempts) = choice.attempts
            && !defaults::API_ATTEMPTS_RANGE.contains(&attempts)
        {
            let minimum = defaults::API_ATTEMPTS_RANGE.start();
            return Err(Error::InvalidArgument(format!(
                "`attempts` is {attempts}, and must be at least {minimum}"
            )));
        }
        let settings = self.settings()?;
        let mut access = Access::new(
            self.list_agent_candidates(choice)?,
            self.app.policy.clone(),
            &*self.app.clock,
        );
        access.set_timeouts(&settings.timeout);
        access.prices = self.prices()?.clone();
        access.model = choice.model.clone().or(settings.model.clone());
        access.license_key = self.license_key()?.map(str::to_owned);
        access.store = store;
        Ok(access)
    }

    /// Returns the executables that a run would select from, without starting any.
    fn list_agent_candidates(&self, choice: &AgentChoice) -> Result<Vec<PathBuf>, Error> {
        let requested_path =
            choice.agent.as_deref().map(|path| self.resolve_agent_path(path)).transpose()?;
        let selected_path = requested_path.or(self.settings()?.agent.clone());
        Ok(selected_path
            .map_or_else(|| discovery::find_on_path(&self.app.search_path), |path| vec![path]))
    }

    /// Resolves a bare `claude` or `codex` on `PATH`, and makes any other `path` absolute.
    pub(crate) fn resolve_agent_path(&self, path: &Path) -> Result<PathBuf, Error> {
        let mut installed_paths = discovery::find_on_path(&self.app.search_path).into_iter();
        let matching_path =
            installed_paths.find(|candidate| candidate.file_stem() == Some(path.as_os_str()));
        match matching_path {
            None if matches!(path.to_str(), Some("claude" | "codex")) => {
                Err(Error::NotFound(format!(
                    "`{}` is not on PATH; `insights agent list` lists the installed agent CLIs",
                    path.display()
                )))
            }
            _ => Ok(matching_path.or(std::path::absolute(path).ok()).unwrap_or(path.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::App;

    #[test]
    fn zero_attempts_is_an_invalid_argument() {
        let directory = tempfile::tempdir().unwrap();
        let app = App::new(
            crate::DataDirs::from_directory(directory.path()),
            crate::Policy::new(None).unwrap(),
        );
        let choice = AgentChoice { attempts: Some(0), ..AgentChoice::default() };
        let context = FreeContext::new(&app);
        let store = context.create_run_store().unwrap();
        assert!(matches!(context.build_access(&choice, &store), Err(Error::InvalidArgument(_))));
    }
}
