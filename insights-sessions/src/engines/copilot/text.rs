//! Extracts the text from a line of a Copilot CLI journal.

use insights_core::model::transcript_text::TranscriptTextKind;

use super::format::{EventData, Line};
use crate::io::json::{Error, Json, JsonStr, json_structs};
use crate::parse::text_collector::TextCollector;

/// Passes the text on one transcript line to `collector`.
pub(super) fn extract_text(json: Json, collector: &mut TextCollector) -> Result<(), Error> {
    json_structs! {
        struct TextFields<'a> {
            content: JsonStr<'a>,
            message: JsonStr<'a>,
            new_mode as "newMode": JsonStr<'a>,
        }
    }
    let line: Line = json.parse()?;
    let (data, text_fields, timestamp) = (
        || line.data.parse_or_default::<EventData>(),
        || line.data.parse_or_default::<TextFields>(),
        line.timestamp.parse_timestamp(),
    );
    match line.r#type.0 {
        b"user.message" => collector.add_prompt(None, [text_fields().content]),
        b"assistant.message" => {
            collector.add_reply(data().api_call_id.or(data().message_id), text_fields().content)
        }
        b"tool.execution_start" => collector.add_call(data().to_raw_call()),
        b"tool.execution_complete" => {
            let data = data();
            collector.add_result(data.tool_call_id, [data.result.content, data.error.message]);
        }
        b"abort" => collector.add_interruption(timestamp),
        b"session.error" => {
            collector.add_text(TranscriptTextKind::Error, timestamp, text_fields().message)
        }
        b"session.mode_changed" => collector.add_text(
            TranscriptTextKind::PlanMode(text_fields().new_mode.0 == b"plan"),
            timestamp,
            JsonStr::default(),
        ),
        _ => {}
    }
    Ok(())
}
