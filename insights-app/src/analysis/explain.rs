//! Traces a finding to the transcript lines that caused it.

use std::collections::HashMap;

use insights_core::analysis::scan;
use insights_core::base::text::truncate;
use insights_core::base::time::Millis;
use insights_core::cost::waste::{self, AnalysisContext, Waste};
use insights_core::model::finding::Finding;
use insights_core::model::record::WasteRow;
use insights_core::model::scan_summary::Amount;
use insights_core::model::session::Session;
use serde::Serialize;

use crate::{Context, Error, Query, WithWarnings};

/// The maximum number of occurrences traced for each row. The row's `count` is the total.
const MAX_TRACED_OCCURRENCES: usize = 20;
const MAX_COMMAND_CHARS: usize = 500;

/// A finding, broken down by session.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// The finding.
    pub finding: Finding,
    /// Its sessions, costliest first.
    pub sessions: Vec<SessionShare>,
}

/// One session's share of a finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionShare {
    /// The session's ID.
    pub session_id: String,
    /// Its project.
    pub project: String,
    /// When it started.
    pub started_at: Millis,
    /// Its share of the waste.
    pub waste: Amount,
    /// Its rows, costliest first.
    pub rows: Vec<TracedRow>,
}

/// A waste row, with its transcript locations.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TracedRow {
    /// The row.
    #[serde(flatten)]
    pub row: WasteRow,
    /// The first of its commands, read from the transcript, with secrets masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The locations of the first occurrences. Empty for a record without a transcript.
    #[serde(rename = "places")]
    pub locations: Vec<TranscriptLocation>,
}

/// A line of a transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TranscriptLocation {
    /// When it was written.
    pub at: Millis,
    /// The transcript's path.
    pub file: String,
    /// The 1-based line number.
    pub line: u32,
}

impl Context<'_> {
    /// Traces the scan finding identified by `number_or_id` to its sessions and transcript lines.
    pub fn explain(
        &self,
        number_or_id: &str,
        query: Option<&Query>,
    ) -> Result<WithWarnings<Explanation>, Error> {
        let (finding, scan_data) = self.find_finding(number_or_id, query)?;
        let context =
            AnalysisContext { prices: self.prices()?, period: scan_data.period, now: self.now() };
        let group = scan::group_waste_rows(&scan_data.records)
            .into_iter()
            .find(|group| group.key.id() == finding.id);
        let sessions_by_key: HashMap<_, _> = scan_data
            .sessions
            .iter()
            .map(|session| ((session.engine, &session.id), session))
            .collect();
        let mut sessions = Vec::new();
        for (record, mut rows) in group.map(|group| group.sessions).unwrap_or_default() {
            let session = sessions_by_key.get(&(record.engine, &record.session_id)).copied();
            let session_waste = session
                .map(|session| waste::analyze_session(session, context).waste)
                .unwrap_or_default();
            rows.sort_by_key(|row| Amount::from_rows([*row]).sort_key());
            let trace_row = |row: &&WasteRow| {
                let session_and_waste =
                    session.zip(session_waste.iter().find(|waste| waste.row == **row));
                let build_untraced_row =
                    || TracedRow { row: (*row).clone(), command: None, locations: Vec::new() };
                session_and_waste
                    .and_then(|(session, waste)| trace_waste(session, waste))
                    .unwrap_or_else(build_untraced_row)
            };
            sessions.push(SessionShare {
                session_id: record.session_id.clone(),
                project: record.project.clone().unwrap_or(record.project_slug.clone()),
                started_at: record.started_at,
                waste: Amount::from_rows(rows.iter().copied()),
                rows: rows.iter().map(trace_row).collect(),
            });
        }
        Ok(WithWarnings { value: Explanation { finding, sessions }, warnings: scan_data.warnings })
    }
}

fn trace_waste(session: &Session, waste: &Waste) -> Option<TracedRow> {
    let events = &session.find_agent(&waste.row.agent_id)?.events;
    let first_occurrence = waste.occurrences.first().filter(|_| waste.row.program.is_some());
    let command = first_occurrence.and_then(|first_occurrence| {
        insights_sessions::read_call_text(events, first_occurrence.call_id?)
    });
    let locations = waste.occurrences.iter().take(MAX_TRACED_OCCURRENCES).map(|occurrence| {
        TranscriptLocation {
            at: occurrence.timestamp,
            file: events.interner[occurrence.location.file].to_owned(),
            line: occurrence.location.line,
        }
    });
    Some(TracedRow {
        row: waste.row.clone(),
        command: command.map(|text| {
            truncate(&insights_core::base::secrets::mask(&text), MAX_COMMAND_CHARS).into_owned()
        }),
        locations: locations.collect(),
    })
}
