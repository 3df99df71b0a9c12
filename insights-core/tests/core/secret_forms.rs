//! Tests that at least 98% of the secrets in `fixtures/secrets` are masked.

use std::fs::{self, File};

use insights_core::base::secrets::mask;
use serde_json::Value;

#[test]
fn at_least_98_percent_of_fixture_secrets_are_masked() {
    let (mut case_count, mut leaked) = (0, Vec::new());
    for entry in fs::read_dir("../fixtures/secrets").unwrap() {
        let bytes = zstd::decode_all(File::open(entry.unwrap().path()).unwrap()).unwrap();
        for case in serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>() {
            let case = case.unwrap();
            let masked = mask(case["text"].as_str().unwrap());
            case_count += 1;
            leaked.extend(masked.contains(case["secret"].as_str().unwrap()).then_some(masked));
        }
    }
    assert!(case_count >= 1000 && leaked.len() * 50 <= case_count, "{leaked:#?}");
}
