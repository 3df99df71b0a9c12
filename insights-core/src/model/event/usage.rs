//! The token counts of a request.

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

/// Token counts by billing bucket. The buckets are disjoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
pub struct Usage {
    /// Prompt tokens neither read from nor written to the cache.
    #[n(0)]
    pub input: u64,
    /// Prompt tokens read from the cache.
    #[n(1)]
    pub cache_read: u64,
    /// Prompt tokens written to the cache with the default TTL.
    #[n(2)]
    pub cache_write: u64,
    /// Prompt tokens written to the cache with a TTL of one hour.
    #[n(3)]
    pub cache_write_1h: u64,
    /// Output tokens, reasoning included.
    #[n(4)]
    pub output: u64,
}

impl Usage {
    /// Returns the number of prompt tokens, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input + self.cache_read + self.cache_write_tokens()
    }

    /// Returns the number of prompt tokens written to the cache with either TTL.
    pub fn cache_write_tokens(&self) -> u64 {
        self.cache_write + self.cache_write_1h
    }

    /// Creates a `Usage` from counts in which `prompt_tokens` includes `read_tokens` and
    /// `write_tokens`.
    pub fn from_prompt_total(
        prompt_tokens: u64,
        read_tokens: u64,
        write_tokens: u64,
        output: u64,
    ) -> Usage {
        let cache_read = read_tokens.min(prompt_tokens);
        let cache_write = write_tokens.min(prompt_tokens - cache_read);
        let input = prompt_tokens - cache_read - cache_write;
        Usage { input, cache_read, cache_write, cache_write_1h: 0, output }
    }

    /// Subtracts `other` from each bucket, saturating at zero.
    pub fn saturating_sub(self, other: Usage) -> Usage {
        Usage {
            input: self.input.saturating_sub(other.input),
            cache_read: self.cache_read.saturating_sub(other.cache_read),
            cache_write: self.cache_write.saturating_sub(other.cache_write),
            cache_write_1h: self.cache_write_1h.saturating_sub(other.cache_write_1h),
            output: self.output.saturating_sub(other.output),
        }
    }

    /// Returns the sum of prompt and output tokens.
    pub fn total_tokens(&self) -> u64 {
        self.prompt_tokens() + self.output
    }

    /// Merges two reports of one request by taking the maximum of each bucket. Both cache-write
    /// buckets come from the report with the larger cache-write total.
    pub fn merge_max(self, other: Usage) -> Usage {
        let max_cache_write = std::cmp::max_by_key(self, other, |usage| {
            (usage.cache_write_tokens(), usage.cache_write_1h)
        });
        Usage {
            input: self.input.max(other.input),
            cache_read: self.cache_read.max(other.cache_read),
            output: self.output.max(other.output),
            ..max_cache_write
        }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.cache_write_1h += other.cache_write_1h;
        self.output += other.output;
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Usage>>(usages: I) -> Usage {
        let mut total = Usage::default();
        usages.for_each(|usage| total += usage);
        total
    }
}
