//! Detects a transcript's format from its first lines, and dispatches to that engine's parser.

use std::path::Path;

use insights_core::engine::Engine;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::engines;
use crate::io::json::{self, Error, Json};
use crate::parse::event_builder::{EventBuilder, LineContext};
use crate::parse::format_probe::FormatProbe;
use crate::parse::parsed_transcript::TranscriptKind;
use crate::parse::parser::Parser;

/// A parser for a transcript of any format.
#[derive(Default, Serialize, Deserialize)]
pub(super) enum DetectingParser {
    /// The format has not been detected yet.
    #[default]
    Unknown,
    /// The file contains precomputed records.
    Records,
    Engine(EngineParser),
}

/// An engine's parser. It is serialized as the engine followed by the parser's state.
pub(super) struct EngineParser {
    engine: Engine,
    parser: Box<dyn Parser>,
}

impl DetectingParser {
    pub fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error> {
        match json.bytes.first() {
            None => return Ok(()),
            Some(b'{') => {}
            Some(_) => return Err(Error::Content("not a JSON object")),
        }
        if let DetectingParser::Unknown = self {
            *self = DetectingParser::from_line(json, context.path)?;
        }
        self.engine_parser().map_or(Ok(()), |parser| parser.parse_line(json, context))
    }

    pub fn builders(&mut self) -> Vec<&mut EventBuilder> {
        self.engine_parser().map(Parser::builders).unwrap_or_default()
    }

    /// Calls [`Parser::finish`], and returns the transcript's kind.
    pub fn finish(&mut self, path: &Path) -> TranscriptKind {
        match self {
            DetectingParser::Unknown => TranscriptKind::Unknown,
            DetectingParser::Records => TranscriptKind::Records,
            DetectingParser::Engine(EngineParser { parser, .. }) => {
                parser.finish(path);
                TranscriptKind::Events
            }
        }
    }

    fn from_line(json: Json, path: &str) -> Result<DetectingParser, Error> {
        let probe: FormatProbe = json::parse(json.bytes)?;
        if !probe.get_value("statsSchemaVersion").0.is_empty() {
            return Ok(DetectingParser::Records);
        }
        Ok(engines::detect_format(&probe).map_or(DetectingParser::Unknown, |adapter| {
            let parser = (adapter.create_parser)(path);
            DetectingParser::Engine(EngineParser { engine: adapter.engine, parser })
        }))
    }

    fn engine_parser(&mut self) -> Option<&mut (dyn Parser + 'static)> {
        match self {
            DetectingParser::Engine(EngineParser { parser, .. }) => Some(&mut **parser),
            _ => None,
        }
    }
}

impl Serialize for EngineParser {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.engine, self.parser.encode_state()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for EngineParser {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<EngineParser, D::Error> {
        let (engine, state) = <(Engine, Vec<u8>)>::deserialize(deserializer)?;
        let parser = (engines::get_adapter(engine).decode_parser)(&state)
            .ok_or_else(|| serde::de::Error::custom("the parser state is invalid"))?;
        Ok(EngineParser { engine, parser })
    }
}
