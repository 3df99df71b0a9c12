//! Finds the user's corrections, and has a model group them into patterns.

use std::collections::BTreeSet;
use std::path::Path;

use insights_coach::flywheel::{CorrectionReport, InstructionFileSet};
use insights_core::model::session::Session;
use insights_spawn::{Frontend, run_until_cancelled};

use crate::context::defaults;
use crate::{AgentChoice, Context, Error, JobResult, Query, WithWarnings};

impl Context<'_> {
    /// Finds the corrections in the query's period, or in the most recent sessions if it has none,
    /// without calling a model.
    pub fn find_corrections(&self, query: &Query) -> Result<WithWarnings<CorrectionReport>, Error> {
        let fixes = self.list_fixes()?.0;
        Ok(self
            .load_recent_conversations(query)?
            .map(|sessions| CorrectionReport::from_sessions(&sessions, fixes)))
    }

    /// Finds the corrections, and has a model group them into patterns. Changes no file.
    pub async fn find_correction_patterns(
        &self,
        query: &Query,
        choice: &AgentChoice,
        frontend: &mut impl Frontend,
        cancel: impl Future<Output = ()>,
    ) -> Result<JobResult<CorrectionReport>, Error> {
        let (WithWarnings { value: sessions, warnings }, store) =
            (self.load_recent_conversations(query)?, self.create_run_store()?);
        store.add_warnings(warnings);
        let mut report = CorrectionReport::from_sessions(&sessions, self.list_fixes()?.0);
        let (instruction_files, query_hash) =
            (self.collect_instruction_files(&sessions, &report), self.compute_query_hash(query)?);
        let mut client = self.create_model_client(choice, &store, frontend, &sessions)?;
        let result = run_until_cancelled(
            cancel,
            report.find_patterns(instruction_files, query_hash, &mut client),
        )
        .await;
        drop(client);
        Ok(store.into_result(result.map(|()| report)))
    }

    fn load_recent_conversations(
        &self,
        query: &Query,
    ) -> Result<WithWarnings<Vec<Session>>, Error> {
        let mut sessions = self.load_conversations(query)?;
        if query.since.or(query.until).is_none() {
            sessions.value.retain(|session| session.main_agent().is_some());
            sessions.value.sort_by_key(|session| session.last_activity_at);
            sessions
                .value
                .drain(..sessions.value.len().saturating_sub(defaults::FLYWHEEL_SESSION_COUNT));
        }
        Ok(sessions)
    }

    /// Collects the instruction files of the engines and projects that had corrections.
    fn collect_instruction_files(
        &self,
        sessions: &[Session],
        report: &CorrectionReport,
    ) -> InstructionFileSet {
        let corrected_sessions = sessions
            .iter()
            .zip(&report.sessions)
            .filter(|(_, session_corrections)| session_corrections.corrections > 0);
        let mut instruction_files = InstructionFileSet::default();
        for (engine, project) in corrected_sessions
            .map(|(session, _)| (session.engine, &session.project))
            .collect::<BTreeSet<_>>()
        {
            let Ok(files) = self.app.locate_instruction_files(engine) else { continue };
            instruction_files.add_global(&files);
            if insights_sessions::is_local_directory(project) {
                instruction_files.add_project(&files, Path::new(project));
            }
        }
        instruction_files
    }
}
