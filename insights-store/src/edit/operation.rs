//! Applies an edit operation to a file's text, and reverts it.

use insights_core::model::fix_action::SettingAssignment;
use serde::{Deserialize, Serialize};

use super::text::replace_once;
use super::{block, json, toml};

/// An edit to one part of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum EditOperation {
    /// Sets keys of a JSON file.
    JsonKeys(Vec<SettingAssignment>),
    /// Sets keys of a TOML file. A key that does not exist yet must be top-level.
    TomlKeys(Vec<SettingAssignment>),
    /// Appends a block between marker comments to a Markdown file.
    Block {
        /// The name in the markers.
        name: String,
        /// The content of the block.
        text: String,
    },
    /// Adds one element to an array in a JSON file.
    JsonElement(SettingAssignment),
    /// Appends a table, given as its header and lines, to a TOML file.
    TomlTable(String),
    /// Creates a file with this content.
    File(String),
    /// Replaces a substring of a text file, which must occur exactly once.
    Replacement {
        /// The text to replace.
        old: String,
        /// The replacement.
        new: String,
    },
}

/// One file format's functions to get, and to set or remove, the value at a key path.
type GetValueFn = for<'a> fn(&'a str, &[String]) -> Result<Option<&'a str>, String>;
type SetValueFn = fn(&str, &[String], Option<&str>) -> Result<String, String>;

impl EditOperation {
    /// Returns `text` with this operation applied.
    pub(super) fn apply(&self, text: &str) -> Result<String, String> {
        let set_keys = |keys: &[SettingAssignment], set_value: SetValueFn| {
            keys.iter().try_fold(text.to_owned(), |text, key| {
                set_value(&text, &key.path, Some(&key.value.to_string()))
            })
        };
        match self {
            EditOperation::JsonKeys(keys) => set_keys(keys, json::set_value),
            EditOperation::TomlKeys(keys) => set_keys(keys, toml::set_value),
            EditOperation::Block { name, text: content } => block::add(text, name, content),
            EditOperation::JsonElement(element) => {
                json::add_element(text, &element.path, &element.value)
            }
            EditOperation::TomlTable(table) => toml::add_table(text, table),
            EditOperation::File(content) if text.is_empty() || text == content => {
                Ok(content.clone())
            }
            EditOperation::File(_) => Err("it already exists with different content".to_owned()),
            EditOperation::Replacement { old, new } => replace_once(text, old, new),
        }
    }

    /// Returns `text` with the part that this operation edited restored to its state in `original`.
    pub(super) fn revert(&self, text: &str, original: &str) -> Result<String, String> {
        let restore_keys =
            |keys: &[SettingAssignment], get_value: GetValueFn, set_value: SetValueFn| {
                keys.iter().try_fold(text.to_owned(), |text, key| {
                    let current = get_value(&text, &key.path)?
                        .and_then(|value| serde_json::from_str(value).ok());
                    if current.as_ref() != Some(&key.value) {
                        return Err(format!("`{}` has been changed since", key.path.join(".")));
                    }
                    set_value(&text, &key.path, get_value(original, &key.path)?)
                })
            };
        match self {
            EditOperation::JsonKeys(keys) => keys
                .iter()
                .try_fold(restore_keys(keys, json::get_value, json::set_value)?, |text, key| {
                    json::remove_empty_parents(&text, original, &key.path)
                }),
            EditOperation::TomlKeys(keys) => restore_keys(keys, toml::get_value, toml::set_value),
            EditOperation::Block { name, text: content } => block::remove(text, name, content),
            EditOperation::JsonElement(element) => {
                json::remove_element(text, original, &element.path, &element.value)
            }
            EditOperation::TomlTable(table) => toml::remove_table(text, table),
            EditOperation::File(_) => Err("it has been changed since".to_owned()),
            EditOperation::Replacement { old, new } => replace_once(text, new, old),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn build_assignments(path: &str, value: Value) -> Vec<SettingAssignment> {
        vec![SettingAssignment { path: path.split('.').map(str::to_owned).collect(), value }]
    }

    /// Asserts that `operation` turns `before` into `after`, is idempotent, and reverts to
    /// `before`.
    #[track_caller]
    fn assert_round_trip(operation: &EditOperation, before: &str, after: &str) {
        assert_eq!(operation.apply(before).unwrap(), after);
        assert_eq!(operation.apply(after).unwrap(), after);
        assert_eq!(operation.revert(after, before).unwrap(), before);
    }

    #[test]
    fn json_key_edit_preserves_surrounding_text() {
        let operation = EditOperation::JsonKeys(build_assignments("ttl", json!("1h")));
        assert_round_trip(
            &operation,
            "\u{feff}{\r\n\t\"a\": 1.50\r\n}",
            "\u{feff}{\r\n\t\"ttl\": \"1h\",\r\n\t\"a\": 1.50\r\n}",
        );
        assert_round_trip(
            &operation,
            r#"{"a":{"ttl":2}, "ttl" : "5m" }"#,
            r#"{"a":{"ttl":2}, "ttl" : "1h" }"#,
        );
        assert_round_trip(
            &EditOperation::JsonKeys(build_assignments("a.b", json!(1))),
            r#"{"a":{"c":"\u00e9"}}"#,
            r#"{"a":{"b": 1,"c":"\u00e9"}}"#,
        );
        assert_eq!(
            EditOperation::JsonKeys(build_assignments("a.b", json!(1))).apply("").unwrap(),
            "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"
        );
        assert_eq!(operation.revert(r#"{"a": 1, "ttl": "1h"}"#, "{}").unwrap(), r#"{"a": 1}"#);
        for invalid in ["[]", "{\"a\": 1,}", "{} // note"] {
            assert!(operation.apply(invalid).is_err(), "{invalid}");
        }
    }

    #[test]
    fn toml_key_edit_preserves_surrounding_text() {
        let operation = EditOperation::TomlKeys(build_assignments("limit", json!(5000)));
        assert_round_trip(
            &operation,
            "# mine\r\n[table]\r\nlimit = 1",
            "limit = 5000\r\n# mine\r\n[table]\r\nlimit = 1",
        );
        assert_round_trip(&operation, "limit  = 1_000 # why\n", "limit  = 5000 # why\n");
        assert!(operation.apply("limit = ").is_err());
    }

    #[test]
    fn revert_removes_json_element_and_created_parents() {
        let operation =
            EditOperation::JsonElement(build_assignments("hooks.Start", json!({"a": 1})).remove(0));
        let existing = "{\"hooks\": {\"Start\": [\n  {\"b\":  2},\n  3\n]}}";
        assert_round_trip(&operation, existing, &existing.replace("[\n", "[\n  {\"a\":1},\n"));
        for original in [r#"{"x": 1}"#, r#"{"hooks": {}}"#, r#"{"hooks": {"Start": [ ]}}"#] {
            assert_eq!(
                operation.revert(&operation.apply(original).unwrap(), original).unwrap(),
                original
            );
        }
        let nested = EditOperation::JsonKeys(build_assignments("a.b", json!(1)));
        assert_eq!(nested.revert(r#"{"x": 1, "a": {"b": 1}}"#, "{}").unwrap(), r#"{"x": 1}"#);
    }

    #[test]
    fn a_toml_table_is_removed_only_if_it_has_no_other_key() {
        let operation = EditOperation::TomlTable("[servers.ours]\nargs = [\"mcp\"]\n".into());
        let existing = "[servers.theirs]\nargs = []\n";
        assert_round_trip(
            &operation,
            existing,
            &format!("{existing}\n[servers.ours]\nargs = [\"mcp\"]\n"),
        );
        let reformatted =
            format!("{existing}\n[servers.ours]\nargs = [\n  'mcp',\n]\n# Next\n[next]\n");
        assert_eq!(
            operation.revert(&reformatted, "").unwrap(),
            format!("{existing}# Next\n[next]\n")
        );
        for addition in ["timeout = 5\n", "\n[servers.ours.env]\nA = 'b'\n"] {
            assert!(
                operation
                    .revert(&(operation.apply(existing).unwrap() + addition), existing)
                    .is_err()
            );
        }
    }

    #[test]
    fn markdown_block_edit_preserves_surrounding_text() {
        let operation = EditOperation::Block { name: "r".into(), text: "Rule.".into() };
        assert_round_trip(
            &operation,
            "# Mine\r\n",
            "# Mine\r\n\r\n<!-- insights:begin r -->\r\nRule.\r\n<!-- insights:end r -->\r\n",
        );
        let edited = operation.apply("Mine").unwrap() + "More\n";
        assert_eq!(operation.revert(&edited, "Mine").unwrap(), "Mine\nMore\n");
    }

    #[test]
    fn revert_fails_if_edited_content_was_modified() {
        let block = EditOperation::Block { name: "r".into(), text: "Rule.".into() };
        assert!(block.revert(&block.apply("").unwrap().replace("Rule", "Mine"), "").is_err());
        assert!(
            EditOperation::JsonKeys(build_assignments("a", json!(1)))
                .revert(r#"{"a":2}"#, "{}")
                .is_err()
        );
        assert!(
            EditOperation::TomlKeys(build_assignments("a", json!(1))).revert("b = 1", "").is_err()
        );
    }
}
