//! The configuration of the property tests.

use proptest::test_runner::{Config, RngSeed};

/// Returns a configuration that generates the same `case_count` cases in every run.
pub fn create_config(case_count: u32) -> Config {
    Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..Config::default()
    }
}
