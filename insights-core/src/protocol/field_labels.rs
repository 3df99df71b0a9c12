//! Labels and descriptions of statistics, extracted from the doc comments of their types.

use std::collections::HashMap;
use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::session_statistics::SessionStatistics;
use crate::cost::advice::Aggregate;

/// A group of statistics, such as `loops`.
struct Section {
    name: String,
    /// `[]` for a list of rows.
    suffix: &'static str,
    description: String,
    fields: Vec<(String, String)>,
}

static SECTIONS: LazyLock<Vec<Section>> = LazyLock::new(|| {
    let generator = SchemaSettings::draft2020_12().into_generator();
    let schema = generator.into_root_schema_for::<SessionStatistics>().to_value();
    let mut sections = vec![parse_section("session", "", &schema)];
    for (name, property) in properties(&schema) {
        let (row, suffix) = property.get("items").map_or((property, ""), |row| (row, "[]"));
        let definition = row["$ref"].as_str().and_then(|path| schema.pointer(&path[1..]));
        if let Some(definition) =
            definition.filter(|candidate| candidate.get("properties").is_some())
        {
            sections[0].fields.retain(|(field, _)| field != name);
            sections.push(parse_section(name, suffix, definition));
        }
    }
    sections
});

static LABELS: LazyLock<HashMap<(&str, &str), &str>> = LazyLock::new(|| {
    static AGGREGATE: LazyLock<Section> = LazyLock::new(|| {
        parse_section("aggregate", "[]", schemars::schema_for!(Aggregate).as_value())
    });
    let fields = SECTIONS
        .iter()
        .chain([&*AGGREGATE])
        .flat_map(|section| section.fields.iter().map(move |field| (section, field)));
    fields
        .map(|(section, (field, description))| {
            let label = description.split([',', ':', ';']).next().unwrap_or(description);
            ((section.name.as_str(), field.as_str()), label)
        })
        .collect()
});

fn parse_section(name: &str, suffix: &'static str, schema: &Value) -> Section {
    let fields = properties(schema)
        .map(|(name, field)| (name.clone(), extract_description(field)))
        .collect();
    Section { name: name.to_owned(), suffix, description: extract_description(schema), fields }
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn extract_description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().trim_end_matches('.').replace('\n', " ")
}

/// Returns the label of `field` in `section`, or `field` itself if it has none. A session's
/// top-level fields are in the section `session`.
fn lookup_label<'a>(section: &'a str, field: &'a str) -> &'a str {
    let labels: &HashMap<(&str, &str), &str> = &LABELS;
    labels.get(&(section, field)).copied().unwrap_or(field)
}

/// Returns the label of `field`, the last segment of a path, in the row at `row_path`.
pub fn label_for_path<'a>(row_path: &'a str, field: &'a str) -> &'a str {
    let strip_index = |segment: &'a str| segment.split('[').next().unwrap_or(segment);
    match row_path.rsplit_once('.') {
        Some((_, section)) => lookup_label(strip_index(section), strip_index(field)),
        None => lookup_label(strip_index(row_path).trim_end_matches('s'), strip_index(field)),
    }
}

/// Formats every statistic with its description, one section per line. A description is omitted if
/// it repeats the field's name or an earlier entry.
pub fn format_field_list() -> String {
    let mut described_fields = Vec::new();
    let mut lines = Vec::new();
    for Section { name, suffix, description, fields } in SECTIONS.iter() {
        let mut entries = Vec::new();
        for entry @ (field, description) in fields {
            let is_redundant =
                field.to_lowercase().starts_with(&description.replace(' ', "").to_lowercase());
            if is_redundant || described_fields.contains(&entry) {
                entries.push(field.clone());
            } else {
                entries.push(format!("{field} ({description})"));
                described_fields.push(entry);
            }
        }
        lines.push(format!("- {name}{suffix}: {description}. {}", entries.join(", ")));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_statistic_has_a_short_label() {
        assert_eq!(lookup_label("loops", "count"), "Identical calls");
        assert_eq!(lookup_label("totals", "prompt"), "Prompt tokens");
        assert_eq!(lookup_label("session", "projectSlug"), "Project");
        for (key, label) in LABELS.iter() {
            assert!((1..=40).contains(&label.len()), "{key:?}: {label}");
        }
    }
}
