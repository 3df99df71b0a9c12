//! Builds the payload that a run sends: one line of statistics, followed by the prompt.

mod row_selection;

use std::sync::LazyLock;

use serde::Serialize;

use super::field_labels;
use super::session_statistics::SessionStatistics;
use crate::analysis::window::SessionWindow;
use crate::base::secrets::to_masked_json;
use crate::base::text::to_json_line;
use crate::model::finding::WindowSummary;
use crate::model::record::STATS_SCHEMA_VERSION;
use crate::model::waste_kind::WasteKind;

/// The version of the prompt text.
pub const PROMPT_VERSION: u32 = 1;

/// The maximum payload size for up to eight sessions, including the prompt and `REPAIR_NOTE`.
pub const MAX_PAYLOAD_BYTES: usize = 32_000;

/// The increase in the size limit for each session after the eighth.
const BYTES_PER_EXTRA_SESSION: usize = 3_000;

/// Appended to the payload for the single retry after an unparsable response.
pub const REPAIR_NOTE: &str = "\nYour last answer could not be parsed. Send the JSON object alone, starting with { and ending with }.\n";

/// Appended, with the error and the response, when retrying a response that failed a check.
pub const FAILED_CHECK_NOTE: &str =
    "\nYour last answer, given below, failed a check. Send all of it again with this put right:";

/// Returns the instructions that follow the statistics.
pub fn prompt_text() -> &'static str {
    static PROMPT: LazyLock<String> = LazyLock::new(|| {
        include_str!("prompt.md")
            .replace("\r\n", "\n")
            .replace("{fields}", &field_labels::format_field_list())
            .replace("{kinds}", &WasteKind::ALL.map(WasteKind::name).join(", "))
    });
    &PROMPT
}

/// The data about a session window that is sent to a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payload {
    /// The statistics, as one line of JSON.
    pub statistics: String,
    /// The number of rows that were omitted to meet the size limit.
    pub omitted_row_count: usize,
}

impl Payload {
    /// Builds the payload for `window` within the size limit. The output is deterministic.
    pub fn new(window: &SessionWindow) -> Payload {
        let max_bytes =
            MAX_PAYLOAD_BYTES + window.records.len().saturating_sub(8) * BYTES_PER_EXTRA_SESSION;
        let mut envelope = Envelope {
            prompt_version: PROMPT_VERSION,
            stats_schema_version: STATS_SCHEMA_VERSION,
            window: window.summary,
            sessions: Vec::new(),
        };
        let overhead_bytes =
            encode_json(&envelope).len() + "\n\n".len() + prompt_text().len() + REPAIR_NOTE.len();
        envelope.sessions =
            row_selection::fit_sessions(&window.records, max_bytes - overhead_bytes);
        let omitted_row_count =
            envelope.sessions.iter().flat_map(|session| session.omitted_row_counts.values()).sum();
        Payload { statistics: encode_json(&envelope), omitted_row_count }
    }

    /// Returns the exact text to write to the agent CLI's standard input.
    pub fn to_stdin(&self) -> String {
        format!("{}\n\n{}", self.statistics, prompt_text())
    }
}

/// Encodes `value` as one line of JSON with secrets masked. Escapes `@`, which would make Claude
/// Code attach the file whose name follows it.
fn encode_json(value: &impl Serialize) -> String {
    to_json_line(&to_masked_json(value)).replace('@', "\\u0040")
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    prompt_version: u32,
    stats_schema_version: u32,
    window: WindowSummary,
    sessions: Vec<SessionStatistics>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::window::WindowLimits;
    use crate::base::time::Period;
    use crate::model::record::ToolRow;
    use crate::model::record::{AgentRow, FileRow, LoopRow, Record};
    use serde_json::Value;

    fn oversized_record(index: usize) -> Record {
        let path = |n: u64| format!("/src/ @/etc/{}{n}.rs", "é\u{202e}".repeat(n as usize % 40));
        Record {
            session_id: format!("{index}{}", "s".repeat(index * 3000)),
            project_slug: "@".repeat(index * 500 + 1),
            files: (0..3000)
                .map(|n| FileRow { file_path: path(n), reads: n, ..FileRow::default() })
                .collect(),
            loops: (3..500)
                .map(|count| LoopRow {
                    count,
                    ordinals: (0..count as i64).collect(),
                    ..LoopRow::default()
                })
                .collect(),
            agents: vec![AgentRow::default(); 400],
            tools: vec![ToolRow { tool_name: "t".repeat(40_000), ..ToolRow::default() }],
            unavailable: vec!["F9:cc".repeat(20); 900],
            ..Record::default()
        }
    }

    fn build_payload(records: Vec<Record>) -> Payload {
        Payload::new(&SessionWindow::select(records, Period::ALL, WindowLimits::default()).unwrap())
    }

    #[test]
    fn oversized_sessions_fit_the_limit_and_omitted_rows_are_counted() {
        let payload = build_payload((0..8).map(oversized_record).collect());
        let size = payload.to_stdin().len() + REPAIR_NOTE.len();
        assert!((MAX_PAYLOAD_BYTES - 1500..=MAX_PAYLOAD_BYTES).contains(&size), "{size}");
        let statistics: Value = serde_json::from_str(&payload.statistics).unwrap();
        for session in statistics["sessions"].as_array().unwrap() {
            for (list, row_count) in
                [("files", 3000), ("loops", 497), ("agents", 400), ("tools", 1)]
            {
                let included_count = session[list].as_array().unwrap().len() as u64;
                assert_eq!(
                    included_count + session["rowsLeftOut"][list].as_u64().unwrap(),
                    row_count
                );
            }
            let loops = session["loops"].as_array().unwrap();
            assert_eq!(
                loops.last().unwrap()["count"],
                499,
                "expected the longest loop to be included"
            );
        }
    }

    #[test]
    fn payload_is_independent_of_record_order() {
        assert_eq!(
            build_payload((0..4).map(oversized_record).collect()),
            build_payload((0..4).rev().map(oversized_record).collect())
        );
    }

    #[test]
    fn payload_escapes_at_signs_and_hidden_characters() {
        let stdin = build_payload((0..3).map(oversized_record).collect()).to_stdin();
        assert!(stdin.contains("\\u0040/etc/"));
        assert!(!stdin.contains(['@', '\u{202e}']));
    }

    #[test]
    fn prompt_is_under_7500_bytes_and_includes_the_field_list() {
        assert!(prompt_text().len() < 7_500, "{}", prompt_text().len());
        assert!(prompt_text().contains("count (Identical calls)"));
    }
}
