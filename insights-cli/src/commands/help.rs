//! Builds the top-level help, which lists the commands in groups.

use clap::{Command, CommandFactory};

use super::Cli;

const COMMAND_GROUPS: [(&str, &[&str]); 6] = [
    ("Start here (local analysis, no model requests)", &["scan", "explain", "fix"]),
    ("Measure", &["compare", "usage", "session", "breakdown", "pin", "serve"]),
    (
        "Analyse with your agent CLI (previews each request first)",
        &["run", "investigate", "report", "flywheel", "recap", "suggest"],
    ),
    ("Track recurring problems", &["problems", "emit"]),
    (
        "Set up and maintain",
        &["init", "doctor", "config", "agent", "license", "history", "index", "key", "completions"],
    ),
    ("Scripting and integration", &["stats", "payload", "validate", "statusline", "mcp"]),
];

/// Returns the clap definition of every command and option, with the grouped help template.
pub fn command() -> Command {
    let command = Cli::command();
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} insights [COMMAND] [OPTIONS]\n");
    for (title, names) in COMMAND_GROUPS {
        template += &format!("\n{header}{title}:{header:#}\n");
        for name in names {
            let about = command
                .find_subcommand(name)
                .and_then(Command::get_about)
                .expect("every name in COMMAND_GROUPS is a subcommand with help text");
            template += &format!("  {literal}{name:<11}{literal:#}  {about}\n");
        }
    }
    template += "\nThe default command is `scan`. `insights COMMAND --help` lists its options.\n\
             --json prints any result as JSON. --version prints the version.{after-help}";
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_enumerated_value_is_case_insensitive() {
        let mut commands = vec![super::command()];
        while let Some(mut command) = commands.pop() {
            command.build();
            for argument in command.get_arguments() {
                let is_enumerated = !argument.get_possible_values().is_empty();
                assert!(!is_enumerated || argument.is_ignore_case_set(), "{command} {argument}");
            }
            commands.extend(command.get_subcommands().cloned());
        }
    }

    #[test]
    fn every_command_is_in_one_group_and_help_fits_80_columns() {
        let (mut command, grouped_names) =
            (super::command(), super::COMMAND_GROUPS.map(|(_, names)| names).concat());
        assert_eq!(command.get_subcommands().count(), grouped_names.len());
        assert!(
            command
                .get_subcommands()
                .all(|subcommand| grouped_names.contains(&subcommand.get_name()))
        );
        assert!(command.render_help().to_string().lines().all(|line| line.len() <= 80));
    }
}
