//! CBOR codecs for the lists in events.

use minicbor::decode::Error;
use minicbor::{Decode, Decoder};
use smallvec::SmallVec;

/// Decodes a `Vec` in one allocation. minicbor's decoder grows it element by element.
pub fn decode_vec<'b, C, T: Decode<'b, C>>(
    decoder: &mut Decoder<'b>,
    context: &mut C,
) -> Result<Vec<T>, Error> {
    let length = decoder.array()?.ok_or_else(|| Error::message("expected a definite length"))?;
    let mut items = Vec::with_capacity(decoder.input().len().min(length as usize));
    for _ in 0..length {
        items.push(T::decode(decoder, context)?);
    }
    Ok(items)
}

pub fn decode_small_vec<'b, C, T: Decode<'b, C>, const N: usize>(
    decoder: &mut Decoder<'b>,
    context: &mut C,
) -> Result<SmallVec<T, N>, Error> {
    decoder.array_iter_with(context)?.collect()
}
