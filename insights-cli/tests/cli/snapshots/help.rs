//! Help, version and shell completions.

use super::recorder::Recorder;

fn record_help_recursively(recorder: &mut Recorder, prefix: &str, command: &clap::Command) {
    recorder.record(&format!("{prefix}--help")).assert_exit_code(0);
    for subcommand in command.get_subcommands().filter(|command| command.get_name() != "help") {
        let prefix = format!("{prefix}{} ", subcommand.get_name());
        record_help_recursively(recorder, &prefix, subcommand);
    }
}

#[test]
fn help_of_every_command() {
    let mut recorder = Recorder::new();
    let mut command = insights_cli::command();
    command.build();
    record_help_recursively(&mut recorder, "", &command);
    recorder.record_all(&["-h", "help", "--version"]);
    recorder.assert_snapshot("help");
}

/// The scripts are generated from the definitions that `help.snap` covers, so only their first
/// lines are recorded.
#[test]
fn completions() {
    let mut recorder = Recorder::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let mut output = recorder.run_setup(&format!("completions {shell}"));
        output.stdout = output.stdout.split_inclusive('\n').take(5).collect();
        recorder.start_entry(&format!("$ insights completions {shell} | head -5"));
        recorder.add_output(&output);
    }
    recorder.assert_snapshot("completions");
}
