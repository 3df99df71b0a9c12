//! Extracts the text from a line of a Kiro transcript.

use insights_core::model::transcript_text::TranscriptTextKind;

use super::format::Line;
use crate::io::json::{Error, Json, JsonStr};
use crate::parse::text_collector::TextCollector;

/// Passes the text on one transcript line to `collector`.
pub(super) fn extract_text(json: Json, collector: &mut TextCollector) -> Result<(), Error> {
    let Line { payload, timestamp, .. } = json.parse()?;
    let content = payload.content.as_text();
    match payload.r#type.0 {
        b"user" => collector.add_prompt(None, [content]),
        b"assistant" if matches!(payload.operation_type.0, b"" | b"Say") => {
            collector.add_text(TranscriptTextKind::Reply, timestamp.parse_timestamp(), content)
        }
        b"turn_end" if payload.stop_reason.0 == b"cancelled" => {
            collector.add_interruption(timestamp.parse_timestamp())
        }
        b"tool_call" => collector.add_call(payload.to_raw_call()),
        b"tool_result" => {
            collector.add_result(payload.tool_call_id, [content.or(JsonStr(payload.content.0))])
        }
        _ => {}
    }
    Ok(())
}
