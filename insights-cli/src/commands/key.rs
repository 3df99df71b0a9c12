//! `insights key`: creates, lists and revokes API keys for `insights serve`.

use clap::Subcommand;
use insights_app::Context;
use insights_app::display::format;
use insights_ledger::ApiKey;
use serde_json::json;

use crate::ui::error::CommandError;
use crate::ui::output::Column::{Left, Text};
use crate::ui::output::{StyledText, TerminalOutput, eprint, header_row, print_json, print_raw};

#[derive(Default, Subcommand)]
pub enum KeyCommand {
    /// Create an API key and print it; it cannot be displayed again
    Create {
        /// Label for the API key
        #[arg(long)]
        name: Option<String>,
        /// Restrict the API key to this work item
        #[arg(long)]
        item: Option<String>,
    },
    /// List API keys
    #[default]
    List,
    /// Revoke an API key
    Revoke {
        /// ID of the API key, as shown by `key list`
        id: String,
    },
}

pub fn run_key(context: &Context, command: KeyCommand, json: bool) -> Result<(), CommandError> {
    match command {
        KeyCommand::Create { name, item } => {
            let (api_key, secret) = context.create_api_key(name, item)?;
            eprint(format!(
                "Created API key {}. It cannot be displayed again. Send it as `Authorization: Bearer KEY`.",
                api_key.id
            ));
            let mut value = json!(api_key);
            value["key"] = json!(secret);
            if json { print_json(&value)? } else { print_raw(&(secret + "\n"))? }
        }
        KeyCommand::List if json => print_json(&json!({"keys": context.list_api_keys()?}))?,
        KeyCommand::List => {
            let api_keys = context.list_api_keys()?;
            let build_row = |api_key: &ApiKey| -> Vec<StyledText> {
                let access_scope = api_key.item.as_deref().unwrap_or("all data");
                vec![
                    (&api_key.id).into(),
                    format::format_date(api_key.created_at).into(),
                    access_scope.into(),
                    api_key.name.clone().unwrap_or_default().into(),
                ]
            };
            let mut output = TerminalOutput::new();
            output.push_table(
                0,
                &[Left, Left, Text, Text],
                [header_row(["ID", "Created", "Scope", "Name"])]
                    .into_iter()
                    .chain(api_keys.iter().map(build_row)),
            );
            if api_keys.is_empty() {
                eprint("There are no API keys. Create one with `insights key create`.")
            } else {
                output.print()?
            }
        }
        KeyCommand::Revoke { id } => {
            context.revoke_api_key(&id)?;
            if json {
                print_json(&json!({"revoked": id}))?
            } else {
                eprint(format!("Revoked {id}."))
            }
        }
    }
    Ok(())
}
