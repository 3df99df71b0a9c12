//! Tests of the `deep-context` rule: prompt tokens beyond the first 100,000.

use serde_json::json;

use super::{assert_no_waste, measure_waste};
use crate::session_builder::SessionBuilder;

const KIND: &str = "deep-context";

#[test]
fn tokens_beyond_100_000_are_charged_in_each_request() {
    let builder = SessionBuilder::new(10_000).add_responses(1).add_prompt(109_900).add_responses(2);
    // The requests are 20,000 × 12, and 20,000 × 1 + 100 × 12.
    assert_eq!(
        measure_waste(builder, KIND),
        json!([{"count": 2, "tokens": 40_100, "costUsd": 0.2612, "sizeTokens": 120_100}])
    );
}

#[test]
fn charge_grows_with_the_context() {
    let builder = (0..15)
        .fold(SessionBuilder::new(100_000), |builder, _| builder.add_responses(1).add_prompt(9000));
    // 9,100 × (0 + 1 + … + 14).
    assert_eq!(measure_waste(builder, KIND)[0]["tokens"], 955_500);
}

#[test]
fn prompt_of_100_000_tokens_is_not_waste() {
    assert_no_waste(
        SessionBuilder::new(10_000).add_responses(1).add_prompt(89_900).add_responses(1),
        KIND,
    );
}
