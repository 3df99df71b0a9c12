//! Renders the command reference, `docs/commands.md`, from the command line's help.

use clap::Command;

const INTRODUCTION: &str = "# Command reference

This page lists the `--help` output of every command. `cargo xtask generate` writes it, so edit the
help text in `insights-cli/src/commands` instead of this file. [Concepts](concepts.md) defines the
terms.
";

/// Returns the page as Markdown.
pub fn render_reference() -> String {
    let mut root = insights_cli::command().term_width(100);
    root.build();
    let mut page = INTRODUCTION.to_owned();
    append_section(&mut page, &mut root);
    page
}

/// Appends the help of `command` and of its visible subcommands to `page`.
fn append_section(page: &mut String, command: &mut Command) {
    let name = command.get_bin_name().unwrap_or(command.get_name()).to_owned();
    let help = command.render_long_help().to_string();
    let lines: Vec<_> = help.trim().lines().map(str::trim_end).collect();
    *page += &format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
    for subcommand in command.get_subcommands_mut() {
        if !subcommand.is_hide_set() && subcommand.get_name() != "help" {
            append_section(page, subcommand);
        }
    }
}
