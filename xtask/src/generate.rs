//! Generates the committed C header, JSON Schemas and command reference from Rust types.

use std::fs;

use anyhow::{Result, ensure};
use insights::requests;
use insights_core::model::{finding, record};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use crate::command_reference::render_reference;
use crate::workspace::workspace_dir;

pub fn run(check: bool) -> Result<()> {
    let reference = ("docs/commands.md".to_owned(), render_reference());
    for (name, content) in generate_schemas().into_iter().chain([generate_header()?, reference]) {
        let path = workspace_dir().join(&name);
        if fs::read_to_string(&path).is_ok_and(|existing| existing.replace("\r\n", "\n") == content)
        {
            continue;
        }
        ensure!(!check, "{name} is out of date; run `cargo xtask generate`");
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, content)?;
    }
    Ok(())
}

fn generate_header() -> Result<(String, String)> {
    let crate_dir = workspace_dir().join("insights-ffi");
    let config =
        cbindgen::Config::from_file(crate_dir.join("cbindgen.toml")).map_err(anyhow::Error::msg)?;
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(crate_dir.join("src/lib.rs"))
        .generate()?
        .write(&mut text);
    Ok(("insights-ffi/include/insights.h".to_owned(), String::from_utf8(text)?))
}

fn generate_schemas() -> Vec<(String, String)> {
    let schemas = [
        generate_input_schema::<requests::Options>(),
        generate_input_schema::<requests::Selection>(),
        generate_input_schema::<requests::RunRequest>(),
        generate_input_schema::<requests::InvestigateRequest>(),
        generate_input_schema::<requests::HistoryRequest>(),
        generate_input_schema::<requests::BreakdownRequest>(),
        generate_output_schema::<insights_core::analysis::breakdown::Breakdown>(),
        generate_output_schema::<record::Record>(),
        generate_output_schema::<finding::FindingSet>(),
        generate_output_schema::<finding::ValidationResult>(),
        generate_output_schema::<finding::WindowSummary>(),
        generate_output_schema::<insights_app::AgentList>(),
        generate_output_schema::<insights_app::LicenseStatus>(),
        generate_output_schema::<insights_app::RunList>(),
        generate_output_schema::<insights_app::Preview>(),
        generate_output_schema::<insights_app::Progress>(),
        generate_output_schema::<insights_app::InvestigationResult>(),
        generate_output_schema::<insights_app::LoadWarning>(),
        generate_output_schema::<insights::ErrorBody>(),
    ];
    let to_file_entry = |schema: Schema| {
        let json = schema.to_value();
        (
            format!("docs/schemas/{}.json", json["title"].as_str().unwrap_or_default()),
            format!("{json:#}\n"),
        )
    };
    schemas.map(to_file_entry).into()
}

fn generate_input_schema<T: JsonSchema>() -> Schema {
    SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<T>()
}

fn generate_output_schema<T: JsonSchema>() -> Schema {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
}
