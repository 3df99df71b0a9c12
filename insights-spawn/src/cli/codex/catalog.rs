//! Reads Codex's model catalog.
//!
//! No flag disables every tool, because a model's catalog entry enables some. Codex is therefore
//! given a copy of its catalog with those entries cleared.

use std::path::Path;

use serde_json::{Value, json};

use super::subcommand::run_subcommand;
use crate::cli::agent_cli::AgentCli;

/// Returns the catalog as JSON text.
pub(super) async fn read_catalog(agent: &AgentCli, working_dir: &Path) -> Result<String, String> {
    run_subcommand(agent, &["debug", "models"], working_dir).await
}

/// Returns the first small model in Codex's catalog.
pub(crate) async fn find_small_model(agent: &AgentCli) -> Option<String> {
    let catalog = read_catalog(agent, &std::env::temp_dir()).await.ok()?;
    let catalog: Value = serde_json::from_str(&catalog).ok()?;
    let listed_models =
        catalog["models"].as_array()?.iter().filter(|model| model["visibility"] == "list");
    let mut names = listed_models.filter_map(|model| model["slug"].as_str());
    names.find(|name| name.ends_with("-mini") || name.ends_with("-luna")).map(str::to_owned)
}

/// Returns `catalog` with the tools of every model disabled.
pub(super) fn remove_catalog_tools(catalog: &str) -> Result<String, String> {
    let parse_error = "printed a model catalog that could not be parsed";
    let mut catalog: Value = serde_json::from_str(catalog).map_err(|_| parse_error)?;
    for model in catalog.get_mut("models").and_then(Value::as_array_mut).ok_or(parse_error)? {
        model.as_object_mut().ok_or(parse_error)?.extend([
            ("tool_mode".into(), Value::Null),
            ("apply_patch_tool_type".into(), Value::Null),
            ("multi_agent_version".into(), Value::Null),
            ("experimental_supported_tools".into(), json!([])),
            ("supports_search_tool".into(), json!(false)),
        ]);
    }
    Ok(catalog.to_string())
}
