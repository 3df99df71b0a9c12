//! Locates an engine's settings directory and instruction files.

use std::path::Path;

use insights_core::engine::Engine;
use insights_sessions::{Root, RootKind};
use insights_store::InstructionFiles;

use crate::{App, Error};

impl App {
    /// Returns the directory of `engine`'s settings.
    pub(crate) fn find_engine_directory(&self, engine: Engine) -> Result<&Path, Error> {
        self.find_root(engine).and_then(|root| root.settings_dir.as_deref()).ok_or_else(|| {
            Error::NotFound(format!(
                "the settings directory of {} is unknown",
                engine.display_name()
            ))
        })
    }

    pub(crate) fn locate_instruction_files(
        &self,
        engine: Engine,
    ) -> Result<InstructionFiles<'_>, Error> {
        Ok(InstructionFiles {
            engine,
            settings_directory: self.find_engine_directory(engine)?,
            home_directory: self.roots.iter().find_map(Root::home_directory),
            uses_opencode: self.find_root(Engine::OpenCode).is_some_and(|root| root.path.exists()),
        })
    }

    fn find_root(&self, engine: Engine) -> Option<&Root> {
        self.roots.iter().find(|root| root.kind == RootKind::Engine(engine))
    }
}
