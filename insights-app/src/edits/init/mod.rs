//! Proposes the edits that integrate `insights` with each supported engine.

mod claude;
mod codex;
mod integration;

use std::path::Path;

use insights_core::engine::Engine;
use insights_spawn::cli::discovery;

use self::integration::{Installation, Integration};
use crate::{Context, Error, ProposedEdit};

/// The engines that `init` supports.
const INTEGRATIONS: [Integration; 2] = [claude::INTEGRATION, codex::INTEGRATION];

impl Context<'_> {
    /// Returns the edits that `init` proposes for `engine_filter`, or for all installed engines if
    /// it is `None`. `program` is the path by which the engines start `insights`.
    pub fn propose_init_edits(
        &self,
        program: &Path,
        engine_filter: Option<Engine>,
    ) -> Result<Vec<ProposedEdit>, Error> {
        let program = program.to_str().ok_or_else(|| {
            let path = program.display();
            Error::InvalidArgument(format!(
                "the path {path} is not UTF-8, so it cannot be written to a settings file"
            ))
        })?;
        let installed_paths = discovery::find_on_path(&self.app.search_path);
        let mut edits = Vec::new();
        for Integration { engine, executable_name, build_edits } in INTEGRATIONS {
            let settings_dir = self.app.find_engine_directory(engine)?;
            let is_installed = settings_dir.exists()
                || installed_paths
                    .iter()
                    .any(|path| path.file_stem() == Some(executable_name.as_ref()));
            if engine_filter.map_or(is_installed, |engine_filter| engine_filter == engine) {
                let installation =
                    Installation { settings_dir, variables: &self.app.variables, program };
                edits.extend(build_edits(&installation).into_iter().map(|edit| {
                    let id = format!("init-{executable_name}-{}", edit.id_suffix);
                    let title = format!("{}: {}", engine.display_name(), edit.description);
                    ProposedEdit::new(id, title, edit.path, edit.operation)
                }));
            }
        }
        if edits.is_empty() {
            return Err(Error::NotFound(match engine_filter {
                Some(engine) => format!(
                    "`init` supports only Claude Code and Codex, not {}",
                    engine.display_name()
                ),
                None => "found neither Claude Code nor Codex; name one with --engine".to_owned(),
            }));
        }
        Ok(edits)
    }
}
