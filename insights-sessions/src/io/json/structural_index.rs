//! Indexes the unescaped quotes and the line feeds of a text in one SIMD pass.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use smallvec::SmallVec;

const BLOCK_BYTES: usize = 64;
const WORD_BYTES: usize = BLOCK_BYTES / 8;
/// The inline capacity of a bitmap, which avoids a heap allocation for most single values.
const INLINE_BLOCKS: usize = 8;
const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

/// The widest SIMD instruction set that the CPU supports.
static SIMD_LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

/// Bitmaps with one bit for each byte of a text.
#[derive(Default)]
pub(crate) struct StructuralIndex {
    /// Has a bit set for each unescaped quote.
    pub(super) quotes: Bitmap,
    line_feeds: Bitmap,
    /// The number of complete blocks indexed.
    block_count: usize,
    /// 1 if a backslash escapes the first byte after those blocks, otherwise 0.
    escape_carry: u64,
}

type Bitmap = SmallVec<[u8; WORD_BYTES], INLINE_BLOCKS>;

impl StructuralIndex {
    /// Resets the index for a new text.
    pub fn clear(&mut self) {
        (self.block_count, self.escape_carry) = (0, 0);
    }

    /// Indexes `text`. Unless `clear` was called, `text` must start with the previously indexed
    /// text.
    pub fn extend(&mut self, text: &[u8]) {
        dispatch!(*SIMD_LEVEL, simd => self.index_text(simd, text));
    }

    #[inline(always)]
    fn index_text<S: Simd>(&mut self, simd: S, text: &[u8]) {
        let (blocks, rest) = text.as_chunks::<BLOCK_BYTES>();
        for bitmap in [&mut self.quotes, &mut self.line_feeds] {
            // One word of padding allows a full word to be loaded from any byte offset.
            bitmap.resize(blocks.len() + 2, [0; WORD_BYTES]);
            bitmap[blocks.len() + 1] = [0; WORD_BYTES];
        }
        let words = self.quotes[self.block_count..]
            .iter_mut()
            .zip(&mut self.line_feeds[self.block_count..]);
        let mut escape_carry = self.escape_carry;
        for (block, (quotes, line_feeds)) in blocks[self.block_count..].iter().zip(words) {
            [*quotes, *line_feeds] = index_block(simd, block, &mut escape_carry);
        }
        (self.block_count, self.escape_carry) = (blocks.len(), escape_carry);
        let mut last_block = [0; BLOCK_BYTES];
        last_block[..rest.len()].copy_from_slice(rest);
        [self.quotes[self.block_count], self.line_feeds[self.block_count]] =
            index_block(simd, &last_block, &mut escape_carry);
    }

    /// Returns the offset of the first line feed at or after `start`.
    pub fn find_line_feed(&self, start: usize) -> Option<usize> {
        find_set_bit(self.line_feeds.as_flattened(), start)
    }
}

/// Returns the quote and line feed bitmaps of `block`. `escape_carry` is 1 if a backslash escapes
/// the block's first byte, and is updated for the next block.
#[inline(always)]
fn index_block<S: Simd>(
    simd: S,
    block: &[u8; BLOCK_BYTES],
    escape_carry: &mut u64,
) -> [[u8; WORD_BYTES]; 2] {
    let bytes = u8x64::from_slice(simd, block);
    let (quotes, backslashes) =
        (bytes.simd_eq(b'"').to_bitmask(), bytes.simd_eq(b'\\').to_bitmask());
    // The subtraction borrows along each run of backslashes, which marks every other byte of the
    // run from its second on, and the byte after a run of odd length (Langdale and Lemire, simdjson).
    let escape_candidates = backslashes & !*escape_carry;
    let escaped = ((escape_candidates << 1 | ODD_BITS).wrapping_sub(escape_candidates) ^ ODD_BITS)
        ^ (backslashes | *escape_carry);
    if backslashes != u64::MAX {
        *escape_carry = u64::from(backslashes.leading_ones() % 2);
    }
    [(quotes & !escaped).to_le_bytes(), bytes.simd_eq(b'\n').to_bitmask().to_le_bytes()]
}

/// Returns the index of the first set bit at or after `start`.
#[inline(always)]
pub(super) fn find_set_bit(bitmap: &[u8], start: usize) -> Option<usize> {
    match u64::from_le_bytes(*bitmap.get(start / 8..)?.first_chunk()?) >> (start % 8) {
        0 => find_set_bit_from_block(bitmap, start / BLOCK_BYTES + 1),
        word => Some(start + word.trailing_zeros() as usize),
    }
}

fn find_set_bit_from_block(bitmap: &[u8], block_index: usize) -> Option<usize> {
    let words = bitmap.as_chunks::<WORD_BYTES>().0.get(block_index..)?;
    let word_index = words.iter().position(|word| *word != [0; WORD_BYTES])?;
    Some(
        (block_index + word_index) * BLOCK_BYTES
            + u64::from_le_bytes(words[word_index]).trailing_zeros() as usize,
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::seeded_config;

    /// Generates runs of backslashes, quotes and letters, some of which span several blocks.
    fn generate_text() -> impl Strategy<Value = Vec<u8>> {
        let run =
            (prop::sample::select(br#"\\"a"#), prop_oneof![2 => 1..=2_usize, 1 => 0..150_usize]);
        prop::collection::vec(run.prop_map(|(byte, length)| vec![byte; length]), 0..8)
            .prop_map(|runs| runs.concat())
    }

    proptest! {
        #![proptest_config(seeded_config(2048))]

        #[test]
        fn finds_unescaped_quotes_after_backslash_runs_of_any_length(
            text in generate_text(),
            first_chunk_end: prop::sample::Index,
        ) {
            let is_quote = |&index: &usize| {
                let backslashes = text[..index].iter().rev().take_while(|byte| **byte == b'\\');
                text[index] == b'"' && backslashes.count() % 2 == 0
            };
            let (mut simd_index, mut baseline_index) =
                (StructuralIndex::default(), StructuralIndex::default());
            simd_index.extend(&text[..first_chunk_end.index(text.len() + 1)]);
            simd_index.extend(&text);
            dispatch!(Level::baseline(), simd => baseline_index.index_text(simd, &text));
            assert_eq!(baseline_index.quotes, simd_index.quotes);
            let quote_offsets: Vec<usize> = (0..text.len()).filter(is_quote).collect();
            for start in 0..=text.len() {
                assert_eq!(
                    find_set_bit(baseline_index.quotes.as_flattened(), start),
                    quote_offsets.iter().copied().find(|index| *index >= start)
                );
            }
        }
    }
}
