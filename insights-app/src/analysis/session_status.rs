//! Computes the status of one live session.

use std::path::Path;

use insights_core::analysis::statistics;
use insights_core::base::time::{MINUTE, Millis, Period};
use insights_core::cost::turns;
use insights_core::cost::waste::AnalysisContext;
use insights_core::model::scan_summary::Amount;
use insights_core::model::session::Session;
use insights_core::model::waste_kind::WasteKind;
use insights_sessions::Root;
use serde::Serialize;

use crate::context::session_selector::has_copied_history;
use crate::{Error, FreeContext};

/// A session's cost to date, and the context size of its next request.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionStatus {
    /// Its prompt and output tokens, including those of its subagents.
    pub tokens: u64,
    /// Their cost at API list prices, if any has a price.
    pub cost_usd: Option<f64>,
    /// The size of the main agent's last prompt, or its size after a later compaction.
    pub context_tokens: Option<u64>,
    /// All its waste except the start-up prompt, most of which is unavoidable.
    pub waste: Amount,
    /// When the main agent's prompt cache expires, if it has one.
    pub cache_expires_at: Option<Millis>,
}

impl FreeContext<'_> {
    /// Computes the status of the session in `transcript`, or `None` before its first request.
    /// Reads only new bytes, and never blocks on another process.
    pub fn compute_session_status(
        &self,
        transcript: &Path,
    ) -> Result<Option<SessionStatus>, Error> {
        let (session, prices) = (self.load_transcript_session(transcript)?, self.prices()?);
        let Some(session) = session else { return Ok(None) };
        let record = statistics::build_partial_record(
            &session,
            AnalysisContext { prices, period: Period::ALL, now: self.now() },
        );
        let waste =
            record.waste.iter().flatten().filter(|row| row.kind != WasteKind::StartupOverhead);
        let mut status = SessionStatus {
            tokens: record.totals.prompt + record.totals.output,
            cost_usd: record.totals.cost_usd,
            waste: Amount::from_rows(waste),
            ..SessionStatus::default()
        };
        let Some(events) = session.main_agent().map(|main| &main.events) else {
            return Ok(Some(status));
        };
        if let Some(last_turn) = turns::build_turns(events, prices).last() {
            let usage = last_turn.request.usage;
            let compaction = events
                .compactions
                .last()
                .filter(|compaction| compaction.after_requests > last_turn.index);
            let is_cached =
                compaction.is_none() && usage.cache_read + usage.cache_write_tokens() > 0;
            status.context_tokens =
                compaction.map_or(Some(usage.prompt_tokens()), |compaction| compaction.post_tokens);
            status.cache_expires_at =
                is_cached.then_some(last_turn.request.timestamp + last_turn.cache_lifetime);
        }
        Ok(Some(status))
    }

    fn load_transcript_session(&self, transcript: &Path) -> Result<Option<Session>, Error> {
        let roots = self.list_roots()?;
        let root = roots.iter().find(|root: &&Root| transcript.starts_with(&root.path));
        let index_path = if root.is_some() {
            self.app.home.index_file()
        } else {
            self.explicit_paths_index_file()
        };
        let loader = self.create_non_blocking_loader(index_path)?;
        let load = |path: &Path, since| {
            loader.clone().discover_paths(&[path.to_owned()], root).load(since).sessions
        };
        let Some(session) = load(transcript, 0).pop() else { return Ok(None) };
        if !has_copied_history(&session) {
            return Ok(Some(session));
        }
        // Assigning the copied requests to their owner requires the project's other sessions.
        let mut project_sessions =
            load(transcript.parent().unwrap_or(transcript), session.last_activity_at - MINUTE);
        Ok(project_sessions.extract_if(.., |other| other.id == session.id).next())
    }
}
