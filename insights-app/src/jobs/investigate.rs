//! Starts an agent CLI to investigate a run's findings.

use std::io;
use std::path::{Path, PathBuf};

use insights_core::model::finding::FindingSet;
use insights_core::protocol::investigation::InvestigationMode;
use insights_spawn::{Frontend, InvestigationRequest, InvestigationResult};

use crate::{AgentChoice, Context, Error, JobResult};

impl Context<'_> {
    /// Starts a read-only investigation of `set` in `working_dir`, after a preview. `mode` defaults
    /// to the `investigate.mode` setting.
    pub async fn investigate(
        &self,
        set: &FindingSet,
        working_dir: &Path,
        mode: Option<InvestigationMode>,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<InvestigationResult>, Error> {
        let (working_dir, store) = (resolve_directory(working_dir)?, self.create_run_store()?);
        let mode = mode.or(self.settings()?.investigate.mode);
        let request = InvestigationRequest { set, working_dir: &working_dir, mode };
        let result =
            self.build_access(choice, &store)?.investigate(request, frontend, cancel).await;
        Ok(store.into_result(result))
    }
}

fn resolve_directory(path: &Path) -> Result<PathBuf, Error> {
    let canonical_path = dunce::canonicalize(path);
    canonical_path
        .and_then(|canonical_path| {
            if canonical_path.is_dir() {
                Ok(canonical_path)
            } else {
                Err(io::ErrorKind::NotADirectory.into())
            }
        })
        .map_err(|source| Error::Source { path: path.to_owned(), source })
}
