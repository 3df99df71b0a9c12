//! An isolated home directory with one real agent CLI, configured to use the stub API with a dummy
//! key.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

use super::agent_cli::AgentCli;
use super::stub::StubServer;
use crate::process::find_program;
use crate::symlink::create_symlink;

pub struct Sandbox<'a> {
    home: TempDir,
    insights: &'a Path,
    pub stub: StubServer,
}

impl<'a> Sandbox<'a> {
    pub fn new(insights: &'a Path, agent: &AgentCli, stub: StubServer) -> Result<Sandbox<'a>> {
        let sandbox = Sandbox { home: tempfile::tempdir()?, insights, stub };
        ["bin", "tmp"]
            .into_iter()
            .try_for_each(|directory| fs::create_dir(sandbox.path(directory)))?;
        for program in
            [agent.path.clone(), find_program("node")?, find_program("sh")?, find_program("bash")?]
        {
            let link =
                sandbox.path("bin").join(program.file_name().context("a program has a name")?);
            create_symlink(&program, &link)?;
        }
        let address = sandbox.stub.address;
        sandbox.append_to_file(
            ".codex/config.toml",
            &format!(
                "model_provider = 'stub'\n[analytics]\nenabled = false\n[model_providers.stub]\nname = 'stub'\n\
                 base_url = 'http://{address}/v1'\nenv_key = 'STUB_KEY'\nwire_api = 'responses'\n"
            ),
        )?;
        Ok(sandbox)
    }

    pub fn insights_path(&self) -> &Path {
        self.insights
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn append_to_file(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().context("a file has a parent directory")?)?;
        Ok(fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + text)?)
    }

    /// Returns a command for `program` whose environment refers only to this sandbox. The stub is
    /// also its HTTPS proxy, and rejects all other requests.
    pub fn build_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.home.path()).stdin(Stdio::null());
        command
            .env("HOME", self.home.path())
            .env("PATH", self.path("bin"))
            .env("INSIGHTS_HOME", self.path("insights"));
        // Codex does not set up its own sandbox if the home directory is inside `TMPDIR`.
        command.env("TMPDIR", self.path("tmp"));
        command.env("ANTHROPIC_BASE_URL", format!("http://{}", self.stub.address));
        command.envs([
            ("ANTHROPIC_API_KEY", "dummy"),
            ("STUB_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]);
        command
            .env("HTTPS_PROXY", format!("http://{}", self.stub.address))
            .env("NO_PROXY", "127.0.0.1");
        command
    }

    /// Runs `insights` and returns the JSON that it printed.
    pub fn run_insights(&self, arguments: &[&str]) -> Result<Value> {
        let output = self.build_command(self.insights).args(arguments).arg("--json").output()?;
        serde_json::from_slice(&output.stdout).with_context(|| {
            format!("insights {arguments:?}: {}", String::from_utf8_lossy(&output.stderr))
        })
    }
}
