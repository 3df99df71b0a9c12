//! Finds the Codex configuration that would let an interactive session bypass its sandbox.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// Describes the first exec rule or MCP server that could bypass the sandbox and that interactive
/// Codex cannot be made to ignore. Codex inherits this process's environment, which therefore
/// determines its configuration directory.
pub(super) fn find_sandbox_bypass(
    working_dir: &Path,
    disabled_servers: &[String],
) -> Option<String> {
    let codex_home =
        env::var_os("CODEX_HOME").filter(|directory| !directory.is_empty()).map(PathBuf::from);
    let default_config_dir = env::home_dir().map(|home| home.join(".codex"));
    let project_config_dirs = working_dir.ancestors().map(|directory| directory.join(".codex"));
    let project_config_dirs =
        project_config_dirs.filter(|directory| Some(directory) != default_config_dir.as_ref());
    let user_config_dir =
        codex_home.map(|codex_home| working_dir.join(codex_home)).or(default_config_dir.clone());
    let mut config_dirs =
        user_config_dir.into_iter().chain([PathBuf::from("/etc/codex")]).chain(project_config_dirs);
    config_dirs.find_map(|directory| {
        find_allow_rule(&directory).or_else(|| find_unlisted_server(&directory, disabled_servers))
    })
}

fn find_allow_rule(config_dir: &Path) -> Option<String> {
    let files = fs::read_dir(config_dir.join("rules")).ok()?.flatten().map(|entry| entry.path());
    let file = files
        .filter(|file| file.extension().is_some_and(|extension| extension == "rules"))
        .filter(|file| {
            fs::read_to_string(file).map_or(true, |rules| may_contain_allow_rule(&rules))
        })
        .min()?;
    Some(format!(
        "an `allow` rule in {} lets interactive Codex run commands outside its sandbox",
        file.display()
    ))
}

/// Returns `true` unless every rule in `rules` has a literal `prompt` or `forbidden` decision.
fn may_contain_allow_rule(rules: &str) -> bool {
    let code = rules.lines().filter(|line| !line.trim_start().starts_with('#'));
    let code: String = code.flat_map(str::split_whitespace).collect::<String>().replace('\'', "\"");
    let is_restrictive = |rule: &str| {
        let mut decisions = rule.split("decision=").skip(1).peekable();
        decisions.peek().is_some()
            && decisions
                .all(|value| value.starts_with("\"prompt\"") || value.starts_with("\"forbidden\""))
    };
    !code.split("prefix_rule").skip(1).all(is_restrictive)
}

/// Describes an MCP server in `config_dir` that is not in `disabled_servers`. Codex lists a
/// project's servers only once the project is trusted, and it prompts for trust at startup.
fn find_unlisted_server(config_dir: &Path, disabled_servers: &[String]) -> Option<String> {
    let file = config_dir.join("config.toml");
    let config: toml::Table = fs::read_to_string(&file).ok()?.parse().ok()?;
    let servers = config.get("mcp_servers")?.as_table()?;
    let name = servers.keys().find(|name| !disabled_servers.contains(name))?;
    Some(format!("interactive Codex could start the MCP server `{name}` of {}", file.display()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn rules_count_as_allowing_unless_every_decision_is_prompt_or_forbidden() {
        for (rules, expected) in [
            ("", false),
            ("# prefix_rule(pattern=['a'])", false),
            ("prefix_rule(pattern=['rm'],\r\n  decision = 'forbidden')", false),
            ("prefix_rule(pattern=[\"touch\"], decision=\"allow\")", true),
            ("prefix_rule(pattern=['touch'])", true),
            ("prefix_rule(pattern=['a'], decision='prompt')\nprefix_rule(pattern=['b'])", true),
            ("prefix_rule(pattern=['a'], decision=chosen)", true),
        ] {
            assert_eq!(super::may_contain_allow_rule(rules), expected, "{rules}");
        }
    }
}
