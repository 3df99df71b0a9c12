//! Parses an option value as the serialized name of an enum variant.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;

/// Returns a parser that accepts one of `names`, ignoring case, and deserializes that name as `T`.
pub fn build_name_parser<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &[&'static str],
) -> impl TypedValueParser<Value = T> + use<T> {
    let names = names.to_vec();
    PossibleValuesParser::new(names.clone()).try_map(move |input| {
        let name = names.iter().find(|name| name.eq_ignore_ascii_case(&input));
        serde_json::from_value(name.copied().into())
    })
}
