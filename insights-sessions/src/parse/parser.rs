//! Defines the trait that each engine's parser implements.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::event_builder::{EventBuilder, LineContext};
use crate::io::json::{Error, Json};

/// A state machine that converts the lines of one transcript to events.
///
/// A checkpoint stores the parser, but not the events in its builders. They are put back before
/// parsing resumes.
pub(crate) trait Parser: EncodeState {
    /// Returns a parser for the start of the transcript at `path`.
    fn new(path: &str) -> Self
    where
        Self: Sized;

    /// Adds the events of one line, which starts with `{`. After an error, the line is reported as
    /// omitted, and parsing continues.
    fn parse_line(&mut self, json: Json, context: LineContext) -> Result<(), Error>;

    /// Returns the builder of each agent, in an order that never changes.
    fn builders(&mut self) -> Vec<&mut EventBuilder>;

    /// Adds data that needs the whole transcript or a sidecar file. It is called again whenever the
    /// transcript has grown.
    fn finish(&mut self, _transcript_path: &Path) {}
}

/// The dyn-compatible serialization of a [`Parser`]. Every `Serialize` type implements it.
pub(crate) trait EncodeState {
    fn encode_state(&self) -> Vec<u8>;
}

impl<T: Serialize> EncodeState for T {
    fn encode_state(&self) -> Vec<u8> {
        postcard::to_vec(self).expect("a parser is serializable")
    }
}

/// Returns the parser whose [`EncodeState::encode_state`] gave `state`.
pub(crate) fn decode_state<P: Parser + DeserializeOwned + 'static>(
    state: &[u8],
) -> Option<Box<dyn Parser>> {
    Some(Box::new(postcard::from_bytes_exact::<P>(state).ok()?))
}
