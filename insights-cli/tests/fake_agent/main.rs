//! A fake `claude` or `codex`, selected by its executable name, that replays captured output.
//!
//! It is linked as `HOME/bin/claude`, and logs each prompt to `HOME/calls.jsonl`. The response to
//! the nth prompt other than the probe is the nth of the `steps` in `HOME/script.json`:
//! `{"reply": TEXT}`, `{"capture": FILE, "exit": N}` or `{"hang": true}`. For concurrent requests,
//! `rules` lists such steps, and the first whose `when` is a substring of the prompt is used.

use std::io::Write;
use std::path::Path;
use std::{env, fs, io, process};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().collect();
    let cli = Path::new(&arguments[0]).file_stem().unwrap().to_str().unwrap();
    let home = Path::new(&arguments[0]).ancestors().nth(2).unwrap().to_owned();
    let has_argument = |expected: &str| arguments.iter().any(|argument| argument == expected);
    fs::write(home.join("spawned"), "")?;
    let (output, exit_code) = match cli {
        _ if has_argument("--hang") => return hang(),
        "claude" if has_argument("--version") => ("2.1.358 (Claude Code)".to_owned(), 0),
        _ if has_argument("--version") => {
            (fs::read_to_string(home.join("version")).unwrap_or("codex-cli 0.177.4".into()), 0)
        }
        _ if has_argument("--help") => ("--no-daemon".to_owned(), 0),
        _ if has_argument("features") => ("shell_tool  stable  true".to_owned(), 0),
        _ if has_argument("mcp") => (r#"[{"name":"docs"}]"#.to_owned(), 0),
        _ if has_argument("models") => {
            (r#"{"models":[{"slug":"m","tool_mode":"code_mode_only"}]}"#.to_owned(), 0)
        }
        _ => respond(cli, &arguments, &home)?,
    };
    io::stdout().write_all(output.as_bytes())?;
    io::stdout().flush()?;
    process::exit(exit_code)
}

fn respond(cli: &str, arguments: &[String], home: &Path) -> io::Result<(String, i32)> {
    let stdin = io::read_to_string(io::stdin())?;
    let is_probe = stdin.starts_with("This is a connection test.");
    let log_path = home.join("calls.jsonl");
    let previous_calls = fs::read_to_string(&log_path).unwrap_or_default();
    let script: Value = serde_json::from_str(&fs::read_to_string(home.join("script.json"))?)?;
    let matches_prompt =
        |rule: &&Value| rule["when"].as_str().is_some_and(|substring| stdin.contains(substring));
    let rule = script["rules"].as_array().and_then(|rules| rules.iter().find(matches_prompt));
    let step = match is_probe {
        true if script["probe"].is_null() => &json!({"reply": r#"{"ok":true,"schemaVersion":1}"#}),
        true => &script["probe"],
        false => {
            rule.unwrap_or(&script["steps"][previous_calls.matches(r#""probe":false"#).count()])
        }
    };
    let child = (step["hang"] == true)
        .then(|| process::Command::new(&arguments[0]).arg("--hang").spawn())
        .transpose()?;
    let call = json!({
        "probe": is_probe,
        "arguments": arguments,
        "stdin": stdin,
        "workingDirectory": env::current_dir()?,
        "directoryEntryCount": fs::read_dir(".")?.count(),
        "attachmentsDisabled": env::var("CLAUDE_CODE_DISABLE_ATTACHMENTS").is_ok(),
        "pids": child.as_ref().map(|child| [process::id(), child.id()]),
    });
    fs::File::options()
        .append(true)
        .create(true)
        .open(log_path)?
        .write_all(format!("{call}\n").as_bytes())?;
    if child.is_some() {
        hang()?;
    }
    let default_capture = if cli == "claude" { "success.json" } else { "success.jsonl" };
    let capture = step["capture"].as_str().unwrap_or(default_capture);
    let output = fs::read_to_string(format!(
        "{}/../fixtures/{cli}/headless/{capture}",
        env!("CARGO_MANIFEST_DIR")
    ))?;
    let captured_response = json!(r#"{"ok":true,"schemaVersion":1}"#).to_string();
    Ok((
        output.replace(&captured_response, &step["reply"].to_string()),
        step["exit"].as_i64().unwrap_or(0) as i32,
    ))
}

fn hang() -> io::Result<()> {
    std::thread::sleep(std::time::Duration::from_secs(120));
    Ok(())
}
