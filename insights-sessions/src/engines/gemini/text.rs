//! Extracts the text from a line of a Gemini CLI chat.

use insights_core::base::hash::Hash64;
use insights_core::model::transcript_text::TranscriptTextKind;

use super::format::Line;
use crate::io::json::{Error, Json};
use crate::parse::text_collector::TextCollector;

/// Passes the text on one transcript line to `collector`.
pub(super) fn extract_text(json: Json, collector: &mut TextCollector) -> Result<(), Error> {
    let line: Line = json.parse()?;
    for message in line.set.messages.iter().chain([&line]) {
        let (content, timestamp) = (&message.content, message.timestamp.parse_timestamp());
        let texts = [content.text].into_iter().chain(content.parts.iter().map(|part| part.text));
        match message.r#type.0 {
            b"user" => collector.add_prompt(
                timestamp.map(|timestamp| {
                    Hash64::from_bytes(message.id.0).combine(Hash64(timestamp as u64))
                }),
                texts,
            ),
            b"gemini" => texts.for_each(|text| collector.add_reply(message.id, text)),
            b"info" if content.text.0 == b"Request cancelled." => {
                collector.add_interruption(timestamp)
            }
            b"error" => collector.add_text(TranscriptTextKind::Error, timestamp, content.text),
            _ => {}
        }
        for call in &message.tool_calls {
            collector.add_call(call.to_raw_call());
            if !call.result.is_empty() {
                collector.add_result(call.id, call.output());
            }
        }
    }
    Ok(())
}
