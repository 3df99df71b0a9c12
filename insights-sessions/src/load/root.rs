//! Lists the directories in which engines store their sessions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use insights_core::engine::Engine;

use crate::engines::{self, Environment};

/// A directory or database that is read when the user specifies no source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// The program that writes it, or `RootKind::User`.
    pub kind: RootKind,
    /// The directory or database, which need not exist.
    pub path: PathBuf,
    /// The directory of that engine's settings and global instructions.
    pub settings_dir: Option<PathBuf>,
    /// The key that identifies it in the index. It does not change when the home directory moves.
    pub name: String,
}

/// The owner of a [`Root`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    /// An engine.
    Engine(Engine),
    /// Agent Deck, which stores precomputed records.
    AgentDeck,
    /// The user added the directory, and it may contain any engine's sessions.
    User,
}

impl Root {
    /// Returns a root for a directory that the user added.
    pub fn from_user_directory(path: PathBuf) -> Root {
        Root {
            kind: RootKind::User,
            name: path.to_string_lossy().into_owned(),
            path,
            settings_dir: None,
        }
    }

    /// Returns the default roots for `home_dir` and the environment variables from `get_env_var`.
    pub fn list_defaults(
        home_dir: &Path,
        get_env_var: &dyn Fn(&str) -> Option<OsString>,
    ) -> Vec<Root> {
        let environment = Environment { home_dir, get_env_var };
        let create_root = |kind, path: PathBuf, settings_dir| {
            let home_relative_path =
                path.strip_prefix(home_dir).map(|rest| Path::new("~").join(rest));
            let name: PathBuf = home_relative_path.as_ref().unwrap_or(&path).components().collect();
            let name = name.to_string_lossy().replace('\\', "/");
            Root { kind, path, settings_dir, name }
        };
        let engine_roots = Engine::ALL.into_iter().flat_map(|engine| {
            let locations = (engines::get_adapter(engine).list_roots)(&environment);
            locations.into_iter().map(move |location| {
                create_root(RootKind::Engine(engine), location.path, Some(location.settings_dir))
            })
        });
        let agent_deck_roots = list_agent_deck_dirs(&environment)
            .map(|path| create_root(RootKind::AgentDeck, path, None));
        engine_roots.chain(agent_deck_roots).collect()
    }

    /// Returns the directory that `~` expands to in `name`, if the root is inside it.
    pub fn home_directory(&self) -> Option<&Path> {
        let relative_path = Path::new(self.name.strip_prefix("~/")?);
        self.path.ancestors().nth(relative_path.components().count())
    }

    /// Returns the number of directory levels below it that can contain sessions.
    pub(crate) fn max_depth(&self) -> usize {
        match self.kind {
            RootKind::Engine(engine) => engines::get_adapter(engine).max_depth,
            RootKind::AgentDeck | RootKind::User => usize::MAX,
        }
    }
}

/// Returns the directory of Agent Deck's store in each editor that can run the extension.
fn list_agent_deck_dirs(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let home_dir = environment.home_dir;
    let editor_config_dir = if cfg!(target_os = "macos") {
        home_dir.join("Library/Application Support")
    } else {
        environment
            .get_path("APPDATA")
            .filter(|_| cfg!(windows))
            .unwrap_or(environment.config_dir())
    };
    let desktop_data_dirs = ["Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor"]
        .map(|app| editor_config_dir.join(app));
    let server_data_dirs =
        [".vscode-server", ".vscode-server-insiders", ".cursor-server", ".vscodium-server"]
            .map(|server| home_dir.join(server).join("data"));
    (desktop_data_dirs.into_iter().chain(server_data_dirs))
        .chain([home_dir.join(".local/share/code-server")])
        .map(|data_dir| data_dir.join("User/globalStorage/nvitlam.agent-deck/stats"))
}
