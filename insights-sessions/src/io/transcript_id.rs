//! Defines the identifier of a transcript, and its encoding in the index.

use std::path::PathBuf;

use bstr::ByteSlice as _;
use minicbor::bytes::ByteSlice;
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

/// Identifies a transcript: a file, or one session in a database.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TranscriptId {
    pub path: PathBuf,
    /// The session id, if the file is a database of several sessions.
    pub session_id: Option<String>,
}

impl<C> Encode<C> for TranscriptId {
    fn encode<W: encode::Write>(
        &self,
        encoder: &mut Encoder<W>,
        _: &mut C,
    ) -> Result<(), encode::Error<W::Error>> {
        let (path, session_id) = self.key();
        encoder.encode((<&ByteSlice>::from(path), session_id))?.ok()
    }
}

impl<'b, C> Decode<'b, C> for TranscriptId {
    fn decode(decoder: &mut Decoder<'b>, _: &mut C) -> Result<TranscriptId, decode::Error> {
        let (path, session_id): (&ByteSlice, &str) = decoder.decode()?;
        Ok(TranscriptId::from_key(path, session_id))
    }
}

impl TranscriptId {
    /// The inverse of [`TranscriptId::key`].
    pub fn from_key(path: &[u8], session_id: &str) -> TranscriptId {
        let session_id = Some(session_id).filter(|id| !id.is_empty()).map(str::to_owned);
        TranscriptId { path: path.to_path_lossy().into_owned(), session_id }
    }

    /// Returns a unique key for the transcript. Bytes compare much faster than path components.
    pub fn key(&self) -> (&[u8], &str) {
        (self.path.as_os_str().as_encoded_bytes(), self.session_id.as_deref().unwrap_or_default())
    }
}
