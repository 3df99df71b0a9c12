//! Tests that one corrupt byte in the index loses at most one deleted transcript, and that the loss
//! is reported.

use std::{env, fs};

use insights_sessions::{LoadResult, WarningKind};
use proptest::prelude::*;
use proptest::sample::select;

use crate::home::{Home, INDEX_FILE, read_stored_fixture};
use crate::proptest_config::create_config;

const PAGE_SIZE: usize = 32768;
/// The offset of the last byte of `user_version`, whose corruption is indistinguishable from a
/// newer format.
const VERSION_BYTE: usize = 63;

fn count_agents(load_result: &LoadResult) -> usize {
    load_result.sessions.iter().map(|session| session.agents.len()).sum()
}

fn count_tokens(load_result: &LoadResult) -> u64 {
    let agents = load_result.sessions.iter().flat_map(|session| &session.agents);
    agents
        .flat_map(|agent| agent.events.own_requests())
        .map(|request| request.usage.total_tokens())
        .sum()
}

fn restore_index(bytes: &[u8]) -> Home {
    let home = Home::new();
    home.write_file(INDEX_FILE, bytes);
    home
}

/// Corrupts the header of each page, and a sample of the other used bytes, one at a time.
/// `SALVAGE_SAMPLES` sets the size of the sample.
fn assert_survives_corruption(intact_bytes: &[u8]) {
    let expected = restore_index(intact_bytes).load();
    let assert_salvaged = |offset: usize, mask: u8| {
        let mut bytes = intact_bytes.to_vec();
        bytes[offset] ^= mask;
        let home = restore_index(&bytes);
        let [first, second] = [home.load(), home.load()];
        let context = format!("byte {offset} ^ {mask}: {:#?}", first.warnings);
        assert!(count_agents(&first) + 1 >= count_agents(&expected), "{context}");
        assert!(count_tokens(&first) <= count_tokens(&expected), "{context}");
        assert_eq!(count_tokens(&second), count_tokens(&first), "{context}");
        let reports_loss = first.warnings.iter().any(|warning| warning.loss == WarningKind::File);
        assert!(reports_loss || count_tokens(&first) == count_tokens(&expected), "{context}");
    };
    let used_offsets: Vec<_> = (0..intact_bytes.len())
        .filter(|&offset| intact_bytes[offset] != 0 && offset != VERSION_BYTE)
        .collect();
    let header_offsets: Vec<_> = (used_offsets.iter().copied())
        .filter(|offset| offset % PAGE_SIZE < 10)
        .chain([VERSION_BYTE - 2])
        .collect();
    let masks_strategy = prop::collection::vec(1..=u8::MAX, header_offsets.len()).no_shrink();
    proptest!(create_config(1), |(masks in masks_strategy)| {
        header_offsets.iter().zip(masks).for_each(|(&offset, mask)| assert_salvaged(offset, mask));
    });
    let sample_count = env::var("SALVAGE_SAMPLES").map_or(60, |count| count.parse().unwrap());
    proptest!(create_config(sample_count), |(offset in select(used_offsets), mask in 1..=u8::MAX)| {
        assert_salvaged(offset, mask);
    });
}

#[test]
fn a_corrupt_index_of_format_1_is_salvaged() {
    assert_survives_corruption(&read_stored_fixture("events-1-fields.db"));
}

#[test]
fn a_corrupt_index_of_the_current_format_is_salvaged() {
    let home = restore_index(&read_stored_fixture("events-1-fields.db"));
    home.load();
    assert_survives_corruption(&fs::read(home.path(INDEX_FILE)).unwrap());
}
