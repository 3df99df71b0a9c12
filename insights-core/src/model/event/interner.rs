//! Interned strings, by which events refer to names and paths.

use indexmap::IndexSet;
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};
use serde::{Deserialize, Serialize};

/// The index of a string in an agent's [`Interner`].
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Encode,
    Decode,
)]
#[cbor(transparent)]
pub struct Symbol(u32);

/// A string interner for one agent's paths, tool names and model ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interner(IndexSet<Box<str>, foldhash::fast::RandomState>);

impl Interner {
    /// Returns the symbol for `text`, and inserts `text` if it is new.
    pub fn intern(&mut self, text: &str) -> Symbol {
        let index = self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0);
        Symbol(index as u32)
    }
}

impl std::ops::Index<Symbol> for Interner {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.0[symbol.0 as usize]
    }
}

impl<C> Encode<C> for Interner {
    fn encode<W: encode::Write>(
        &self,
        encoder: &mut Encoder<W>,
        _: &mut C,
    ) -> Result<(), encode::Error<W::Error>> {
        encoder.array(self.0.len() as u64)?;
        self.0.iter().try_for_each(|text| encoder.str(text).map(drop))
    }
}

impl<'b, C> Decode<'b, C> for Interner {
    fn decode(decoder: &mut Decoder<'b>, _: &mut C) -> Result<Interner, decode::Error> {
        Ok(Interner(decoder.decode::<Vec<&str>>()?.into_iter().map(Box::from).collect()))
    }
}
