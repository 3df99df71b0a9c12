//! Tests of the lookup of a request's price.

use serde_json::json;

use crate::session_builder::{SessionBuilder, build_record};

#[test]
fn model_id_matches_a_price_exactly_and_never_by_prefix() {
    let builder = SessionBuilder::new(1000).set_model("gpt-5.4-mini").add_responses(1);
    let record = json!(build_record(&builder.set_model("gpt-5.4-huge").add_responses(1).build()));
    // 1,000 × 0.75 + 100 × 4.5 microdollars, and not the 2.5 and 15 of `gpt-5.4`.
    assert_eq!(record["totals"]["costUsd"], 0.0012);
    assert_eq!(record["unpriced"], json!([{"model": "gpt-5.4-huge", "tokens": 1200}]));
}
