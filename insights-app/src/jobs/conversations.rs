//! Loads the sessions for the jobs that read conversation text.

use insights_core::base::hash::Hash64;
use insights_core::base::text::to_json_line;
use insights_core::model::session::Session;

use crate::{Context, Error, Query, Source, WithWarnings};

impl Context<'_> {
    /// Loads the sessions that were last active in the period, except investigations. The period
    /// defaults to all time.
    pub(crate) fn load_conversations(
        &self,
        query: &Query,
    ) -> Result<WithWarnings<Vec<Session>>, Error> {
        if matches!(query.source, Source::Records { .. }) {
            return Err(Error::NoConversation);
        }
        let period = self.resolve_period(&query.or_all_time())?;
        let mut loaded = self.load_sessions(query, period)?;
        loaded.sessions.retain(|session| {
            !session.is_investigation() && period.contains(session.last_activity_at)
        });
        Ok(WithWarnings { value: loaded.sessions, warnings: loaded.warnings })
    }

    /// Returns a hash of the query's filters, which is equal for equivalent queries.
    pub(crate) fn compute_query_hash(&self, query: &Query) -> Result<Hash64, Error> {
        Ok(Hash64::from_bytes(to_json_line(&self.build_filters(&query.or_all_time())?)))
    }
}
