//! Counts occurrences by name.

use std::collections::BTreeMap;

use serde::Serialize;

/// A map from names to occurrence counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counter(BTreeMap<String, u64>);

impl Counter {
    pub(super) fn add(&mut self, name: &str, count: u64) {
        match self.0.get_mut(name) {
            Some(total) => *total += count,
            None => _ = self.0.insert(name.to_owned(), count),
        }
    }

    pub(super) fn merge(&mut self, other: &Counter) {
        other.0.iter().for_each(|(name, count)| self.add(name, *count));
    }

    /// Returns the names and counts, sorted by descending count.
    pub fn ranked(&self) -> Vec<(&str, u64)> {
        let mut rows: Vec<_> = self.0.iter().map(|(name, count)| (&**name, *count)).collect();
        rows.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        rows
    }

    /// Returns the sum of all counts.
    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    /// Returns the `limit` most frequent names with their counts.
    pub(super) fn most_common(&self, limit: usize) -> Counter {
        Counter(
            self.ranked()
                .into_iter()
                .take(limit)
                .map(|(name, count)| (name.to_owned(), count))
                .collect(),
        )
    }
}
