//! `insights config`: reads and changes settings.

use clap::Subcommand;
use insights_app::Context;
use insights_store::Setting;
use serde_json::{Value, json};

use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Path, Text};
use crate::ui::output::{DIM, TerminalOutput, print_json, styled};

#[derive(Default, Subcommand)]
pub enum ConfigCommand {
    /// List all settings with their values and descriptions
    #[default]
    List,
    /// Print the value of a setting
    Get {
        /// Setting key, such as window.days
        key: String,
    },
    /// Set the value of a setting
    Set {
        /// Setting key, such as window.days
        key: String,
        /// New value
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Reset a setting to its default
    Unset {
        /// Setting key, such as window.days
        key: String,
    },
    /// Print the path of the settings file
    Path,
}

pub fn run_config(
    context: &Context,
    command: ConfigCommand,
    json: bool,
) -> Result<(), CommandError> {
    let settings = match &command {
        ConfigCommand::List => context.settings()?.list(),
        ConfigCommand::Get { key } => vec![context.settings()?.get(key)?],
        ConfigCommand::Set { key, value } => {
            vec![context.update_setting(key, Some(value))?]
        }
        ConfigCommand::Unset { key } => vec![context.update_setting(key, None)?],
        ConfigCommand::Path => vec![Setting {
            key: "path",
            value: json!(context.app().home.settings_file().to_string_lossy()),
            description: "",
        }],
    };
    if json {
        let values: Value =
            settings.into_iter().map(|setting| (setting.key, setting.value)).collect();
        return Ok(print_json(&values)?);
    }
    let mut output = TerminalOutput::new();
    if let ConfigCommand::Get { .. } | ConfigCommand::Path = command {
        output.push_table(0, &[Left], [vec![format_setting_value(&settings[0].value).into()]]);
    } else {
        let rows = settings.iter().map(|setting| {
            vec![
                setting.key.into(),
                format_setting_value(&setting.value).into(),
                styled(DIM, setting.description),
            ]
        });
        output.push_table(0, &[Left, Path, Text], rows);
    }
    Ok(output.print()?)
}

fn format_setting_value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
