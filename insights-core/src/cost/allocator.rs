//! Allocates a request's tokens so that none is counted twice.
//!
//! A prompt is a sequence of tokens: first the cache reads, then the cache writes, then the
//! uncached input. Each part of the context occupies a range of that sequence, which determines its
//! price in each request.

use std::ops::Range;

use crate::model::event::Usage;
use crate::price::Rates;

/// The count and cost of a subset of a request's tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Allocation {
    pub tokens: u64,
    /// `None` if the model has no price.
    pub usd: Option<f64>,
}

/// Tracks the unallocated tokens of one request.
pub(crate) struct TokenAllocator {
    usage: Usage,
    rates: Option<Rates>,
    /// The unallocated prompt ranges in ascending order. Some may be empty.
    free_ranges: Vec<Range<u64>>,
    free_output_tokens: u64,
}

/// Returns the number of prompt tokens in `token_range` for each cache bucket of `usage`.
pub(super) fn slice_usage(usage: Usage, token_range: &Range<u64>) -> Usage {
    let mut bucket_end = 0;
    let mut next_bucket_overlap = |bucket_size: u64| {
        bucket_end += bucket_size;
        token_range
            .end
            .min(bucket_end)
            .saturating_sub(token_range.start.max(bucket_end - bucket_size))
    };
    Usage {
        cache_read: next_bucket_overlap(usage.cache_read),
        cache_write_1h: next_bucket_overlap(usage.cache_write_1h),
        cache_write: next_bucket_overlap(usage.cache_write),
        input: next_bucket_overlap(usage.input),
        output: 0,
    }
}

impl TokenAllocator {
    pub fn new(usage: Usage, rates: Option<Rates>) -> TokenAllocator {
        let mut free_ranges = Vec::with_capacity(48);
        free_ranges.push(0..usage.prompt_tokens());
        TokenAllocator { usage, rates, free_ranges, free_output_tokens: usage.output }
    }

    /// Allocates the unallocated prompt tokens in `token_range`, and returns their count and cost.
    pub fn allocate(&mut self, token_range: &Range<u64>) -> Allocation {
        let allocated = self.remove_range(token_range);
        self.price_usage(allocated)
    }

    /// Allocates like `allocate`, but returns only the cost in excess of a cache read.
    pub fn allocate_cache_miss(&mut self, token_range: &Range<u64>) -> Allocation {
        let Allocation { tokens, usd } = self.allocate(token_range);
        Allocation {
            tokens,
            usd: usd
                .zip(self.rates)
                .map(|(usd, rates)| (usd - tokens as f64 * rates.cache_read).max(0.0)),
        }
    }

    /// Allocates all unallocated tokens, including the output tokens.
    pub fn allocate_remaining(&mut self) -> Allocation {
        let allocated = Usage {
            output: std::mem::take(&mut self.free_output_tokens),
            ..self.remove_range(&(0..u64::MAX))
        };
        self.price_usage(allocated)
    }

    fn price_usage(&self, allocated: Usage) -> Allocation {
        Allocation {
            tokens: allocated.total_tokens(),
            usd: self.rates.map(|rates| rates.compute_token_cost(allocated)),
        }
    }

    /// Removes `token_range` from `free_ranges`, and returns the removed tokens by cache bucket.
    fn remove_range(&mut self, token_range: &Range<u64>) -> Usage {
        let mut allocated = Usage::default();
        // Iterate in reverse: allocations mostly ascend, so they usually split the last range.
        for index in (0..self.free_ranges.len()).rev() {
            let free_range = self.free_ranges[index].clone();
            if free_range.end <= token_range.start {
                break;
            }
            let overlap =
                free_range.start.max(token_range.start)..free_range.end.min(token_range.end);
            if !overlap.is_empty() {
                allocated += slice_usage(self.usage, &overlap);
                self.free_ranges[index].end = overlap.start;
                self.free_ranges.insert(index + 1, overlap.end..free_range.end);
            }
        }
        allocated
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_allocations_sum_to_the_request_total() {
        let usage =
            Usage { input: 10, cache_read: 100, cache_write: 30, cache_write_1h: 20, output: 7 };
        let rates = Rates {
            input: 10.0,
            cache_read: 1.0,
            cache_write: 12.0,
            cache_write_1h: 20.0,
            output: 50.0,
        };
        let mut allocator = TokenAllocator::new(usage, Some(rates));
        assert_eq!(
            allocator.allocate(&(90..125)),
            Allocation { tokens: 35, usd: Some(10.0 + 400.0 + 60.0) }
        );
        let allocations = [
            allocator.allocate(&(80..130)),
            allocator.allocate(&(85..95)),
            allocator.allocate(&(150..900)),
            allocator.allocate_remaining(),
            allocator.allocate_remaining(),
        ];
        assert_eq!(allocations.map(|allocation| allocation.tokens), [15, 0, 10, 107, 0]);
        assert_eq!(
            470.0 + allocations.iter().flat_map(|allocation| allocation.usd).sum::<f64>(),
            rates.compute_token_cost(usage)
        );
    }
}
